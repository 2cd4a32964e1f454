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

/// Ranks, groups and marks depend on the whole question, and are not kept.
void write_spike(ByteWriter& out, const Spike& spike) {
  write_id(out, spike.pattern);
  write_time(out, spike.span.start);
  write_time(out, spike.span.end);
  write_id(out, spike.cpu);
  out.varint(spike.cpus.size());
  for (const CpuId cpu : spike.cpus) write_id(out, cpu);
  out.fixed(std::array{spike.share, spike.usual, spike.others_busy.value_or(-1)});
  write_id(out, spike.kind);
  out.fixed(std::array{spike.pid, spike.tid});
  for (const std::string* name : {&spike.process, &spike.comm, &spike.function}) out.string(*name);
}

Spike read_spike(ByteReader& in) {
  Spike spike{read_id<SpikePattern>(in, kSpikePatternNames.size()),
              {read_time(in), read_time(in)},
              read_id<CpuId>(in, kMaxCpus)};
  for (size_t left = in.count(); left > 0; --left) spike.cpus.push_back(read_id<CpuId>(in, kMaxCpus));
  const auto [share, usual, others_busy] = in.fixed<std::array<double, 3>>();
  std::tie(spike.share, spike.usual) = std::pair(share, usual);
  if (others_busy >= 0) spike.others_busy = others_busy;
  spike.kind = read_id<SampleKind>(in, kSampleKinds);
  spike.pid = in.fixed<Pid>();
  spike.tid = in.fixed<Pid>();
  for (std::string* name : {&spike.process, &spike.comm, &spike.function}) *name = printable(in.string());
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
