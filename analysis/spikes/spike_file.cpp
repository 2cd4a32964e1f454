#include "analysis/spikes/spike_file.h"

#include "formats/bytes/hashing.h"
#include "formats/segment/fields.h"
#include "formats/text/printable.h"
#include "spike_search_version.h"

namespace corescope {
namespace {

/// A checksum that only this build of the search gives.
uint64_t seal_of(std::string_view bytes) { return stable_hash(bytes, stable_hash(kSpikeSearchVersion)); }

void write_time(ByteWriter& out, WallTime time) { out.signed_varint(time.time_since_epoch().count()); }

WallTime read_time(ByteReader& in) {
  const Nanos time(in.signed_varint());
  if (time < -kMaxTime || time > 2 * kMaxTime) ByteReader::fail("a time is out of range");
  return WallTime(time);
}

void write_workload(ByteWriter& out, const Workload& workload) {
  for (const WorkloadFilter& part : kWorkloadFilters) out.string(workload.*part.name);
}

Workload read_workload(ByteReader& in) {
  Workload workload;
  for (const WorkloadFilter& part : kWorkloadFilters) workload.*part.name = printable(in.string());
  return workload;
}

void write_portrait(ByteWriter& out, const ThreadPortrait& portrait) {
  out.fixed(std::array{portrait.pid, portrait.tid});
  for (const std::string* name :
       {&portrait.process, &portrait.comm, &portrait.cgroup, &portrait.function, &portrait.leaf})
    out.string(*name);
  out.varint(portrait.stack.size());
  for (const std::string& frame : portrait.stack) out.string(frame);
  out.fixed(portrait.function_share);
  write_workload(out, portrait.workload);
}

ThreadPortrait read_portrait(ByteReader& in) {
  ThreadPortrait portrait{in.fixed<Pid>(), in.fixed<Pid>()};
  for (std::string* name :
       {&portrait.process, &portrait.comm, &portrait.cgroup, &portrait.function, &portrait.leaf})
    *name = printable(in.string());
  portrait.stack.resize(in.count());
  for (std::string& frame : portrait.stack) frame = printable(in.string());
  portrait.function_share = in.fixed<double>();
  portrait.workload = read_workload(in);
  return portrait;
}

void write_thread(ByteWriter& out, const NamedThread& thread) {
  out.fixed(std::array{thread.pid, thread.tid});
  for (const std::string* name : {&thread.comm, &thread.process, &thread.cgroup}) out.string(*name);
  write_workload(out, thread.workload);
}

NamedThread read_thread(ByteReader& in) {
  return {in.fixed<Pid>(),        in.fixed<Pid>(),          printable(in.string()),
          printable(in.string()), std::string(in.string()), read_workload(in)};
}

/// What depends on the whole question, such as its rank, is not kept.
void write_spike(ByteWriter& out, const Spike& spike) {
  write_portrait(out, spike);
  write_id(out, spike.pattern);
  write_time(out, spike.span.start);
  write_time(out, spike.span.end);
  write_id(out, spike.cpu);
  out.varint(spike.cpus.size());
  for (const CpuId cpu : spike.cpus) write_id(out, cpu);
  out.fixed(std::array{spike.share, spike.usual, spike.others_busy.value_or(-1), spike.load, spike.usual_load,
                       spike.seconds});
  write_id(out, spike.kind);
  out.fixed(spike.threads);
  write_id(out, spike.mechanism);
  write_id(out, spike.reason);
  const SpikeTraits& traits = spike.traits;
  for (const bool flag : {traits.is_resident, traits.is_one_process, traits.is_new_code, traits.is_usual_code,
                          traits.is_own_code, traits.is_of_language, traits.is_lull, traits.is_routine,
                          traits.is_unfinished, spike.waker.has_value()})
    out.varint(flag ? 1 : 0);
  out.fixed(traits.faint_likes);
  if (spike.waker) write_portrait(out, *spike.waker);
  out.varint(spike.members.size());
  for (const NamedThread& thread : spike.members) write_thread(out, thread);
  out.varint(spike.held_up.size());
  for (const auto& [thread, reason, seconds] : spike.held_up) {
    write_thread(out, thread);
    write_id(out, reason);
    out.fixed(seconds);
  }
}

Spike read_spike(ByteReader& in) {
  Spike spike{read_portrait(in),
              read_id<SpikePattern>(in, kSpikePatternNames.size()),
              {read_time(in), read_time(in)},
              read_id<CpuId>(in, kMaxCpus)};
  for (size_t left = in.count(); left > 0; --left) spike.cpus.push_back(read_id<CpuId>(in, kMaxCpus));
  double others_busy = 0;
  for (double* figure :
       {&spike.share, &spike.usual, &others_busy, &spike.load, &spike.usual_load, &spike.seconds})
    *figure = in.fixed<double>();
  if (others_busy >= 0) spike.others_busy = others_busy;
  spike.kind = read_id<SampleKind>(in, kSampleKinds);
  spike.threads = in.fixed<uint32_t>();
  spike.mechanism = read_id<Mechanism>(in, kMechanismNames.size());
  spike.reason = read_id<WaitReason>(in, kWaitReasonNames.size());
  SpikeTraits& traits = spike.traits;
  bool has_waker = false;
  for (bool* flag : {&traits.is_resident, &traits.is_one_process, &traits.is_new_code, &traits.is_usual_code,
                     &traits.is_own_code, &traits.is_of_language, &traits.is_lull, &traits.is_routine,
                     &traits.is_unfinished, &has_waker})
    *flag = in.varint() != 0;
  traits.faint_likes = in.fixed<uint8_t>();
  if (has_waker) spike.waker = read_portrait(in);
  for (size_t left = in.count(); left > 0; --left) spike.members.push_back(read_thread(in));
  for (size_t left = in.count(); left > 0; --left)
    spike.held_up.push_back(
        {read_thread(in), read_id<WaitReason>(in, kWaitReasonNames.size()), in.fixed<double>()});
  return spike;
}

}  // namespace

std::string encode_searches(const std::vector<KeptSearch>& searches) {
  ByteWriter out;
  for (const KeptSearch& search : searches) {
    out.string(search.event);
    write_time(out, search.start);
    out.fixed(std::array{search.question, search.stamps, search.contents});
    out.varint(search.spikes.size());
    for (const Spike& spike : search.spikes) write_spike(out, spike);
  }
  ByteWriter file;
  file.fixed(seal_of(out.view()));
  file.bytes(out.view());
  return file.take();
}

std::vector<KeptSearch> decode_searches(std::string_view bytes) try {
  ByteReader in(bytes);
  if (const auto seal = in.fixed<uint64_t>(); seal != seal_of(in.rest())) return {};
  std::vector<KeptSearch> searches;
  while (!in.at_end()) {
    KeptSearch search{std::string(in.string()), read_time(in), in.fixed<uint64_t>(), in.fixed<uint64_t>(),
                      in.fixed<uint64_t>()};
    for (size_t left = in.varint(); left > 0; --left) search.spikes.push_back(read_spike(in));
    searches.push_back(std::move(search));
  }
  return searches;
} catch (const MalformedData&) {
  return {};
}

}  // namespace corescope
