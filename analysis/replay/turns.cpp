#include "analysis/replay/turns.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "analysis/counters/subjects.h"
#include "analysis/query/sample_filter.h"
#include "formats/text/printable.h"

namespace corescope {
namespace {

class TurnBuilder {
 public:
  TurnBuilder(const Inquiry& inquiry, const Query& query, const TickSeries& series, CpuId cpu)
      : inquiry_(inquiry),
        query_(query),
        series_(series),
        cpu_(cpu),
        ticks_(std::ranges::equal_range(series.ticks, cpu, {}, &Tick::cpu)),
        period_(series.period == 0ns ? 1ms : series.period) {
    std::ranges::copy_if(inquiry.gaps(query.span), std::back_inserter(gaps_),
                         [cpu](const WallGap& gap) { return gap.cpu == cpu; });
  }

  std::vector<Turn> build(std::span<const Trace> traces) && {
    WallTime reached = query_.span.start;
    std::vector<const Trace*> runs;
    for (const Trace& trace : traces) {
      if (trace.kind == TraceKind::lost) is_traced_ = false;
      if (trace.cpu == cpu_ && trace.kind == TraceKind::run) runs.push_back(&trace);
    }
    is_traced_ = is_traced_ && !runs.empty();
    for (const Trace* run : runs) {
      const WallInterval span = run->span.clipped_to({reached, query_.span.end});
      if (span.empty()) continue;
      add_between({reached, span.start});
      add_traced(*run, span);
      reached = span.end;
    }
    add_between({reached, query_.span.end});
    for (const Trace& trace : traces) {
      if (trace.cpu == cpu_ && trace.kind == TraceKind::wait) add_wait(trace, runs);
    }
    return std::move(turns_);
  }

 private:
  std::span<const Tick> ticks_in(WallInterval span) const {
    return {std::ranges::lower_bound(ticks_, span.start, {}, &Tick::time),
            std::ranges::lower_bound(ticks_, span.end, {}, &Tick::time)};
  }

  uint32_t leaf_of(const Tick& tick) const {
    return tick.stack == 0 ? ~0U : series_.stacks.frames()[tick.stack];
  }

  bool is_narrowed() const { return query_.filters_threads() || query_.filters_stacks(); }

  NamedThread thread_of(const Trace& trace) const {
    const auto sampled = std::ranges::find(series_.threads, trace.number, &NamedThread::tid);
    NamedThread thread = sampled != series_.threads.end() ? *sampled : NamedThread{-1, trace.number};
    thread.comm = printable(trace.name);
    return thread;
  }

  bool wants(const NamedThread& thread) const {
    if (hides_thread(query_, thread.pid, thread.comm, thread.process)) return false;
    if (!query_.pids.empty() && std::ranges::count(query_.pids, thread.pid) == 0) return false;
    return allows_task(query_, query_.tids, {thread.tid, thread.comm}) ||
           allows_task(query_, query_.tids, {thread.tid, thread.process});
  }

  /// The ticks up to where another function takes over for 30 ms or more.
  size_t first_piece(std::span<const Tick> ticks) const {
    const auto lasting = static_cast<size_t>(std::max<int64_t>(3, 30ms / period_));
    std::optional<uint32_t> held;
    for (size_t first = 0, end = 0; first < ticks.size(); first = end) {
      while (end < ticks.size() && leaf_of(ticks[end]) == leaf_of(ticks[first])) ++end;
      if (end - first < lasting) continue;
      if (held ? held != leaf_of(ticks[first]) : first >= lasting) return first;
      held = leaf_of(ticks[first]);
    }
    return ticks.size();
  }

  void describe(std::span<const Tick> ticks, Turn& turn) const {
    std::map<uint32_t, uint32_t> by_leaf;
    std::map<uint32_t, uint32_t> by_stack;
    for (const Tick& tick : ticks) {
      ++by_leaf[leaf_of(tick)];
      ++by_stack[tick.stack];
    }
    const Tick& commonest = *std::ranges::max_element(
        ticks, {}, [&](const Tick& tick) { return std::pair(by_leaf[leaf_of(tick)], by_stack[tick.stack]); });
    turn.samples = static_cast<uint32_t>(ticks.size());
    turn.stack = commonest.stack;
    turn.function_samples = by_leaf[leaf_of(commonest)];
    turn.kind = commonest.kind;
  }

  /// `whole` is one thread's, and so are the ticks, of which there are some.
  void add_pieces(const Turn& whole, std::span<const Tick> ticks) {
    for (WallTime start = whole.span.start; !ticks.empty();) {
      const std::span<const Tick> piece = ticks.first(first_piece(ticks));
      ticks = ticks.subspan(piece.size());
      Turn turn = whole;
      turn.span.start = start;
      if (!ticks.empty()) turn.span.end = piece.back().time + (ticks.front().time - piece.back().time) / 2;
      start = turn.span.end;
      describe(piece, turn);
      if (std::ranges::any_of(piece, &Tick::matches)) turns_.push_back(std::move(turn));
    }
  }

  void add_traced(const Trace& run, WallInterval span) {
    const Turn turn{cpu_, span, TurnState::run, true, thread_of(run)};
    // A tick's time is coarser than a switch's, so one at an edge may be the neighbour's.
    std::vector<Tick> own;
    std::ranges::copy_if(ticks_in(span), std::back_inserter(own),
                         [&](const Tick& tick) { return series_.threads[tick.thread].tid == run.number; });
    if (!own.empty()) {
      add_pieces(turn, own);
    } else if (wants(turn.thread) && !query_.filters_stacks() && !query_.chooses_cgroups()) {
      turns_.push_back(turn);
    }
  }

  void add_wait(const Trace& wait, std::span<const Trace* const> runs) {
    Turn turn{cpu_, wait.span.clipped_to(query_.span), TurnState::wait, true, thread_of(wait)};
    TraceTally tally;
    for (auto run = std::ranges::upper_bound(runs, turn.span.start, {},
                                             [](const Trace* other) { return other->span.end; });
         run != runs.end() && (*run)->span.start < turn.span.end; ++run)
      tally.behind[{(*run)->number, (*run)->name}] += (*run)->span.clipped_to(turn.span).length();
    turn.behind = printable(tally.mostly_behind());
    if (!turn.span.empty() && wants(turn.thread)) turns_.push_back(std::move(turn));
  }

  void add_pause(WallInterval span, TurnState state, bool is_exact = false) {
    if (span.empty() || (state == TurnState::idle && is_narrowed())) return;
    if (!turns_.empty() && turns_.back().state == state && turns_.back().span.end == span.start) {
      turns_.back().span.end = span.end;
    } else {
      turns_.push_back({cpu_, span, state, is_exact});
    }
  }

  /// Says why a time has no tick.
  void add_hole(WallInterval span) {
    const WallTime middle = span.start + span.length() / 2;
    const auto gap = std::ranges::find_if(gaps_, [&](const WallGap& one) { return one.span.overlaps(span); });
    const bool is_recorded = std::ranges::any_of(inquiry_.recording.segments(), [&](const Segment& segment) {
      return segment.span.contains(middle) && !segment.header().events.empty();
    });
    TurnState state = series_.samples_idle ? TurnState::no_ticks : TurnState::idle;
    if (gap != gaps_.end() && gap->reason == GapReason::asleep) {
      state = TurnState::idle;
    } else if (gap != gaps_.end() || !is_recorded) {
      state = is_recorded && is_loss(gap->reason) ? TurnState::lost : TurnState::not_recorded;
    }
    add_pause(span, state);
  }

  /// Where no run was traced, each tick stands for the time around it.
  void add_between(WallInterval span) {
    if (span.empty()) return;
    std::span<const Tick> ticks = ticks_in(span);
    // Between traced runs the CPU is idle, unless it serves a softirq or the trace had not begun.
    const auto is_work = [](const Tick& tick) { return tick.kind != SampleKind::idle; };
    if (is_traced_ &&
        (span.length() < 3 * period_ && (span.length() < period_ || std::ranges::none_of(ticks, is_work)))) {
      add_pause(span, TurnState::idle, true);
      return;
    }
    const Nanos longest_step = scaled(period_, series_.samples_idle ? 2.5 : 1.5);
    WallTime reached = span.start;
    while (!ticks.empty()) {
      const auto last = std::ranges::adjacent_find(ticks, [&](const Tick& one, const Tick& next) {
        return next.time - one.time > longest_step || is_work(one) != is_work(next) ||
               (is_work(one) && one.thread != next.thread);
      });
      const std::span<const Tick> run(ticks.begin(), last == ticks.end() ? last : last + 1);
      ticks = ticks.subspan(run.size());
      if (run.front().time - reached > longest_step - period_ / 2) {
        add_hole({reached, run.front().time - period_ / 2});
        reached = run.front().time - period_ / 2;
      }
      const Nanos ahead = (ticks.empty() ? span.end : ticks.front().time) - run.back().time;
      const Nanos covered = ahead > longest_step ? period_ / 2 : ahead / (ticks.empty() ? 1 : 2);
      const WallInterval own{std::exchange(reached, run.back().time + covered), run.back().time + covered};
      if (is_work(run.front())) {
        add_pieces({cpu_, own, TurnState::run, false, series_.threads[run.front().thread]}, run);
      } else {
        add_pause(own, TurnState::idle);
      }
    }
    add_hole({reached, span.end});
  }

  const Inquiry& inquiry_;
  const Query& query_;
  const TickSeries& series_;
  CpuId cpu_;
  std::span<const Tick> ticks_;
  Nanos period_;
  std::vector<WallGap> gaps_;
  bool is_traced_ = true;
  std::vector<Turn> turns_;
};

}  // namespace

std::vector<Turn> build_turns(const Inquiry& inquiry, const Query& query, const TickSeries& series) {
  const std::vector<Trace> traces = read_traces(inquiry, query);
  std::vector<Turn> turns;
  for (const CpuId cpu : query.cpus.empty() ? inquiry.recording.cpus() : query.cpus)
    std::ranges::move(TurnBuilder(inquiry, query, series, cpu).build(traces), std::back_inserter(turns));
  std::ranges::stable_sort(turns, {}, [](const Turn& turn) { return turn.span.start; });
  return turns;
}

}  // namespace corescope
