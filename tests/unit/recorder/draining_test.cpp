
#include <random>

#include "formats/error.h"
#include "recorder/pipeline/drainer.h"
#include "tests/support/catch.h"
#include "tests/support/fake_ring.h"

namespace corescope {
namespace {

MonoTime tick(int64_t number) { return MonoTime(1s + number * 1ms); }

class StagedRings {
 public:
  explicit StagedRings(ShedLimits limits = {}) : drainer(decoder, queue, tick(0), limits) {
    for (size_t cpu = 0; cpu < rings.size(); ++cpu) drainer.set_ring(id_at<CpuId>(cpu), rings[cpu].reader());
  }

  std::shared_ptr<Batch> drain(int64_t until) {
    return std::const_pointer_cast<Batch>(drainer.drain({tick(until), {}}, nullptr));
  }

  void use_bpf() {
    static const std::string empty(4096, '\0');
    drainer.set_captures(std::make_shared<CaptureRing>(
        std::make_shared<uint64_t>(), std::make_shared<uint64_t>(), empty.data(), empty.size()));
  }

  std::array<FakeRing, 3> rings{FakeRing(1 << 16), FakeRing(1 << 16), FakeRing(1 << 16)};
  RecordDecoder decoder = staged_decoder();
  BatchQueue queue;
  Drainer drainer;
};

TEST_CASE("records come out of a ring whole, wherever they wrap around") {
  FakeRing ring(512);
  std::mt19937 random(1);
  size_t wrapped = 0;
  for (int round = 0; round < 2000; ++round) {
    const std::string written =
        comm_bytes(tick(round), round, std::string(random() % 300, static_cast<char>('a' + (round % 26))));
    REQUIRE(ring.write(written));
    const Ring::Record read = ring.reader()->peek();
    REQUIRE(read.bytes == written);
    wrapped += read.in_ring ? 0 : 1;
    ring.reader()->skip(read);
    ring.reader()->release();
  }
  CHECK(wrapped > 100);
  CHECK(ring.reader()->peek().bytes.empty());
}

TEST_CASE_METHOD(StagedRings, "records are ordered across CPUs, and later ones wait in their rings") {
  std::mt19937 random(1);
  std::vector<MonoTime> seen;
  int64_t written = 0;
  for (int round = 0; round < 200; ++round) {
    for (const int64_t end = written + 20; written < end; ++written) {
      REQUIRE(rings[random() % 3].write(random() % 2 == 0 ? sample_bytes(tick(written), 1)
                                                          : mmap_bytes(tick(written), 1, 0, "/a")));
    }
    const auto batch = drain(written - (round == 199 ? 0 : static_cast<int64_t>(random() % 10)));
    for (const PerfRecord& record : batch->records) {
      REQUIRE(batch->span.contains(record.time));
      seen.push_back(record.time);
    }
    queue.pop();
  }
  CHECK(seen.size() == 4000);
  CHECK(std::ranges::is_sorted(seen));
}

TEST_CASE_METHOD(StagedRings, "a stack survives its ring being reused before it is unwound") {
  rings[0].write(sample_bytes(tick(1), 1, "first"));
  rings[0].write(sample_bytes(tick(2), 1, "second"));
  const auto batch = drain(3);
  const auto stack_of = [](const SampleRecord& sample) { return std::string(sample.stack); };
  CHECK(batch->with_sample(0, stack_of) == "first");
  int attempts = 0;
  CHECK(batch->with_sample(1, [&](const SampleRecord& sample) {
    if (attempts++ == 0) {
      drain(4);
      while (rings[0].write(sample_bytes(tick(5), 1, "xxxxxxx"))) {
      }
    }
    return stack_of(sample);
  }) == "second");
  CHECK(attempts == 2);
}

TEST_CASE_METHOD(StagedRings, "the kernel's losses and throttling become gaps with time and CPU") {
  for (const std::string& record : {sample_bytes(tick(1), 1), lost_bytes(tick(30), 7)})
    rings[1].write(record);
  for (const std::string& record : {throttle_bytes(tick(10), true), throttle_bytes(tick(14), false)})
    rings[2].write(record);
  CHECK(drain(50)->gaps == std::vector<Gap>{{CpuId{1}, GapReason::ring_full, {tick(1), tick(30) + 1ns}, 7},
                                            {CpuId{2}, GapReason::throttled, {tick(10), tick(14)}, 0}});
}

TEST_CASE_METHOD(StagedRings, "mappings that have filled a ring before the start cost no sample") {
  if (GENERATE(true, false)) use_bpf();
  size_t mappings = 0;
  while (rings[0].write(mmap_bytes(tick(1), 1, 0, "/a"))) ++mappings;
  CHECK(drainer.make_room([] { return tick(5); }) == tick(5));
  // A ring that is not sampled may get no record for long, and so no report of its loss.
  if (GENERATE(true, false)) REQUIRE(rings[0].write(lost_bytes(tick(9), 5000)));
  REQUIRE(rings[0].write(sample_bytes(tick(9), 1)));
  const auto first = drain(10);
  CHECK(first->span.start == tick(5));
  CHECK(first->gaps.empty());
  REQUIRE(first->records.size() == mappings + 2);
  // The processes must still be read again.
  CHECK(std::holds_alternative<LostRecord>(first->records[mappings].body));
  CHECK(first->records[mappings].time == tick(5));

  rings[0].write(lost_bytes(tick(30), 7));
  CHECK(drain(50)->gaps == std::vector<Gap>{{CpuId{0}, GapReason::ring_full, {tick(9), tick(30) + 1ns}, 7}});
}

TEST_CASE_METHOD(StagedRings, "a ring that had room at the start hides no loss, and invents none") {
  REQUIRE(rings[0].write(mmap_bytes(tick(1), 1, 0, "/a")));
  drainer.make_room([] { return tick(5); });
  CHECK(drain(6)->records.size() == 1);
  rings[0].write(lost_bytes(tick(9), 2));
  CHECK(drain(10)->gaps == std::vector<Gap>{{CpuId{0}, GapReason::ring_full, {tick(5), tick(9) + 1ns}, 2}});
}

TEST_CASE_METHOD(StagedRings, "no more samples are said to be lost than the clock could have taken") {
  const bool is_clock = GENERATE(true, false);
  const auto setup = std::make_shared<SegmentHeader>();
  setup->cpus = {CpuId{0}, CpuId{1}};
  setup->events = {{"event", 10ms, is_clock}};
  for (const size_t cpu : {0, 1, 2}) rings[cpu].write(lost_bytes(tick(95), cpu == 1 ? 3 : 5000));
  const auto batch = drainer.drain({tick(100), {}}, setup);
  CHECK(batch->gaps.at(0).samples == (is_clock ? 10 : 5000));
  CHECK(batch->gaps.at(1).samples == 3);
  CHECK(batch->gaps.at(2).samples == 0);
}

TEST_CASE_METHOD(StagedRings,
                 "a batch is freed by the thread that drains, and not by the one that takes it") {
  const std::weak_ptr<Batch> batch = drain(1);
  drain(2);
  queue.pop();
  CHECK_FALSE(batch.expired());
  drain(3);
  CHECK(batch.expired());
}

TEST_CASE_METHOD(StagedRings, "throttling of a sleeping CPU is no loss") {
  for (const std::string& record : {throttle_bytes(tick(10), true), sample_bytes(tick(10), 0)})
    rings[0].write(record);
  CHECK(drain(300)->gaps == std::vector<Gap>{{CpuId{0}, GapReason::asleep, {tick(10), tick(300)}, 0}});
}

TEST_CASE_METHOD(StagedRings, "a ring that holds nonsense is skipped, and counts as a loss") {
  rings[0].write(std::string(64, '\0'));
  CHECK(drain(10)->gaps.at(0).reason == GapReason::ring_full);
  rings[0].write(sample_bytes(tick(11), 1));
  CHECK(drain(20)->records.size() == 1);
}

TEST_CASE("overload sheds stacks first, then samples, and never mappings") {
  StagedRings staged({.stacks = 100'000, .samples = 300'000, .everything = 500'000});
  std::vector<std::shared_ptr<Batch>> batches;
  for (int64_t round = 0; batches.empty() || batches.back(); ++round) {
    REQUIRE(round < 10'000);
    REQUIRE(staged.rings[0].write(sample_bytes(tick(round), 1, std::string(8000, 's'))));
    REQUIRE(staged.rings[1].write(mmap_bytes(tick(round), 1, 0, "/a")));
    batches.push_back(staged.drain(round + 1));
  }
  batches.pop_back();
  std::string fates;
  for (const auto& batch : batches) {
    REQUIRE(std::holds_alternative<MmapRecord>(batch->records.back().body));
    const char fate = batch->records.size() == 1 ? 'n' : batch->with_sample(0, [](const SampleRecord& s) {
      return s.stack_shed ? 'k' : 'w';
    });
    if (fate == 'n') REQUIRE((batch->gaps.at(0).reason == GapReason::shed && batch->gaps[0].samples == 1));
    if (!fates.ends_with(fate)) fates += fate;
  }
  // Whole, then only the kernel's part, then nothing.
  CHECK(fates == "wkn");
  CHECK(staged.queue.bytes() < 510'000);
}

TEST_CASE_METHOD(StagedRings, "quiet time makes drains rarer, and drains that come early do not") {
  use_bpf();
  for (int64_t early = 2; early <= 8; early += 2) drain(early);
  CHECK(drainer.capture_interval() == 20ms);
  drain(28);
  CHECK(drainer.capture_interval() == 40ms);
  drain(1000);
  CHECK(drainer.capture_interval() == 80ms);
}

TEST_CASE_METHOD(StagedRings, "a ring that holds no stacks has all its room back after a drain") {
  use_bpf();
  for (uint64_t page = 0; page < 100; ++page)
    REQUIRE(rings[0].write(mmap_bytes(tick(1), 5, page << 13, "/a")));
  REQUIRE(rings[0].write(sample_bytes(tick(2), 5)));
  CHECK(drain(3)->records.size() == 101);
  CHECK(rings[0].reader()->unreleased() == 0);
}

TEST_CASE("a flood of mappings costs only the process that makes it") {
  FakeRing ring(1 << 20);
  const RecordDecoder decoder = staged_decoder();
  BatchQueue queue;
  Drainer drainer(decoder, queue, tick(0));
  drainer.set_ring(CpuId{0}, ring.reader());
  for (uint64_t page = 0; page < 8000; ++page) ring.write(mmap_bytes(tick(1), 5, page << 13, "//anon"));
  REQUIRE(ring.write(mmap_bytes(tick(2), 6, 0, "/bystander")));
  const auto batch = drainer.drain({tick(3), {}}, nullptr);
  CHECK(batch->records.size() < 3000);
  CHECK(batch->gaps.empty());
  const auto& skipped = std::get<SkippedMappingsRecord>(batch->records.end()[-2].body);
  CHECK((skipped.pid == 5 && skipped.start == 1999 << 13 && skipped.end == (7999 << 13) + 0x1000));
  CHECK(std::get<MmapRecord>(batch->records.back().body).path == "/bystander");
}

TEST_CASE("skipped mappings say where they took the place of other code") {
  const auto [second, address, swaps] =
      GENERATE(table<std::string, uint64_t, bool>({{"/a", 0x1000, false},
                                                   {"/b", 0x2000, false},
                                                   {"/b", 0x1000, true},
                                                   {"/a", 0x1800, true},
                                                   {"//anon", 0x1000, true}}));
  MappingLimiter limiter;
  std::vector<PerfRecord> records;
  // As from two rings, of which the first has all that are kept.
  for (int64_t round = 0; round < 3000; ++round) {
    const MmapRecord mmap = round < 1999 ? MmapRecord{5, 0x1000, 0x1000, 0, {}, "/a"}
                                         : MmapRecord{5, address, 0x1000, 0, {}, second};
    if (limiter.admit(mmap, tick(round % 1999), records)) records.push_back({tick(round), {}, mmap});
  }
  CHECK_FALSE(limiter.admit({5, 0x9000, 0x1000, 0, {}, "/far"}, tick(0), records));
  const auto& skipped = std::get<SkippedMappingsRecord>(records.back().body);
  CHECK(skipped.last_time == tick(1000));
  CHECK(skipped.swapped_start == (swaps ? address : UINT64_MAX));
  CHECK(skipped.swapped_end == (swaps ? address + 0x1000 : 0));
}

}  // namespace
}  // namespace corescope
