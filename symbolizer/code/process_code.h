#pragma once

#include "symbolizer/code/module_cache.h"
#include "symbolizer/process/process_table.h"

namespace corescope {

/// A frame that was unwound through, and has yet to be named.
struct OpenFrame {
  std::shared_ptr<CodeModule> module;  ///< Null for generated code.
  std::shared_ptr<const Mapping> mapping;
  uint64_t place = 0;  ///< The offset in the module's file, or the address of generated code.
};

/// The code of one process at the moment of one sample, as the unwinder wants it.
class ProcessCode final : public RuleSource {
 public:
  struct Context {
    Machine& machine;
    Errands& errands;
    ProcessTable& processes;
    ModuleCache& modules;
    OpenDictionary& names;
    std::shared_ptr<MemoryShare> jit_share;
  };

  /// Where a module has yet to be read, the walk ends and `attempt` waits. Where only a name is missing, the
  /// site's frame stands for a new entry of `open`.
  ProcessCode(const Context& context, Process& process, MonoTime time, std::vector<OpenFrame>& open,
              Attempt& attempt)
      : context_(context), process_(process), time_(time), open_(open), attempt_(attempt) {}

  /// Call before the first `site_at`.
  void use(const AddressSpace& code) { code_ = &code; }

  const CodeSite* site_at(uint64_t address) override {
    // Most frames are in the same mapping as the one before.
    if (address - start_ >= length_ && !enter_mapping(address)) return nullptr;
    if (module_ == nullptr) return open_site({}, {nullptr, nullptr, address});
    const CodeSite* site = module_->site_at(address + to_file_offset_, context_.names);
    if (site == nullptr || site->frame != kUnnamedFrame) return site;
    return open_site(site->rule, {(*mapping_)->owner.lock(), *mapping_, address + to_file_offset_});
  }

  const UnwindRow& row_of(UnwindRule rule) override { return module_->row(rule); }

  /// Names those of `frames` that stand for open ones. False if some have to wait.
  bool name_open_frames(FrameList& frames);

  bool met_no_mapping() const { return met_no_mapping_; }
  bool lacks_module() const { return lacks_module_; }

 private:
  bool enter_mapping(uint64_t address);
  const CodeSite* open_site(UnwindRule rule, OpenFrame frame);
  /// Empty if it has to wait.
  std::optional<FrameId> wait_or_give_up(const OpenFrame& frame);

  const Context& context_;
  Process& process_;
  MonoTime time_;
  std::vector<OpenFrame>& open_;
  Attempt& attempt_;
  const AddressSpace* code_ = nullptr;
  uint64_t start_ = 0;
  uint64_t length_ = 0;
  uint64_t to_file_offset_ = 0;
  const std::shared_ptr<Mapping>* mapping_ = nullptr;
  CodeModule* module_ = nullptr;  ///< Null in memory that a JIT fills.
  bool met_no_mapping_ = false;
  bool lacks_module_ = false;
  CodeSite open_site_;
};

}  // namespace corescope
