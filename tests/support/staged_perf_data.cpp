#include "tests/support/staged_perf_data.h"

#include <map>

#include "formats/bytes/compression.h"

namespace corescope {
namespace {

template <class... Values>
std::string packed(const Values&... values) {
  ByteWriter out;
  (out.fixed(values), ...);
  return std::string(out.view());
}

std::string words_of(std::initializer_list<uint64_t> words) {
  return {reinterpret_cast<const char*>(words.begin()), words.size() * 8};
}

std::string whole_words(std::string text) { return text.append(8 - (text.size() % 8), '\0'); }

std::string record_of(uint32_t type, const std::string& body, uint16_t misc = 0) {
  return packed(perf_event_header{type, misc, static_cast<uint16_t>(8 + body.size())}) + body;
}

std::string attributes_of(const StagedPerfData& data, uint64_t event) {
  perf_event_attr attr{};
  attr.type = PERF_TYPE_SOFTWARE;
  attr.size = static_cast<uint32_t>(data.attributes_size);
  attr.config = event == 1 ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_PAGE_FAULTS;
  attr.sample_period = 10'000'000;
  attr.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                     PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | data.more_fields;
  attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID;
  attr.sample_id_all = 1;
  std::string bytes = packed(attr);
  bytes.resize(data.attributes_size, '\x55');
  return bytes;
}

std::map<uint64_t, std::string> features_of(const StagedPerfData& data) {
  const auto text = [](const std::string& value) {
    return packed(static_cast<uint32_t>(whole_words(value).size())) + whole_words(value);
  };
  std::map<uint64_t, std::string> features = {
      {3, text("staged")}, {6, text(data.architecture)}, {40, "from a later perf"}};
  if (data.clock_offset != 0ns) features[29] = packed(uint64_t{1}, data.clock_offset + 1s, Nanos(1s));
  return features;
}

}  // namespace

void StagedPerfData::add_record(uint32_t type, std::string body, std::optional<Nanos> time, uint16_t misc) {
  if (time) body += packed(uint64_t{0}, *time) + words_of({0, 1});
  records += record_of(type, body, misc);
}

void StagedPerfData::add_sample(Nanos time, uint32_t cpu, int32_t pid, const std::vector<uint64_t>& chain,
                                uint64_t event) {
  std::string body =
      packed(event, chain.at(1), pid, pid, time, uint64_t{cpu}, uint64_t{event == 1 ? 10'000'000U : 3U});
  if ((more_fields & PERF_SAMPLE_READ) != 0) body += words_of({2, 70, 1, 80, 2});
  if ((more_fields & PERF_SAMPLE_CALLCHAIN) != 0) {
    body += packed(chain.size());
    for (const uint64_t word : chain) body += packed(word);
  }
  if ((more_fields & PERF_SAMPLE_RAW) != 0) body += packed(uint32_t{12}) + "twelve bytes";
  if ((more_fields & PERF_SAMPLE_BRANCH_STACK) != 0) body += words_of({1, 0x10, 0x20, 0});
  add_record(PERF_RECORD_SAMPLE, body, {},
             chain.front() == PERF_CONTEXT_USER ? PERF_RECORD_MISC_USER : PERF_RECORD_MISC_KERNEL);
}

void StagedPerfData::add_comm(Nanos time, int32_t pid, const std::string& comm) {
  add_record(PERF_RECORD_COMM, packed(pid, pid) + whole_words(comm), time);
}

void StagedPerfData::add_mapping(Nanos time, int32_t pid, uint64_t start, uint64_t offset,
                                 const std::string& path) {
  add_record(PERF_RECORD_MMAP, packed(pid, pid) + words_of({start, 0x1000, offset}) + whole_words(path),
             time);
}

void StagedPerfData::add_lost(Nanos time, uint64_t count) {
  add_record(PERF_RECORD_LOST, words_of({1, count}), time);
}

void StagedPerfData::compress(uint32_t type) {
  constexpr size_t kPieceBytes = 100;
  Compressor compressor(1, 17);
  const std::string plain = std::exchange(records, {});
  for (size_t offset = 0; offset < plain.size(); offset += kPieceBytes) {
    std::string piece;
    compressor.append_piece(plain.substr(offset, kPieceBytes), piece);
    add_record(type, type == 81 ? piece : packed(piece.size()) + whole_words(piece));
  }
}

std::string StagedPerfData::file_mode() const {
  constexpr uint64_t kHeaderBytes = 104;
  const std::string events = attributes_of(*this, 1) + words_of({kHeaderBytes, 8}) + attributes_of(*this, 2) +
                             words_of({kHeaderBytes + 8, 8});
  const uint64_t data_offset = kHeaderBytes + 16 + events.size();
  const auto features = features_of(*this);
  uint64_t present = 0;
  std::string places;
  std::string contents;
  for (const auto& [number, bytes] : features) {
    present |= uint64_t{1} << number;
    places +=
        words_of({data_offset + records.size() + (16 * features.size()) + contents.size(), bytes.size()});
    contents += bytes;
  }
  return "PERFILE2" +
         words_of({kHeaderBytes, attributes_size + 16, kHeaderBytes + 16, events.size(), data_offset,
                   records.size(), 0, 0, present, 0, 0, 0, 1, 2}) +
         events + records + places + contents;
}

std::string StagedPerfData::pipe_mode() const {
  std::string bytes = "PERFILE2" + words_of({16});
  for (const uint64_t event : {1U, 2U})
    bytes += record_of(64, attributes_of(*this, event) + words_of({event}));
  for (const auto& [number, content] : features_of(*this))
    bytes += record_of(80, words_of({number}) + content);
  // Tracing data, whose payload lies behind its record.
  return bytes + record_of(66, words_of({16})) + std::string(16, '\xff') + records;
}

}  // namespace corescope
