#include "analysis/explain/findings.h"

#include <bit>

#include "tests/support/catch.h"
#include "tests/unit/analysis/opened_recording.h"

namespace corescope {
namespace {

/// A host of four CPUs in two nodes, on which an encoder that is pinned to CPU 1 runs half of the time. Each
/// test adds one fault between 20 and 24 s.
struct Incident {
  std::function<std::optional<Activity>(size_t cpu, Nanos time)> activity;
  std::vector<CounterValue> counters;
  std::function<void(Nanos, SideRecords&)> traces;
  std::string isolated;
  std::function<std::vector<CounterValue>(Nanos)> changing_counters;
  std::string scope = "machine";

  static bool is_during(Nanos time) { return time >= 20s && time < 24s; }
  static Activity encoding() { return {"encoder;main;encode", SampleKind::user, 10, "/video"}; }

  static std::map<Series, CounterValue> usual_counters() {
    Reading reading;
    for (const CpuId cpu : {CpuId{0}, CpuId{1}, CpuId{2}, CpuId{3}}) {
      reading.add({Metric::cpu_usr, cpu}, cpu == CpuId{1} ? 50 : 0);
      reading.add({Metric::cpu_idle, cpu}, cpu == CpuId{1} ? 50 : 100);
      reading.add({Metric::interrupts, cpu, "41", "eth0-rx"}, 200);
      reading.add({Metric::frequency, cpu}, 3000);
      reading.add_text({Metric::governor, cpu}, "powersave");
      for (const auto& [event, count] :
           {std::pair{"cycles", 1'000'000}, {"instructions", 2'000'000}, {"cache-misses", 2000}})
        reading.add({Metric::event_count, cpu, event}, count);
    }
    for (const auto& [series, value] : std::initializer_list<std::pair<Series, uint64_t>>{
             {{Metric::disk_writes, kUnknownCpu, "sda"}, 100},
             {{Metric::disk_write_time, kUnknownCpu, "sda"}, 50},
             {{Metric::cgroup_usage, kUnknownCpu, "/video"}, 500},
             {{Metric::cgroup_quota, kUnknownCpu, "/video"}, 50'000},
             {{Metric::cgroup_period, kUnknownCpu, "/video"}, 100'000},
             {{Metric::memcg_live}, 60},
             {{Metric::memcg_dying}, 4},
             {{Metric::process_memory, kUnknownCpu, "10 encoder", "0"}, 100'000},
             {{Metric::user_series, kUnknownCpu, "frames"}, std::bit_cast<uint64_t>(60.0)}})
      reading.add(series, value);
    reading.add_text({Metric::thread_affinity, kUnknownCpu, "10 encoder"}, "1");
    std::map<Series, CounterValue> values;
    for (const CounterValue& value : reading.values) values[value.series] = value;
    return values;
  }

  StagedSegment segment() const {
    StagedSegment staged(4, 44s);
    staged.header.facts.insert({{"nodes", "0:0-1 1:2-3"}, {"hypervisor", "KVM"}, {"isolated", isolated}});
    staged.header.facts["scope"] = scope;
    if (traces) staged.header.facts["sched"] = "1";
    staged.activity = [this](size_t cpu, Nanos time) {
      const auto special = activity && is_during(time) ? activity(cpu, time) : std::nullopt;
      return special.value_or(cpu == 1 && time % 20ms < 10ms ? encoding() : Activity{});
    };
    staged.side = [this](Nanos time, Reading& reading, SideRecords& side) {
      auto values = usual_counters();
      if (is_during(time)) {
        for (const CounterValue& value : changing_counters ? changing_counters(time) : counters)
          values[value.series] = value;
      }
      reading.complete.set();
      for (const Metric metric : {Metric::cpu_total, Metric::aperf, Metric::mperf, Metric::tsc})
        reading.complete.reset(index_of(metric));
      for (const auto& [series, value] : values) reading.values.push_back(value);
      if (traces && is_during(time)) traces(time, side);
    };
    return staged;
  }

  /// "found: " and the sentence.
  std::string answer(std::string_view check) const {
    const OpenedRecording opened({segment()});
    for (const Finding& finding :
         explain(opened.inquiry(), opened.query({.from = {"+20s"}, .to = {"+24s"}})).findings) {
      if (finding.check != check) continue;
      CHECK((finding.verdict != Verdict::found || !finding.next.empty()));
      return std::string(kVerdictNames[index_of(finding.verdict)]) + ": " +
             summary_text(finding, shell_wording());
    }
    return "no such check";
  }
};

auto always_on(size_t cpu, const Activity& activity) {
  return [=](size_t at_cpu, Nanos) { return at_cpu == cpu ? std::optional(activity) : std::nullopt; };
}

TEST_CASE("every check stays clear on a healthy host") {
  for (const std::string_view check : check_names()) {
    INFO(check);
    CHECK_THAT(Incident{}.answer(check), Catch::StartsWith("clear: "));
  }
}

TEST_CASE("a few samples in a rare function are no new stack") {
  StagedSegment staged(4, 44s);
  staged.activity = [](size_t cpu, Nanos time) {
    if (cpu != 2) return Activity{};
    return Activity{time >= 21s && time < 21'030ms ? "shop;main;rare" : "shop;main;serve", SampleKind::user,
                    42};
  };
  const OpenedRecording opened({staged});
  CHECK_THAT(explain(opened.inquiry(), opened.query({.from = {"+20s"}, .to = {"+24s"}}))
                 .findings.front()
                 .summary.text,
             Catch::EndsWith("most often in serve < main"));
}

TEST_CASE("a saturated core is told with its thread and new stack, unless the whole machine is full") {
  Activity hashing{"shop;main;serve;hash", SampleKind::user, 42};
  CHECK(Incident{always_on(2, hashing)}.answer("saturated_core") ==
        "found: CPU 2 was 100% busy (usually 0%) for 4 s while the others were 17% busy: shop (42), with the "
        "new stack hash < serve < main.");
  CHECK_THAT(Incident{[&](size_t, Nanos) { return hashing; }}.answer("saturated_core"),
             Catch::StartsWith("clear: "));
}

TEST_CASE("a recording of one program does not clear the cores of what else ran") {
  const std::string_view check = GENERATE("saturated_core", "stolen_core");
  CHECK_THAT(Incident{}.answer(check), Catch::StartsWith("clear: "));
  CHECK_THAT(Incident{.scope = "pid 10"}.answer(check),
             Catch::StartsWith("unknown: ") && Catch::Contains("record -a"));
}

TEST_CASE("a program that fills a core says nothing of the other cores") {
  CHECK_THAT(
      (Incident{.activity = always_on(2, {"shop;main;hash", SampleKind::user, 42}), .scope = "pid 42"}.answer(
          "saturated_core")),
      Catch::StartsWith("found: CPU 2 was 100% busy") && !Catch::Contains("the others"));
}

TEST_CASE("a stolen core names the thief and who waited, and a thread of the owner is no thief") {
  const auto thief = [](Pid pid) {
    return [pid](size_t cpu, Nanos time) {
      return cpu == 1 && time % 1s < 100ms
                 ? std::optional(Activity{"agent;main;collect", SampleKind::user, pid})
                 : std::nullopt;
    };
  };
  Incident incident{thief(20)};
  CHECK(incident.answer("stolen_core") ==
        "found: agent (20) ran for 400 ms on CPU 1, to which encoder (10) is pinned; who waited how long is "
        "unknown; that takes `corescope record --sched 1`.");
  incident.isolated = "1";
  incident.traces = [](Nanos time, SideRecords& side) {
    const MonoInterval theft{kStagedBoot + time, kStagedBoot + time + 100ms};
    side.intervals = {{TraceKind::run, CpuId{1}, theft, 20, "agent"},
                      {TraceKind::wait, CpuId{1}, theft, 10, "encoder"}};
  };
  CHECK(incident.answer("stolen_core") ==
        "found: agent (20) ran for 400 ms on CPU 1, which is isolated for encoder (10); encoder waited 400 "
        "ms, at most 100 ms at a time.");
  CHECK_THAT(Incident{thief(10)}.answer("stolen_core"), Catch::StartsWith("clear: "));
}

TEST_CASE("what runs before or after a core's owner is no thief, unless the core never idles then") {
  const auto verdict_with = [](Nanos first, Nanos end) {
    StagedSegment staged(4, 44s);
    staged.side = [](Nanos, Reading& reading, SideRecords&) {
      reading.add_text({Metric::thread_affinity, kUnknownCpu, "10 encoder"}, "1");
    };
    staged.activity = [=](size_t cpu, Nanos time) {
      if (cpu != 1 || time < first || time >= end) return Activity{};
      return time >= 21s && time < 23s ? Incident::encoding() : Activity{"tidy;main", SampleKind::user, 20};
    };
    const OpenedRecording opened({staged});
    const Explanation found = explain(opened.inquiry(), opened.query({.from = {"+20s"}, .to = {"+24s"}}));
    return std::ranges::find(found.findings, "stolen_core", &Finding::check)->verdict;
  };
  CHECK(verdict_with(20500ms, 23s) == Verdict::clear);
  CHECK(verdict_with(20500ms, 23500ms) == Verdict::clear);
  CHECK(verdict_with(0s, 23s) == Verdict::found);
  CHECK(verdict_with(21s, 44s) == Verdict::found);
}

TEST_CASE("what fills a core is named also when another thread is selected") {
  const Incident incident{always_on(2, {"shop;main;serve;hash", SampleKind::user, 42})};
  const OpenedRecording opened({incident.segment()});
  const Explanation found =
      explain(opened.inquiry(), opened.query({.from = {"+20s"}, .to = {"+24s"}, .comm = {"encoder"}}));
  CHECK_THAT(std::ranges::find(found.findings, "saturated_core", &Finding::check)->summary.text,
             Catch::Contains("CPU 2 was 100% busy") && Catch::Contains("shop (42)"));
}

TEST_CASE("interrupts that gather on one core are named") {
  CHECK(Incident{always_on(3, {"swapper;net_rx_action_[k]", SampleKind::softirq}),
                 {{{Metric::interrupts, CpuId{3}, "41", "eth0-rx"}, 50'000},
                  {{Metric::softirqs, CpuId{3}, "NET_RX"}, 40'000},
                  {{Metric::irq_affinity, kUnknownCpu, "41"}, 0, "3"}}}
            .answer("interrupts") ==
        "found: CPU 3 spent 100% (usually 0%) in interrupts and softirqs: the softirq NET_RX fired 40,000 "
        "times a second (usually 0), 100% of the machine's; line 41 (eth0-rx) fired 50,000 times a second "
        "(usually 200), 99% of the machine's, with the affinity 3.");
}

TEST_CASE("a slow clock counts on a busy core only") {
  const std::vector<CounterValue> slow = {{{Metric::frequency, CpuId{1}}, 1200}};
  CHECK(Incident{always_on(1, Incident::encoding()), slow}.answer("frequency") ==
        "found: CPU 1 ran at 1200 MHz against its usual 3000 while busy, under the governor powersave.");
  CHECK_THAT(
      (Incident{[](size_t, Nanos) { return Activity{}; }, {{{Metric::frequency, CpuId{0}}, 1200}}}.answer(
          "frequency")),
      Catch::StartsWith("clear: "));
}

TEST_CASE("a thread that runs away from its memory is named") {
  const auto moved = [](size_t cpu, Nanos) { return cpu == 3 ? Incident::encoding() : Activity{}; };
  CHECK(Incident{moved}.answer("numa") ==
        "found: encoder (10) ran on node 1 with 100% of its process's 97.7 MiB on other nodes.");
}

TEST_CASE("throttling is told with the cgroup, the time and the quota") {
  CHECK(Incident{{},
                 {{{Metric::cgroup_throttled, kUnknownCpu, "/video"}, 400},
                  {{Metric::cgroup_throttles, kUnknownCpu, "/video"}, 10}}}
            .answer("throttling") ==
        "found: /video was throttled for 1.6 s within 4 s, in 40 periods, under a quota of 50 ms every 100 "
        "ms (0.5 CPUs).");
}

TEST_CASE("fewer instructions per cycle are the cache's fault only with more misses") {
  Incident incident{{}, {{{Metric::event_count, CpuId{1}, "instructions"}, 500'000}}};
  CHECK(incident.answer("cache") ==
        "found: CPU 1 ran 0.50 instructions per cycle (usually 2.00) with 4.0 cache misses in 1,000 (usually "
        "1.0).");
  incident.counters.push_back({{Metric::event_count, CpuId{1}, "cache-misses"}, 500});
  CHECK_THAT(incident.answer("cache"), Catch::StartsWith("clear: "));
}

TEST_CASE("steal is held against the user's series") {
  CHECK(Incident{{},
                 {{{Metric::cpu_steal, CpuId{1}}, 30},
                  {{Metric::cpu_idle, CpuId{1}}, 20},
                  {{Metric::user_series, kUnknownCpu, "frames"}, std::bit_cast<uint64_t>(40.0)}}}
            .answer("steal") ==
        "found: vCPU 1 had steal in 4 of 4 seconds, up to 30%; frames fell by over 5% in 4 of 4 seconds with "
        "steal, and in 0 of 40 without.");
}

TEST_CASE("deep dips outweigh as many slight rises") {
  const Incident incident{.changing_counters = [](Nanos time) -> std::vector<CounterValue> {
    return {
        {{Metric::cpu_steal, CpuId{1}}, 30},
        {{Metric::user_series, kUnknownCpu, "frames"}, std::bit_cast<uint64_t>(time < 22s ? 20.0 : 66.0)}};
  }};
  CHECK_THAT(incident.answer("steal"), Catch::Contains("frames fell by over 5% in 2 of 4 seconds"));
}

TEST_CASE("iowait stands beside the latency of requests") {
  CHECK(Incident{{},
                 {{{Metric::cpu_iowait, CpuId{0}}, 100},
                  {{Metric::disk_write_time, kUnknownCpu, "sda"}, 4000},
                  {{Metric::disk_busy_time, kUnknownCpu, "sda"}, 900}}}
            .answer("io") ==
        "found: CPU 0 had 50% iowait, the most, while sda took 40.00 ms a request (usually 0.50) at 100 a "
        "second.");
}

TEST_CASE("synchronous writes name the caller and the file") {
  CHECK(Incident{always_on(2, {"shop;main;log_debug;fsync;vfs_fsync_range_[k]", SampleKind::kernel, 42}),
                 {{{Metric::file_bytes, kUnknownCpu, "42 shop", "/var/log/debug.log"}, 9000}}}
            .answer("sync_writes") ==
        "found: shop (42) spent 100% of its CPU time in fsync and 0% in writes, called from log_debug, to "
        "/var/log/debug.log.");
}

TEST_CASE("dying cgroups take both their number and a core that walks them") {
  const auto walker = always_on(2, {"agent;read;mem_cgroup_iter_[k]", SampleKind::kernel, 20});
  const std::vector<CounterValue> many = {{{Metric::memcg_dying}, 20'000}};
  CHECK(Incident{walker, many}.answer("dying_cgroups") ==
        "found: agent (20) kept CPU 2 100% busy walking memory cgroups, of which there are 20,000 dying "
        "beside 60 live ones.");
  CHECK_THAT(Incident{walker}.answer("dying_cgroups"), Catch::StartsWith("clear: "));
  CHECK_THAT((Incident{{}, many}.answer("dying_cgroups")), Catch::StartsWith("clear: "));
}

TEST_CASE("what was not recorded, or has too few samples, is unknown with the reason") {
  const OpenedRecording opened;
  const auto verdicts = [&](const SelectionText& selection) {
    std::map<std::string_view, std::string> unknown;
    for (const Finding& finding : explain(opened.inquiry(), opened.query(selection)).findings) {
      if (finding.verdict == Verdict::unknown)
        unknown[finding.check] = summary_text(finding, shell_wording());
    }
    return unknown;
  };
  auto whole = verdicts({});
  CHECK_THAT(whole["cache"], Catch::Contains("--count"));
  CHECK(whole.contains("throttling"));
  CHECK_FALSE(whole.contains("saturated_core"));
  CHECK_THAT(verdicts({.from = {"+7.4s"}, .to = {"+7.42s"}})["saturated_core"],
             Catch::Contains("only 2 samples"));
  CHECK(verdicts({.comm = {"nobody"}})["sync_writes"] == "No sample matches the selection.");
}

}  // namespace

}  // namespace corescope
