#include "symbolizer/code/kernel_code.h"

namespace corescope {

uint8_t clues_in(std::string_view kernel_function) {
  static const absl::flat_hash_map<std::string_view, KernelClue> clues = {
      {"__do_softirq", kRunsSoftirqs},
      {"handle_softirqs", kRunsSoftirqs},
      {"vcpu_enter_guest", kEntersGuest},
      {"vcpu_run", kEntersGuest},
      {"vmx_vcpu_run", kEntersGuest},
      {"svm_vcpu_run", kEntersGuest},
      {"kvm_arch_vcpu_ioctl_run", kEntersGuest},
      {"kthread", kStartsThread},
      {"do_exit", kDropsUserStack},
      {"load_elf_binary", kDropsUserStack},
      {"begin_new_exec", kDropsUserStack}};
  if (kernel_function.starts_with("asm_")) return kEntersFromTrap;
  // Without a compiler's suffix, such as ".constprop.0".
  const auto found = clues.find(kernel_function.substr(0, kernel_function.find('.')));
  return found == clues.end() ? 0 : found->second;
}

KernelCode::KernelCode(Machine& machine)
    : machine_(machine), build_id_(machine.kernel_build_id()), module_state_(machine.kernel_module_state()) {
  symbols_.load(machine.kernel_symbols());
}

void KernelCode::forget_unloadable_sites() {
  for (const uint64_t address : unloadable_sites_) sites_.erase(address);
  unloadable_sites_.clear();
}

void KernelCode::apply(const KernelSymbolRecord& record) {
  symbols_.apply(record);
  std::erase_if(unloadable_sites_, [&](uint64_t address) {
    return address - record.start < record.length && sites_.erase(address) != 0;
  });
}

bool KernelCode::reload_if_modules_changed() {
  modules_checked_at_ = machine_.now();
  std::string state = machine_.kernel_module_state();
  if (state == module_state_) return false;
  module_state_ = std::move(state);
  symbols_.load(machine_.kernel_symbols());
  forget_unloadable_sites();
  return true;
}

KernelCode::Site KernelCode::site_at(uint64_t address, MonoTime time, OpenDictionary& names) {
  if (dictionary_number_ != names.number) {
    dictionary_number_ = names.number;
    sites_ = {};
    unloadable_sites_.clear();
  }
  const auto found = sites_.find(address);
  const Site site = found != sites_.end() ? found->second : add_site(address, names.builder);
  // No record announces a module, and a new one may take the place of an old one.
  if ((site.clues & kMayBeUnloaded) != 0 && time >= modules_checked_at_ && reload_if_modules_changed()) {
    return add_site(address, names.builder);
  }
  return site;
}

KernelCode::Site KernelCode::add_site(uint64_t address, DictionaryBuilder& names) {
  const auto found = symbols_.find(address);
  const KernelSymbol symbol = found.value_or(KernelSymbol{0, "", kKernelModule});
  const bool in_image = found && symbol.module == kKernelModule;
  const ModuleId module =
      names.intern_module({ModuleKind::kernel, std::string(symbol.module), in_image ? build_id_ : ""});
  Site site{names.add_frame(names.intern_function(module, symbol.start, symbol.name), address),
            clues_in(symbol.name)};
  if (!in_image && has_names()) {
    site.clues |= kMayBeUnloaded;
    unloadable_sites_.push_back(address);
  }
  return sites_[address] = site;
}

}  // namespace corescope
