#include "symbolizer/code/process_code.h"

#include "symbolizer/code/jit_code.h"

namespace corescope {
namespace {

/// Ids from here on stand for open frames. No dictionary comes near.
constexpr size_t kFirstOpenFrame = size_t{1} << 31;

}  // namespace

bool ProcessCode::enter_mapping(uint64_t address) {
  const auto* range = code_->find(address);
  met_no_mapping_ = met_no_mapping_ || range == nullptr;
  if (range == nullptr) return false;
  Mapping& mapping = *range->value;
  CodeModule* module = mapping.module;
  if (mapping.owner.expired()) {
    module = nullptr;
    if (!is_anonymous(mapping.record.path)) {
      module =
          context_.modules.module_of(range->value, context_.processes.lineage(process_), time_, attempt_);
      lacks_module_ = lacks_module_ || module == nullptr;
      if (module == nullptr) return false;
    }
  }
  mapping_ = &range->value;
  start_ = range->start;
  length_ = range->end - range->start;
  to_file_offset_ = mapping.record.file_offset - mapping.record.start;
  module_ = module;
  if (module == nullptr) return true;
  module->begin_use(context_.names, time_);
  if (module->lacks_tables()) attempt_.note(DegradationCause::memory, module->path());
  if (module->search.refused_for) attempt_.note(DegradationCause::late, module->path());
  // Some runtimes map their generated code twice, through a memfd, to keep writing and executing apart.
  if (module->elf() == nullptr && mapping.record.path.starts_with("/memfd:")) module_ = nullptr;
  return true;
}

const CodeSite* ProcessCode::open_site(UnwindRule rule, OpenFrame frame) {
  open_site_ = {rule, id_at<FrameId>(kFirstOpenFrame + open_.size())};
  open_.push_back(std::move(frame));
  return &open_site_;
}

std::optional<FrameId> ProcessCode::wait_or_give_up(const OpenFrame& frame) {
  if (!frame.module) {
    if (!process_.jit) process_.jit = std::make_shared<JitCode>(context_.jit_share);
    if (process_.jit->await_map(process_.pid, time_, context_.machine, context_.errands, attempt_))
      return std::nullopt;
    return process_.jit->frame_at(frame.place, context_.names, attempt_);
  }
  if (context_.names.is_full()) {
    attempt_.note(DegradationCause::memory, frame.module->path());
  } else if (context_.modules.await_names(frame.module, *frame.mapping, context_.processes.lineage(process_),
                                          time_, attempt_)) {
    return std::nullopt;
  }
  return frame.module->makeshift_frame(static_cast<uint32_t>(frame.place), context_.names.builder);
}

bool ProcessCode::name_open_frames(FrameList& frames) {
  const auto is_open = [](FrameId frame) { return index_of(frame) >= kFirstOpenFrame; };
  // All first, so that one errand fetches every page that this stack wants.
  const MonoTime now = context_.machine.now();
  for (FrameId& frame : frames) {
    const OpenFrame* open = is_open(frame) ? &open_[index_of(frame) - kFirstOpenFrame] : nullptr;
    if (open == nullptr || !open->module) continue;
    const FrameId named = open->module->name_site(static_cast<uint32_t>(open->place), context_.names, now);
    if (named != kUnnamedFrame) frame = named;
  }
  for (FrameId& frame : frames) {
    if (is_open(frame)) frame = wait_or_give_up(open_[index_of(frame) - kFirstOpenFrame]).value_or(frame);
  }
  return std::ranges::none_of(frames, is_open);
}

}  // namespace corescope
