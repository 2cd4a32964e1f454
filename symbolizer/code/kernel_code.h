#pragma once

#include <absl/container/flat_hash_map.h>

#include "symbolizer/code/code_module.h"
#include "symbolizer/machine.h"
#include "symbolizer/names/kernel_symbols.h"

namespace corescope {

/// What a kernel function's presence in a stack says about the sample. A set of these bits.
enum KernelClue : uint8_t {
  kRunsSoftirqs = 1,
  kEntersGuest = 2,      ///< As the innermost frame: the timer interrupted a virtual machine.
  kStartsThread = 4,     ///< The root of a kernel thread.
  kDropsUserStack = 8,   ///< In exit or exec.
  kEntersFromTrap = 16,  ///< The next frame was interrupted, and did not call.
  kMayBeUnloaded = 32,
};

uint8_t clues_in(std::string_view kernel_function);

/// The frames of the kernel, its modules and its BPF programs.
class KernelCode {
 public:
  struct Site {
    FrameId frame{};
    uint8_t clues = 0;
  };

  explicit KernelCode(Machine& machine);

  void apply(const KernelSymbolRecord& record);
  Site site_at(uint64_t address, MonoTime time, OpenDictionary& names);
  bool has_names() const { return !symbols_.empty(); }

 private:
  Site add_site(uint64_t address, DictionaryBuilder& names);
  bool reload_if_modules_changed();
  void forget_unloadable_sites();

  Machine& machine_;
  KernelSymbols symbols_;
  std::string build_id_;
  std::string module_state_;
  MonoTime modules_checked_at_;
  absl::flat_hash_map<uint64_t, Site> sites_;
  std::vector<uint64_t> unloadable_sites_;
  uint64_t dictionary_number_ = 0;
};

}  // namespace corescope
