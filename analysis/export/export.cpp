#include "analysis/export/export.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/escaping.h>

#include "analysis/recording/labels.h"
#include "analysis/recording/stack_copier.h"
#include "formats/text/printable.h"

namespace corescope {
namespace {

constexpr uint32_t kNotYet = UINT32_MAX;

/// Fills an export's tables from the dictionaries of one segment after another.
class ExportNamer {
 public:
  explicit ExportNamer(ExportContext& context) : context_(context) {}

  void start_segment(std::shared_ptr<const Dictionary> dictionary) {
    dictionary_ = std::move(dictionary);
    own_frames_.assign(dictionary_->frames.size(), kNotYet);
    copier_.emplace(*dictionary_, context_.stacks);
    // The last entry is for the ids that damage has made unknown.
    own_threads_.assign(dictionary_->threads.size() + 1, kNotYet);
  }

  uint32_t thread(ThreadId id) {
    uint32_t& known = own_threads_[std::min(index_of(id), own_threads_.size() - 1)];
    if (known != kNotYet) return known;
    const Thread source = index_of(id) < dictionary_->threads.size() ? dictionary_->threads[index_of(id)]
                                                                     : Thread{.comm = "[damaged]"};
    const ExportThread made{source.pid,
                            source.tid,
                            thread_label(source),
                            printable(dictionary_->cgroups[index_of(source.cgroup)]),
                            printable(source.process),
                            !source.comm.empty()};
    return known = intern(threads_, std::tuple(made.pid, made.tid, made.comm, made.cgroup, made.process),
                          context_.threads, made);
  }

  uint32_t stack(StackId id) {
    if (index_of(id) >= dictionary_->leaf.size()) return context_.stacks.child(0, note("[damaged]"));
    const uint32_t path =
        copier_->copy(id, [this](FrameId own) { return frame(own); }, [this] { return note("[truncated]"); });
    // Other tools drop a sample that has no frame.
    return path != 0 ? path : context_.stacks.child(0, note("[no stack]"));
  }

 private:
  template <class Map, class Value>
  static uint32_t intern(Map& ids, const typename Map::key_type& key, std::vector<Value>& table,
                         const Value& value) {
    const auto [entry, added] = ids.try_emplace(key, table.size());
    if (added) table.push_back(value);
    return entry->second;
  }

  uint32_t frame(const ExportFrame& made) {
    return intern(frames_,
                  std::tuple(made.name.text, made.name.module, made.name.role, made.address, made.line),
                  context_.frames, made);
  }

  uint32_t note(const char* text) { return frame(ExportFrame{{text, "", FrameRole::note}}); }

  uint32_t frame(FrameId id) {
    uint32_t& known = own_frames_[index_of(id)];
    if (known != kNotYet) return known;
    const Frame& source = dictionary_->frames[index_of(id)];
    const Function& function = dictionary_->functions[index_of(source.function)];
    ExportFrame made{function_label(*dictionary_, function), source.address,
                     absl::BytesToHexString(dictionary_->module_of(function).build_id)};
    if (!dictionary_->lines.empty()) {
      made.file = printable(dictionary_->source_files[dictionary_->lines[index_of(id)].file]);
      made.line = dictionary_->lines[index_of(id)].line;
    }
    return known = frame(made);
  }

  ExportContext& context_;
  std::shared_ptr<const Dictionary> dictionary_;
  std::vector<uint32_t> own_frames_;
  std::optional<StackCopier> copier_;
  std::vector<uint32_t> own_threads_;
  absl::flat_hash_map<std::tuple<std::string, std::string, FrameRole, uint64_t, uint32_t>, uint32_t> frames_;
  absl::flat_hash_map<std::tuple<Pid, Pid, std::string, std::string, std::string>, uint32_t> threads_;
};

}  // namespace

uint64_t export_samples(const Inquiry& inquiry, const Query& query, const ExportWords& words,
                        ExporterMaker maker, OutputFile& out, const WalkProgress& progress) {
  ExportContext context{words.title,
                        inquiry.recording.latest_header(),
                        inquiry.recording.event_named(query.event),
                        query.span,
                        query.cpus.empty() ? inquiry.recording.cpus() : query.cpus,
                        words.losses,
                        words.degraded};
  context.event.name = printable(context.event.name);
  ExportNamer namer(context);
  const std::unique_ptr<Exporter> exporter = maker(context, out);
  uint64_t written = 0;
  for (const Segment& segment : inquiry.recording.segments()) {
    if (!segment.span.overlaps(query.span)) continue;
    namer.start_segment(inquiry.dictionary(segment, query.span.end, query.shows_interpreter));
    walk_samples(inquiry, segment, query, WalkedEvents::selected,
                 [&](MonoInterval block, std::span<const WalkedSample> samples) {
                   for (const auto& [cpu, event, sample] : samples) {
                     const FlameValue value{
                         segment.header().events[index_of(event)].samples_in(sample.weight), sample.weight};
                     exporter->add({segment.clock.to_wall(sample.time), cpu, value,
                                    namer.thread(sample.thread), namer.stack(sample.stack), sample.kind});
                     written += value.samples;
                   }
                   progress(ratio(segment.clock.to_wall(block.end) - query.span.start, query.span.length()));
                 });
  }
  exporter->finish();
  return written;
}

}  // namespace corescope
