#pragma once

#include "symbolizer/code/module_cache.h"
#include "symbolizer/code/process_runtimes.h"

namespace corescope {

/// A frame that was unwound through, and has yet to be named.
struct OpenFrame {
  std::shared_ptr<CodeModule> module;  ///< Null for generated code.
  std::shared_ptr<const Mapping> mapping;
  uint64_t place = 0;  ///< The offset in the module's file, or the address of generated code.
};

/// What a sample's walks have left to be settled.
struct OpenParts {
  std::vector<OpenFrame> frames;
  /// The stretches of a runtime's frames that it has had to ask for. They last from one walk to the next.
  std::vector<std::shared_ptr<RuntimeQuestion>> questions;
};

/// The code of one process at the moment of one sample, as the unwinder wants it.
class ProcessCode final : public RuleSource {
 public:
  struct Context {
    Machine& machine;
    Errands& errands;
    ProcessTable& processes;
    ModuleCache& modules;
    RuntimeErrands& runtimes;
    OpenDictionary& names;
    std::shared_ptr<MemoryShare> jit_share;
  };

  /// Where a module has yet to be read or a runtime to be asked, the walk ends and `attempt` waits. Where
  /// only a name is missing, the site's frame stands for a new entry of `open`.
  ProcessCode(const Context& context, const std::shared_ptr<Process>& process, MonoTime time, OpenParts& open,
              Attempt& attempt)
      : context_(context),
        owner_(process),
        process_(*process),
        time_(time),
        open_(open.frames),
        questions_(open.questions),
        attempt_(attempt) {}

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

  Handover walk_runtime(WalkPosition& position, const StackCopy& stack, FrameList& out) override;

  /// Reads the mapped files that usually hold a runtime. False if it has to wait for one.
  bool meet_usual_runtimes();

  /// Names those of `frames` that stand for open ones. False if some have to wait.
  bool name_open_frames(FrameList& frames);

  bool met_no_mapping() const { return met_no_mapping_; }
  /// True if the walk has to be done again, once what it waits for has come.
  bool is_unfinished() const { return is_unfinished_; }

 private:
  bool enter_mapping(uint64_t address);
  /// Null if there is none yet.
  const RuntimeStretch* answer_for(const WalkPosition& position, const StackCopy& stack);
  /// Mangled; empty if it is not known yet.
  std::string_view function_of(FrameId frame) const;
  const CodeSite* open_site(UnwindRule rule, OpenFrame frame);
  /// Empty if it has to wait.
  std::optional<FrameId> wait_or_give_up(const OpenFrame& frame);

  const Context& context_;
  const std::shared_ptr<Process>& owner_;
  Process& process_;
  MonoTime time_;
  std::vector<OpenFrame>& open_;
  std::vector<std::shared_ptr<RuntimeQuestion>>& questions_;
  Attempt& attempt_;
  const AddressSpace* code_ = nullptr;
  uint64_t start_ = 0;
  uint64_t length_ = 0;
  uint64_t to_file_offset_ = 0;
  const std::shared_ptr<Mapping>* mapping_ = nullptr;
  CodeModule* module_ = nullptr;  ///< Null in memory that a JIT fills.
  bool met_no_mapping_ = false;
  bool is_unfinished_ = false;
  CodeSite open_site_;
};

}  // namespace corescope
