#include "symbolizer/code/process_code.h"

#include "symbolizer/names/jit_map.h"

namespace corescope {

/// The frames of one process's generated code.
class JitCode {
 public:
  FrameId frame_at(uint64_t address, Pid pid, MonoTime time, const ProcessCode::Context& context) {
    // One look at the file serves all samples that were taken before it.
    if (time >= read_at_) {
      read_at_ = context.machine.now();
      map_.follow(context.machine.open_jit_map(pid));
    }
    DictionaryBuilder& names = context.names.builder;
    if (dictionary_number_ != context.names.number) {
      dictionary_number_ = context.names.number;
      module_ = names.intern_module({ModuleKind::jit, "[jit]", ""});
    }
    const Symbol symbol = map_.find(address).value_or(Symbol{});
    const FunctionId function = names.intern_function(module_, symbol.start, symbol.name);
    return names.intern_frame(function, address);
  }

 private:
  JitMap map_;
  MonoTime read_at_;
  uint64_t dictionary_number_ = 0;
  ModuleId module_{};
};

namespace {

bool is_anonymous(std::string_view path) {
  return path.empty() || path == "//anon" || path.starts_with("[anon") || path == "[heap]" ||
         path.starts_with("[stack") || path.starts_with("/dev/zero") || path.starts_with("/anon_hugepage") ||
         path.starts_with("/SYSV");
}

}  // namespace

bool ProcessCode::enter_mapping(uint64_t address) {
  const auto* range = process_.code->find(address);
  if (range == nullptr) return false;
  Mapping& mapping = *range->value;
  start_ = range->start;
  length_ = range->end - range->start;
  to_file_offset_ = mapping.record.file_offset - mapping.record.start;
  module_ = nullptr;
  if (mapping.owner.expired()) {
    if (is_anonymous(mapping.record.path)) return true;
    const auto module =
        context_.modules.module_of(mapping.record, mapping.mapped_at, context_.processes.lineage(process_));
    mapping.owner = module;
    mapping.module = module.get();
  }
  mapping.module->begin_use(context_.names, time_);
  // Some runtimes map their generated code twice, through a memfd, to keep writing and executing apart.
  if (mapping.module->readable() || !mapping.record.path.starts_with("/memfd:")) module_ = mapping.module;
  return true;
}

const CodeSite* ProcessCode::jit_site(uint64_t address) {
  if (!process_.jit) process_.jit = std::make_shared<JitCode>();
  jit_site_.frame = process_.jit->frame_at(address, process_.pid, time_, context_);
  return &jit_site_;
}

}  // namespace corescope
