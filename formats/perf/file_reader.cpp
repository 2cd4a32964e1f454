#include "formats/perf/file_reader.h"

#include <linux/perf_event.h>
#include <unistd.h>

#include "formats/bytes/byte_reader.h"

namespace corescope {
namespace {

constexpr size_t kPipeHeaderBytes = 16;
/// For a section of the header, and for what one compressed record expands to: perf packs one ring at a time.
constexpr size_t kMaxPartBytes = size_t{256} << 20;

// The types of perf's own records.
constexpr uint32_t kAttributes = 64;
constexpr uint32_t kTracingData = 66;
constexpr uint32_t kBuildId = 67;
constexpr uint32_t kFinishedRound = 68;
constexpr uint32_t kAuxTrace = 71;
constexpr uint32_t kEventUpdate = 78;
constexpr uint32_t kFeature = 80;
constexpr uint32_t kCompressed = 81;
constexpr uint32_t kCompressedWithSize = 83;
/// Far above any that perf or the kernel has.
constexpr uint32_t kImpossibleType = 1024;

struct FilePart {
  uint64_t offset;
  uint64_t size;
};

struct FileHeader {
  uint64_t magic;
  uint64_t size;
  uint64_t event_bytes;
  FilePart events;
  FilePart data;
  FilePart unused;
  std::array<char, 32> features;
};

std::string read_part(const File& file, FilePart part) {
  if (part.size > kMaxPartBytes)
    throw MalformedData("a part of its header is larger than the limit of {} MiB", kMaxPartBytes >> 20);
  if (part.offset > file.size() || part.size > file.size() - part.offset)
    ByteReader::fail("it ends inside its header");
  return file.read_at(part.offset, part.size);
}

perf_event_header checked_header(std::string_view bytes) {
  const auto header = ByteReader(bytes).fixed<perf_event_header>();
  if (header.size < sizeof header || header.type >= kImpossibleType)
    ByteReader::fail("what follows is no record");
  return header;
}

}  // namespace

PerfFileReader::PerfFileReader(InputStream input, const ReadProgress& progress, WarningSink warn)
    : input_(std::move(input)), warn_(std::move(warn)) {
  try {
    if (ByteReader(input_.peek(kPipeHeaderBytes)).fixed<std::array<uint64_t, 2>>()[1] == kPipeHeaderBytes) {
      to_skip_ = kPipeHeaderBytes;
    } else {
      open_file_mode(progress);
    }
  } catch (const MalformedData& error) {
    throw MalformedData("it is perf.data that cannot be read: {}; copy it again", error.what());
  }
  if (description_.is_folder)
    throw MalformedData("it is from `perf record --threads`; give what `perf script` prints of it");
}

void PerfFileReader::open_file_mode(const ReadProgress& progress) {
  File file = input_.into_file();
  if (!input_.damage().empty()) warn_(input_.damage());
  const auto header = ByteReader(read_part(file, {0, sizeof(FileHeader)})).fixed<FileHeader>();
  if (header.event_bytes <= sizeof(FilePart) || header.data.offset > file.size())
    ByteReader::fail("it ends inside its header");
  const std::string events = read_part(file, header.events);
  uint64_t id_bytes = 0;
  for (ByteReader in(events); !in.at_end();) {
    const std::string_view attributes = in.bytes(header.event_bytes - sizeof(FilePart));
    const std::string ids = read_part(file, in.fixed<FilePart>());
    id_bytes += ids.size();
    if (id_bytes > file.size()) ByteReader::fail("its events overlap");
    description_.add_event(attributes, ids);
  }

  if (header.data.size == 0) {
    warn_("perf was killed before it finished this file; its build ids and its clock are missing");
  } else {
    data_left_ = header.data.size;
    read_features(file, {header.features.data(), header.features.size()},
                  header.data.offset + header.data.size);
  }
  ::lseek(file.descriptor(), static_cast<off_t>(header.data.offset), SEEK_SET);
  input_ = InputStream(std::move(file), progress);
}

void PerfFileReader::read_features(const File& file, std::string_view present, uint64_t offset) {
  bool damaged = false;
  uint64_t end = offset;
  for (size_t number = 0; number < 8 * present.size(); ++number) {
    if ((present[number / 8] >> number % 8 & 1) == 0) continue;
    try {
      const auto part = ByteReader(read_part(file, {offset, sizeof(FilePart)})).fixed<FilePart>();
      description_.add_feature(number, read_part(file, part));
      end = std::max(end, part.offset + part.size);
    } catch (const MalformedData&) {
      damaged = true;
    }
    offset += sizeof(FilePart);
  }
  if (file.read_at(end, 4096).find("PERFILE2") != std::string::npos)
    warn_("another perf.data is joined to its end, and is not read; give the files one by one");
  if (damaged) warn_("its end is cut or damaged; its build ids and its clock may be missing");
}

std::optional<std::string_view> PerfFileReader::next_unpacked() {
  const std::string_view rest = std::string_view(unpacked_).substr(unpacked_used_);
  if (rest.size() < sizeof(perf_event_header)) return std::nullopt;
  const size_t size = checked_header(rest).size;
  if (size > rest.size()) return std::nullopt;
  unpacked_used_ += size;
  return rest.substr(0, size);
}

std::optional<std::string_view> PerfFileReader::next_stored() {
  if (data_left_) *data_left_ -= std::min(*data_left_, to_skip_);
  const bool skipped = input_.skip(std::exchange(to_skip_, 0));
  std::string_view bytes = input_.peek(sizeof(perf_event_header));
  if (skipped && (data_left_ ? *data_left_ == 0 : bytes.empty())) {
    if (unpacked_used_ != unpacked_.size()) ByteReader::fail("it ends inside a compressed record");
    if (!input_.damage().empty()) ByteReader::fail(input_.damage().c_str());
    return std::nullopt;
  }
  if (bytes.size() >= sizeof(perf_event_header)) {
    to_skip_ = checked_header(bytes).size;
    bytes = input_.peek(to_skip_);
  }
  if (to_skip_ == 0 || bytes.size() < to_skip_) ByteReader::fail("it is cut short");
  return bytes.substr(0, to_skip_);
}

void PerfFileReader::apply(uint32_t type, std::string_view record) {
  ByteReader in(record.substr(sizeof(perf_event_header)));
  switch (type) {
    case kAttributes: {
      const std::string_view attributes = in.bytes(ByteReader(in.rest()).fixed<std::array<uint32_t, 2>>()[1]);
      description_.add_event(attributes, in.rest());
      break;
    }
    case kFeature: {
      const auto number = in.fixed<uint64_t>();
      description_.add_feature(number, in.rest());
      break;
    }
    case kTracingData: to_skip_ += in.fixed<uint32_t>(); break;
    case kAuxTrace: to_skip_ += std::min<uint64_t>(in.fixed<uint64_t>(), INT64_MAX); break;
    case kBuildId: description_.add_build_ids(record); break;
    case kEventUpdate: description_.update_event(record); break;
    case kCompressed:
    case kCompressedWithSize: {
      const std::string piece = decompressor_.next_piece(
          type == kCompressed ? in.rest() : in.bytes(in.fixed<uint64_t>()), kMaxPartBytes);
      unpacked_.erase(0, std::exchange(unpacked_used_, 0)).append(piece);
      break;
    }
    default: break;
  }
}

std::optional<std::string_view> PerfFileReader::next() {
  try {
    for (;;) {
      auto record = next_unpacked();
      if (!record) record = next_stored();
      if (!record) return std::nullopt;
      const uint32_t type = checked_header(*record).type;
      if (type < kAttributes) return record;
      if (type == kFinishedRound) return std::string_view();
      apply(type, *record);
    }
  } catch (const MalformedData& error) {
    warn_(fmt::format("{}; the records before that are kept", error.what()));
    return std::nullopt;
  }
}

}  // namespace corescope
