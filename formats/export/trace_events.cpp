// The Trace Event JSON that Perfetto opens. Each thread has a track of its calls and waits, below its
// process, and each CPU has a track of who ran and in which calls.

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <map>

#include "formats/export/exporter.h"
#include "formats/export/trace_lane.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

/// The numbers of our own tracks lie above the kernel's highest pid, which is 2^22.
constexpr int64_t kHostPid = 5'000'000;
constexpr int64_t kFirstCpuTid = kHostPid + 1000;
constexpr int64_t kFirstNumberlessPid = 6'000'000;

/// A busy host keeps a thread from its CPU for about this long at most. After more, it has likely slept.
constexpr Nanos kLongestBridge = 250ms;

class TraceExporter final : public Exporter {
 public:
  TraceExporter(const ExportContext& context, OutputFile& out)
      : context_(context), out_(out), events_(out, context.span.start) {
    const nlohmann::json about = {
        {"start", fmt::format("{:.6f}", to_seconds(context.span.start.time_since_epoch()))},
        {"losses", context.losses},
        {"degraded", context.degraded}};
    out_.write(fmt::format(R"({{"otherData":{},"traceEvents":[)"
                           "\n"
                           R"({{"ph":"M","pid":{},"name":"process_name","args":{{"name":{}}}}})",
                           about.dump(), kHostPid, nlohmann::json(context.title).dump()));
    for (const CpuId cpu : context.cpus) {
      if (cpu != kUnknownCpu) write_name("thread_name", place_of(cpu), cpu_label(cpu));
    }
  }

  bool shows_surroundings() const override { return true; }

  void add(const ExportSample& sample) override {
    pass_gaps_before(sample.time);
    if (sample.is_wait()) {
      add_wait(sample);
      return;
    }
    const Nanos length = context_.event.is_clock
                             ? Nanos(std::min<uint64_t>(sample.value.weight, 60'000'000'000))
                             : context_.event.period;
    const WallInterval span{sample.time, sample.time + (length < 1us ? 100us : length)};
    // Idle tasks, and threads with no number, may run on several CPUs at once under one name.
    const bool has_track = sample.cpu == kUnknownCpu || context_.threads[sample.thread].tid > 0;
    if (sample.cpu != kUnknownCpu) add_to_cpu(sample, span);
    if (has_track) add_to_thread(sample, span);
  }

  void pass_over(const ExportSample& sample) override {
    pass_gaps_before(sample.time);
    note_tick(sample).lane.end_by(sample.time);
    const auto own = threads_.find(numbers_of(sample.thread));
    if (own != threads_.end() && sample.time >= own->second.lane.settled())
      own->second.lane.end_by(sample.time);
  }

  void finish() override {
    for (auto& [cpu, track] : cpus_) track.lane.end_by(WallTime::max());
    std::map<int64_t, std::string> processes;
    for (auto& [numbers, track] : threads_) {
      track.lane.end_by(WallTime::max());
      const ExportThread& thread = context_.threads[track.thread];
      write_name("thread_name", trace_place(numbers.first, numbers.second), thread.comm);
      processes.try_emplace(numbers.first, thread.process.empty() ? thread.comm : thread.process);
    }
    for (const auto& [pid, name] : processes) write_name("process_name", trace_place(pid, pid), name);
    write_surroundings();
    out_.write("\n]}\n");
  }

 private:
  using Joint = TraceLane::Joint;
  using PidAndTid = std::pair<int64_t, int64_t>;

  struct CpuTrack {
    TraceLane lane;
    /// When it was last seen idle, or last went out of sight. Whatever had run before did not just go on.
    WallTime rested;
    WallTime last_tick;
  };

  struct ThreadTrack {
    TraceLane lane;
    uint32_t thread = 0;  ///< Under its latest name.
    CpuId cpu{};
    Nanos tick{};  ///< What its last sample stood for; 0 after a wait.
  };

  static std::string place_of(CpuId cpu) {
    return trace_place(kHostPid, kFirstCpuTid + static_cast<int64_t>(cpu));
  }

  PidAndTid numbers_of(uint32_t number) const {
    const ExportThread& thread = context_.threads[number];
    if (thread.tid <= 0) return {kFirstNumberlessPid + number, kFirstNumberlessPid + number};
    return {thread.pid > 0 ? thread.pid : thread.tid, thread.tid};
  }

  std::string place_of(uint32_t thread) const { return std::apply(trace_place, numbers_of(thread)); }

  CpuTrack& track_of(CpuId cpu) {
    const auto known = cpus_.find(cpu);
    if (known != cpus_.end()) return known->second;
    return cpus_.emplace(cpu, CpuTrack{{events_, place_of(cpu)}}).first->second;
  }

  ThreadTrack& track_of(uint32_t thread) {
    const auto known = threads_.find(numbers_of(thread));
    if (known != threads_.end()) return known->second;
    return threads_.emplace(numbers_of(thread), ThreadTrack{{events_, place_of(thread)}, thread})
        .first->second;
  }

  std::string title_of(uint32_t number) const {
    const ExportThread& thread = context_.threads[number];
    return thread.tid < 0 ? thread.comm : fmt::format("{} [{}]", thread.comm, thread.tid);
  }

  std::vector<uint32_t> labels_of(uint32_t stack) {
    while (frame_labels_.size() < context_.frames.size()) {
      const FlameName& name = context_.frames[frame_labels_.size()].name;
      frame_labels_.push_back(events_.label(name.role == FrameRole::kernel ? "kernel" : "user", name.text));
    }
    std::vector<uint32_t> labels = context_.stacks.path_to(stack);
    for (uint32_t& frame : labels) frame = frame_labels_[frame];
    return labels;
  }

  void pass_gaps_before(WallTime time) {
    for (; next_gap_ < context_.gaps.size() && context_.gaps[next_gap_].span.start <= time; ++next_gap_) {
      const ExportGap& gap = context_.gaps[next_gap_];
      // Ticks still come between the drops of such a loss.
      if (is_loss(gap.reason) && !is_blind(gap.reason)) continue;
      CpuTrack& cpu = track_of(gap.cpu);
      cpu.lane.end_by(gap.span.start);
      cpu.rested = std::max(cpu.rested, gap.span.start + 1ms);
    }
  }

  /// Where idle time is not sampled, more than a missed tick or two is idle time.
  bool was_idle_unseen(const CpuTrack& cpu, WallTime until) const {
    return !context_.event.samples_idle && until - cpu.last_tick > 7 * context_.event.period / 2;
  }

  CpuTrack& note_tick(const ExportSample& sample) {
    CpuTrack& cpu = track_of(sample.cpu);
    if (sample.kind == SampleKind::idle || was_idle_unseen(cpu, sample.time)) cpu.rested = sample.time - 1ns;
    cpu.last_tick = sample.time;
    return cpu;
  }

  void add_to_cpu(const ExportSample& sample, WallInterval span) {
    CpuTrack& cpu = note_tick(sample);
    while (thread_labels_.size() <= sample.thread)
      thread_labels_.push_back(
          events_.label("thread", title_of(static_cast<uint32_t>(thread_labels_.size()))));
    std::vector<uint32_t> stack = labels_of(sample.stack);
    stack.insert(stack.begin(), thread_labels_[sample.thread]);
    const Nanos hole = span.start - cpu.lane.end();
    // Where idle time is not sampled, a hole on a CPU is idle time and no missed tick.
    const Joint across =
        context_.event.samples_idle && hole <= kLongestBridge ? Joint::bridged : Joint::apart;
    cpu.lane.add_sample(stack, span, hole <= span.length() / 2 ? Joint::adjacent : across);
  }

  Joint joint_before(const ExportSample& next, const ThreadTrack& track) {
    const Nanos hole = next.time - track.lane.end();
    // The ticks of two CPUs are out of step.
    if (track.tick != 0ns && hole <= (next.cpu == track.cpu ? track.tick / 2 : track.tick))
      return Joint::adjacent;
    const CpuTrack& cpu = track_of(track.cpu);
    const bool has_slept = hole > context_.event.period &&
                           (cpu.rested >= track.lane.settled() || was_idle_unseen(cpu, next.time));
    return hole <= kLongestBridge && !has_slept ? Joint::bridged : Joint::apart;
  }

  void add_to_thread(const ExportSample& sample, WallInterval span) {
    ThreadTrack& track = track_of(sample.thread);
    // Timeouts cut one wait into pieces, and a tick may fall between two of them.
    if (track.tick == 0ns && sample.time < track.lane.settled()) return;
    track.lane.add_sample(labels_of(sample.stack), span, joint_before(sample, track));
    track.thread = sample.thread;
    track.cpu = sample.cpu;
    track.tick = span.length();
  }

  void add_wait(const ExportSample& wait) {
    if (wait.length < 1us) return;
    ThreadTrack& track = track_of(wait.thread);
    const Joint joint = joint_before(wait, track);
    // The stack of a preempted thread ends in the scheduler, which would cut the calls that it was making.
    const bool keeps_calls = wait.is_in_queue && joint != Joint::apart && !track.lane.stack().empty();
    const std::vector<uint32_t> stack =
        keeps_calls ? std::vector(track.lane.stack().begin(), track.lane.stack().end())
                    : labels_of(wait.stack);
    const WallInterval span = track.lane.hold(stack, {wait.time, wait.time + wait.length}, joint);
    track.cpu = wait.cpu;
    track.tick = 0ns;

    const WallTime woken = wait.is_in_queue ? span.end : std::max(span.start, span.end - wait.queued);
    nlohmann::json about{{"stands_for_ms", static_cast<double>(wait.value.weight) / 1e6}};
    if (wait.waker)
      about["waker"] = context_.threads[wait.waker->thread].tid > 0 ? title_of(wait.waker->thread)
                                                                    : "an interrupt or a timer";
    const std::string name = fmt::format("{}{}", wait.is_in_queue ? "" : "waiting: ", wait.reason);
    track.lane.add_leaf(
        fmt::format(R"({},"args":{})", events_.fields_of(events_.label("wait", name)), about.dump()),
        {span.start, woken});
    track.lane.add_leaf(events_.fields_of(events_.label("wait", "runnable")), {woken, span.end});
    if (wait.waker && context_.threads[wait.waker->thread].tid > 0)
      write_wakeup(*wait.waker, wait.thread, {std::min(woken, span.end - 1us), span.end});
  }

  /// A flow needs a slice at each end, and the waker may have no sample then. So each end is one of no
  /// length.
  void write_wakeup(const ExportWaker& waker, uint32_t sleeper, WallInterval span) {
    track_of(waker.thread);
    std::vector<std::string_view> calls;
    for (const uint32_t frame : context_.stacks.path_to(waker.stack))
      calls.push_back(context_.frames[frame].name.text);
    const auto end_of_flow = [this](const std::string& name, std::string_view direction) {
      return fmt::format(R"({},"dur":0,"bind_id":"{:#x}","flow_{}":true)",
                         events_.fields_of(events_.label("wakeup", name)), wakeups_, direction);
    };
    ++wakeups_;
    events_.write('X', place_of(waker.thread), span.start,
                  fmt::format(R"({},"args":{})", end_of_flow("wakes " + title_of(sleeper), "out"),
                              nlohmann::json{{"stack", fmt::to_string(fmt::join(calls, ";"))}}.dump()));
    events_.write('X', place_of(sleeper), span.end, end_of_flow("woken by " + title_of(waker.thread), "in"));
  }

  void write_surroundings() {
    const std::string host = trace_place(kHostPid, kHostPid);
    for (const ExportCounter& counter : context_.counters) {
      const std::string name = events_.fields_of(events_.label("counter", counter.name));
      for (const auto& [time, value] : counter.values)
        events_.write('C', host, time,
                      fmt::format(R"({},"args":{})", name, nlohmann::json{{"value", value}}.dump()));
    }
    for (const auto& [time, text] : context_.marks)
      events_.write('i', host, time, events_.fields_of(events_.label("mark", text)) + R"(,"s":"p")");
    for (const ExportGap& gap : context_.gaps) {
      if (!is_loss(gap.reason) && !is_blind(gap.reason)) continue;
      const std::string fields = fmt::format(
          R"("cat":"gap","name":"{}","id2":{{"local":"{:#x}"}},"args":{{"cpu":"{}","reason":"{}"}})",
          is_loss(gap.reason) ? "samples lost" : "not recorded", &gap - context_.gaps.data() + 1,
          format_cpu_list({&gap.cpu, 1}), kGapReasonNames[index_of(gap.reason)]);
      events_.write('b', host, gap.span.start, fields);
      events_.write('e', host, gap.span.end, fields);
    }
  }

  void write_name(std::string_view kind, const std::string& place, const std::string& name) {
    events_.write('M', place, context_.span.start,
                  fmt::format(R"("name":"{}","args":{{"name":{}}})", kind, nlohmann::json(name).dump()));
  }

  const ExportContext& context_;
  OutputFile& out_;
  TraceEventWriter events_;
  std::map<CpuId, CpuTrack> cpus_;
  std::map<PidAndTid, ThreadTrack> threads_;
  std::vector<uint32_t> frame_labels_, thread_labels_;
  size_t next_gap_ = 0;
  uint64_t wakeups_ = 0;
};

}  // namespace

std::unique_ptr<Exporter> trace_exporter(const ExportContext& context, OutputFile& out) {
  return std::make_unique<TraceExporter>(context, out);
}

}  // namespace corescope
