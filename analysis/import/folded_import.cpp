#include "analysis/import/named_frames.h"
#include "analysis/import/readers.h"
#include "formats/text/folded.h"
#include "formats/text/scanning.h"

namespace corescope {
namespace {

SampleKind kind_of(std::string_view stack) {
  const std::string_view comm = take_until(stack, ';');
  const bool is_idle_task = comm == "swapper" && !stack.empty();
  StackClues clues;
  // Kernel frames need not be marked here, so a program's own vcpu_run must not pass for a guest.
  clues.add({stack.ends_with("_[k]"), 0});
  while (!stack.empty()) {
    std::string_view name = take_until(stack, ';');
    if (name.ends_with("_[k]")) name.remove_suffix(4);
    clues.add({.clues = clues_in(name)});
  }
  return clues.kind(is_idle_task, SampleTrigger::unknown);
}

class FoldedNames {
 public:
  /// The first frame stands in the place of the thread, as it does in what we print.
  Sample sample_of(const FoldedLine& line, uint64_t line_number) {
    std::string_view rest = line.stack;
    const std::string comm(take_until(rest, ';'));
    frames_.clear();
    while (!rest.empty()) {
      frames_.push_back(frame_of(take_until(rest, ';')));
      check_depth(frames_.size(), line_number);
    }
    std::ranges::reverse(frames_);
    return {{},
            line.count,
            names.intern_thread({-1, -1, comm, comm, {}}),
            names.intern_stack(frames_, StackEnd::unverified, hint_),
            kind_of(line.stack)};
  }

  DictionaryBuilder names;

 private:
  FrameId frame_of(std::string_view name) {
    const ModuleKind kind = name.ends_with("_[k]")   ? ModuleKind::kernel
                            : name.ends_with("_[j]") ? ModuleKind::jit
                                                     : ModuleKind::other;
    if (kind == ModuleKind::kernel) name.remove_suffix(4);
    return names.intern_frame(names.intern_function(names.intern_module({kind, "", ""}), 0, name), 0);
  }

  std::vector<FrameId> frames_;
  StackHint hint_;
};

}  // namespace

void import_folded(InputStream& input, SegmentAssembler& out, const NoteSink& warn) {
  out.has_times = false;
  const EventId event = out.intern_event({.name = "samples", .is_counted = true});
  FoldedNames namer;
  FaultyLines skipped;
  FaultyLines rounded;
  uint64_t total = 0;
  while (const auto text = input.next_line()) {
    if (is_folded_comment(trimmed(*text))) continue;
    const auto line = parse_folded_line(trimmed(*text));
    if (!line) skipped.add(input.line_number());
    if (line && line->was_rounded) rounded.add(input.line_number());
    if (!line || line->count == 0) continue;
    if (line->count > kMaxImportedAmount - total)
      throw MalformedData("its counts pass the limit of 2^60 at line {}; scale them down",
                          input.line_number());
    total += line->count;
    out.add(kUnknownCpu, event, namer.sample_of(*line, input.line_number()));
    if (!out.is_full(namer.names)) continue;
    out.flush(namer.names);
    namer = {};
  }
  skipped.report("skipped for having no count at the end", warn);
  rounded.report("had a fraction in the count, which was rounded", warn);
  out.finish(namer.names);
}

}  // namespace corescope
