#include "formats/perf/record_decoder.h"

#include <linux/perf_event.h>

#include <bit>

#include "formats/bytes/byte_reader.h"

namespace corescope {
namespace {

constexpr size_t kWord = sizeof(uint64_t);

/// Reads the fields that an event's sample type switches on.
class OptionalFields {
 public:
  OptionalFields(ByteReader& in, uint64_t sample_type) : in_(in), sample_type_(sample_type) {}

  bool has(uint64_t field) const { return (sample_type_ & field) != 0; }
  uint64_t word(uint64_t field, uint64_t otherwise = 0) {
    return has(field) ? in_.fixed<uint64_t>() : otherwise;
  }
  MonoTime time() { return MonoTime(Nanos(std::min<uint64_t>(word(PERF_SAMPLE_TIME), kMaxTime.count()))); }
  CpuId cpu() { return CpuId{static_cast<uint32_t>(word(PERF_SAMPLE_CPU))}; }

 private:
  ByteReader& in_;
  uint64_t sample_type_;
};

CpuMode mode_of(const perf_event_header& header) {
  switch (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) {
    case PERF_RECORD_MISC_KERNEL: return CpuMode::kernel;
    case PERF_RECORD_MISC_USER: return CpuMode::user;
    case PERF_RECORD_MISC_GUEST_KERNEL:
    case PERF_RECORD_MISC_GUEST_USER: return CpuMode::guest;
    default: return CpuMode::unknown;
  }
}

std::string_view words(ByteReader& in, uint64_t count) {
  if (count > in.remaining() / kWord) ByteReader::fail("a list runs past the end of its record");
  return in.bytes(count * kWord);
}

void decode_sample(ByteReader& in, const RecordLayout& layout, SampleRecord& sample, PerfRecord& record) {
  OptionalFields fields(in, layout.sample_type);
  sample.event = layout.event;
  sample.ip = fields.word(PERF_SAMPLE_IP);
  if (fields.has(PERF_SAMPLE_TID)) {
    sample.pid = in.fixed<Pid>();
    sample.tid = in.fixed<Pid>();
  }
  record.time = fields.time();
  for (const uint64_t unused : {PERF_SAMPLE_ADDR, PERF_SAMPLE_ID, PERF_SAMPLE_STREAM_ID}) fields.word(unused);
  record.cpu = fields.cpu();
  sample.period = fields.word(PERF_SAMPLE_PERIOD, layout.fixed_period);
  sample.callchain = words(in, fields.word(PERF_SAMPLE_CALLCHAIN));
  sample.register_abi = fields.word(PERF_SAMPLE_REGS_USER);
  if (sample.register_abi != PERF_SAMPLE_REGS_ABI_NONE) {
    sample.register_mask = layout.register_mask;
    sample.registers = words(in, static_cast<uint64_t>(std::popcount(layout.register_mask)));
  }
  if (const uint64_t reserved = fields.word(PERF_SAMPLE_STACK_USER); reserved != 0) {
    const std::string_view copy = in.bytes(reserved);
    sample.stack = copy.substr(0, in.fixed<uint64_t>());
  }
  sample.cgroup = fields.word(PERF_SAMPLE_CGROUP);
}

MmapRecord decode_mmap2(ByteReader& in) {
  MmapRecord mmap;
  mmap.pid = in.fixed<Pid>();
  in.fixed<Pid>();
  mmap.start = in.fixed<uint64_t>();
  mmap.length = in.fixed<uint64_t>();
  mmap.file_offset = in.fixed<uint64_t>();
  // The header's build-id flag is not looked at. We never ask for build ids, and kernels set the flag for
  // every listener once one has asked, while still giving the others these fields.
  mmap.identity.device_major = in.fixed<uint32_t>();
  mmap.identity.device_minor = in.fixed<uint32_t>();
  mmap.identity.inode = in.fixed<uint64_t>();
  mmap.identity.generation = in.fixed<uint64_t>();
  in.bytes(2 * sizeof(uint32_t));
  mmap.path = in.c_string();
  return mmap;
}

KernelSymbolRecord decode_kernel_symbol(ByteReader& in) {
  KernelSymbolRecord symbol;
  symbol.start = in.fixed<uint64_t>();
  symbol.length = in.fixed<uint32_t>();
  in.fixed<uint16_t>();
  symbol.removed = (in.fixed<uint16_t>() & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER) != 0;
  symbol.name = in.c_string();
  return symbol;
}

void decode_side_band(ByteReader in, const perf_event_header& header, PerfRecord& record) {
  switch (header.type) {
    case PERF_RECORD_MMAP2: record.body = decode_mmap2(in); break;
    case PERF_RECORD_KSYMBOL: record.body = decode_kernel_symbol(in); break;
    case PERF_RECORD_COMM:
      record.body = CommRecord{in.fixed<Pid>(), in.fixed<Pid>(),
                               (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0, std::string(in.c_string())};
      break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT: {
      const auto [pid, parent_pid, tid, parent_tid] = in.fixed<std::array<Pid, 4>>();
      if (header.type == PERF_RECORD_FORK) {
        record.body = ForkRecord{pid, tid, parent_pid, parent_tid};
      } else {
        record.body = ExitRecord{pid, tid};
      }
      break;
    }
    case PERF_RECORD_LOST: record.body = LostRecord{in.fixed<std::array<uint64_t, 2>>()[1]}; break;
    case PERF_RECORD_LOST_SAMPLES: record.body = LostRecord{in.fixed<uint64_t>()}; break;
    case PERF_RECORD_THROTTLE: record.body = ThrottleRecord{true}; break;
    case PERF_RECORD_UNTHROTTLE: record.body = ThrottleRecord{false}; break;
    case PERF_RECORD_CGROUP:
      record.body = CgroupRecord{in.fixed<uint64_t>(), std::string(in.c_string())};
      break;
    default: break;
  }
}

}  // namespace

const RecordLayout& RecordDecoder::layout_of(uint64_t kernel_id) const {
  const auto found = layouts_.find(kernel_id);
  if (found == layouts_.end()) ByteReader::fail("a record belongs to no known event");
  return found->second;
}

PerfRecord RecordDecoder::decode(std::string_view bytes) const {
  ByteReader in(bytes);
  const auto header = in.fixed<perf_event_header>();
  PerfRecord record;
  if (header.type == PERF_RECORD_SAMPLE) {
    auto& sample = record.body.emplace<SampleRecord>();
    sample.mode = mode_of(header);
    decode_sample(in, layout_of(in.fixed<uint64_t>()), sample, record);
    return record;
  }

  // Other records end in the identifying fields of a sample, the event's id last.
  if (in.remaining() < kWord) ByteReader::fail("a record is too short");
  const uint64_t sample_type =
      layout_of(ByteReader(bytes.substr(bytes.size() - kWord)).fixed<uint64_t>()).sample_type;
  constexpr uint64_t kTrailingFields = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                                       PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
  const size_t trailing = kWord * static_cast<size_t>(std::popcount(sample_type & kTrailingFields));
  decode_side_band(ByteReader(in.bytes(in.remaining() - trailing)), header, record);
  OptionalFields fields(in, sample_type);
  fields.word(PERF_SAMPLE_TID);
  record.time = fields.time();
  fields.word(PERF_SAMPLE_ID);
  fields.word(PERF_SAMPLE_STREAM_ID);
  record.cpu = fields.cpu();
  return record;
}

}  // namespace corescope
