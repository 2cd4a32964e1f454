#pragma once

#include "symbolizer/code/module_cache.h"
#include "symbolizer/process/process_table.h"

namespace corescope {

/// The code of one process at the moment of one sample, as the unwinder wants it.
class ProcessCode final : public RuleSource {
 public:
  struct Context {
    Machine& machine;
    ProcessTable& processes;
    ModuleCache& modules;
    OpenDictionary& names;
  };

  ProcessCode(const Context& context, Process& process, MonoTime time)
      : context_(context), process_(process), time_(time) {}

  const CodeSite* site_at(uint64_t address) override {
    // Most frames are in the same mapping as the one before.
    if (address - start_ >= length_ && !enter_mapping(address)) return nullptr;
    return module_ != nullptr ? module_->site_at(address + to_file_offset_, context_.names.builder)
                              : jit_site(address);
  }

  const UnwindRow& row_of(UnwindRule rule) override { return module_->row(rule); }

 private:
  bool enter_mapping(uint64_t address);
  const CodeSite* jit_site(uint64_t address);

  const Context& context_;
  Process& process_;
  MonoTime time_;
  uint64_t start_ = 0;
  uint64_t length_ = 0;
  uint64_t to_file_offset_ = 0;
  CodeModule* module_ = nullptr;  ///< Null in memory that a JIT fills.
  CodeSite jit_site_;
};

}  // namespace corescope
