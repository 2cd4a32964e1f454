// The tables of what was traced: the scheduler, interrupts and disks.
#include <set>

#include "analysis/counters/subjects.h"
#include "analysis/counters/traces.h"
#include "analysis/tables/makers.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

using Tallies = std::map<TraceOwner, TraceTally>;

double in_milliseconds(Nanos length) { return to_seconds(length) * 1000; }

Table trace_table(const Inquiry& inquiry, Query query, const Columns& columns,
                  std::vector<TableColumn> headings,
                  const std::function<void(Tallies&, WallInterval, Table&)>& add_rows) {
  Table table = timed_table(std::move(headings));
  for (const WallInterval column : columns) {
    query.span = column;
    Tallies tallies = tally_traces(inquiry, query);
    if (std::ranges::any_of(tallies, [](const auto& entry) { return entry.first.kind == TraceKind::lost; }))
      table.notes = {"some traced events were lost, so these figures are lower bounds"};
    add_rows(tallies, column, table);
  }
  return table;
}

std::vector<TableValue> durations_of(const TraceTally& tally) {
  return {static_cast<int64_t>(tally.count), in_milliseconds(tally.total),
          quotient(in_milliseconds(tally.total), tally.count), in_milliseconds(tally.longest)};
}

std::vector<TableColumn> with_durations(std::vector<TableColumn> columns) {
  columns.insert(columns.begin(), {{"count", "count"},
                                   {"total_ms", "total ms", 3},
                                   {"mean_ms", "mean", 3},
                                   {"longest_ms", "longest", 3}});
  return columns;
}

}  // namespace

Table sched_table(const Inquiry& inquiry, const Query& query, const Columns& columns) {
  const std::string no_wakeups = inquiry.recording.latest_header().fact("unavailable wakeups");
  Table result = trace_table(
      inquiry, query, columns,
      {{"cpu", "CPU"},
       {"tid", "TID"},
       {"comm", "thread"},
       {"run_ms", "ran ms", 3},
       {"runs", "runs"},
       {"longest_run_ms", "longest", 3},
       {"wait_ms", "waited ms", 3},
       {"longest_wait_ms", "longest", 3},
       {"blocked_ms", "blocked ms", 3},
       {"sleep_ms", "slept ms", 3},
       {"behind", "waited behind"}},
      [&](Tallies& tallies, WallInterval column, Table& table) {
        std::set<std::tuple<CpuId, int32_t, std::string>> threads;
        for (const auto& [owner, tally] : tallies) {
          if (is_of_thread(owner.kind) && allows_task(query, query.tids, {owner.number, owner.name}))
            threads.emplace(owner.cpu, owner.number, owner.name);
        }
        for (const auto& thread : threads) {
          const auto of = [&](TraceKind kind) -> const TraceTally& {
            return tallies[{kind, std::get<0>(thread), std::get<1>(thread), std::get<2>(thread)}];
          };
          const auto asleep = [&](TraceKind kind) {
            return no_wakeups.empty() ? TableValue(in_milliseconds(of(kind).total)) : TableValue();
          };
          const TraceTally& run = of(TraceKind::run);
          const TraceTally& wait = of(TraceKind::wait);
          add_timed_row(
              table, column,
              {cpu_value(std::get<0>(thread)), int64_t{std::get<1>(thread)}, std::get<2>(thread),
               in_milliseconds(run.total), static_cast<int64_t>(run.count), in_milliseconds(run.longest),
               in_milliseconds(wait.total), in_milliseconds(wait.longest), asleep(TraceKind::blocked),
               asleep(TraceKind::sleep), text_or_not(wait.mostly_behind())});
        }
      });
  if (!no_wakeups.empty()) result.notes.push_back("only preempted threads are seen to wait: " + no_wakeups);
  return result;
}

Table latency_table(const Inquiry& inquiry, const Query& query, const Columns& columns) {
  return trace_table(
      inquiry, query, columns,
      {{"from_us", "from us"}, {"to_us", "below us"}, {"count", "waits"}, {"bar", "distribution"}},
      [&](const Tallies& tallies, WallInterval column, Table& table) {
        std::map<size_t, uint64_t> counts;
        uint64_t all = 0;
        for (const auto& [owner, tally] : tallies) {
          if (owner.kind != TraceKind::wait || !allows_task(query, query.tids, {owner.number, owner.name}))
            continue;
          all += tally.count;
          for (size_t power = 0; power < tally.histogram.size(); ++power) {
            if (tally.histogram[power] != 0) counts[power] += tally.histogram[power];
          }
        }
        for (const auto& [power, count] : counts)
          add_timed_row(table, column,
                        {(int64_t{1} << power) / 2, int64_t{1} << power, static_cast<int64_t>(count),
                         std::string(((count * 40) + all - 1) / all, '#')});
      });
}

Table handler_table(const Inquiry& inquiry, const Query& query, const Columns& columns) {
  return trace_table(
      inquiry, query, columns,
      with_durations({{"cpu", "CPU"}, {"kind", "kind"}, {"number", "number"}, {"name", "name"}}),
      [](const Tallies& tallies, WallInterval column, Table& table) {
        for (const auto& [owner, tally] : tallies) {
          if (owner.kind != TraceKind::hardirq && owner.kind != TraceKind::softirq) continue;
          std::vector<TableValue> values = durations_of(tally);
          values.insert(values.end(),
                        {cpu_value(owner.cpu), std::string(kTraceKindNames[index_of(owner.kind)]),
                         int64_t{owner.number}, owner.name});
          add_timed_row(table, column, std::move(values));
        }
      });
}

Table request_table(const Inquiry& inquiry, const Query& query, const Columns& columns) {
  return trace_table(inquiry, query, columns, with_durations({{"request", "request"}}),
                     [](const Tallies& tallies, WallInterval column, Table& table) {
                       for (const auto& [owner, tally] : tallies) {
                         if (owner.kind != TraceKind::request) continue;
                         std::vector<TableValue> values = durations_of(tally);
                         values.emplace_back(owner.name);
                         add_timed_row(table, column, std::move(values));
                       }
                     });
}

}  // namespace corescope
