#include "fleet/digests/digest_file.h"

#include <fcntl.h>

#include "formats/bytes/compression.h"
#include "formats/bytes/file.h"
#include "formats/bytes/hashing.h"
#include "formats/model/stack_key.h"
#include "formats/segment/fields.h"
#include "formats/segment/segment_name.h"
#include "formats/text/printable.h"

namespace corescope {
namespace {

/// "CSDIGST1". Its last byte is the version.
constexpr uint64_t kDigestMagic = 0x3154'5347'4944'5343;
constexpr size_t kLargestDigestPart = size_t{256} << 20;

/// Stacks are in order, and each has only the frames in which it differs from the one before. Keys are left
/// out, since they do not compress and follow from the names.
std::string encode_names(const StackNames& names) {
  std::vector<const std::vector<uint64_t>*> stacks;
  stacks.reserve(names.stacks.size());
  for (const auto& [key, frames] : names.stacks) stacks.push_back(&frames);
  std::ranges::sort(stacks, [](const auto* one, const auto* other) { return *one < *other; });
  absl::flat_hash_map<uint64_t, size_t> numbers;
  ByteWriter texts, paths;
  std::span<const uint64_t> last;
  for (const std::vector<uint64_t>* frames : stacks) {
    const auto shared = static_cast<size_t>(std::ranges::mismatch(last, *frames).in1 - last.begin());
    last = *frames;
    paths.varint(shared);
    paths.varint(last.size() - shared);
    for (const uint64_t key : last.subspan(shared)) {
      const auto [number, is_new] = numbers.try_emplace(key, numbers.size() + 1);
      paths.varint(is_new ? 0 : number->second);
      if (!is_new) continue;
      const FlameName& name = names.name(key);
      write_id(texts, name.role);
      texts.string(name.text);
      texts.string(name.module);
    }
  }
  ByteWriter both;
  both.string(texts.view());
  both.bytes(paths.view());
  return both.take();
}

template <class Value>
std::string bytes_of(const Value& value) {
  ByteWriter out;
  write_value(out, value);
  return out.take();
}

}  // namespace

std::string encode_digest(const Digest& digest, uint64_t horizon) {
  const std::array parts{bytes_of<HeatedSegment>(digest), bytes_of(digest.spikes),
                         bytes_of(digest.actors),         bytes_of(digest.running),
                         bytes_of(digest.waiting),        encode_names(digest.names)};
  DigestReader::Front front{kDigestMagic, horizon};
  Compressor compressor(3, 20);
  std::string body;
  for (size_t part = 0; part < parts.size(); ++part) {
    const std::string frame = compressor.frame(parts[part]);
    body += frame;
    front.ends[part] = sizeof front + body.size();
    front.checksums[part] = stable_hash(frame);
  }
  ByteWriter out;
  out.fixed(front);
  out.bytes(body);
  return out.take();
}

DigestReader::DigestReader(Source source)
    : source_(std::move(source)), front_(ByteReader(source_(0, sizeof(Front))).fixed<Front>()) {
  if (front_.magic != kDigestMagic) ByteReader::fail("it is no digest of this version");
}

DigestReader DigestReader::beside(const std::string& segment_path) {
  const auto file =
      std::make_shared<File>(File::open(segment_path + std::string(kDigestExtension), O_RDONLY | O_NONBLOCK));
  return DigestReader([file](uint64_t offset, size_t count) { return file->read_at(offset, count); });
}

DigestReader DigestReader::of_bytes(std::string_view bytes) {
  return DigestReader([bytes](uint64_t offset, size_t count) {
    return std::string(bytes.substr(std::min(offset, bytes.size()), count));
  });
}

std::string DigestReader::part(Part which) const {
  const size_t place = index_of(which);
  const uint64_t start = place == 0 ? sizeof(Front) : front_.ends[place - 1];
  if (front_.ends[place] - start > kLargestDigestPart) ByteReader::fail("a part is too large");
  const std::string frame = source_(start, front_.ends[place] - start);
  if (stable_hash(frame) != front_.checksums[place]) ByteReader::fail("a part fails its checksum");
  thread_local Decompressor decompressor;
  return decompressor.frame(frame, kLargestDigestPart);
}

Rollup DigestReader::rollup(ThreadState state) const {
  auto rollup = read_whole<Rollup>(part(state == ThreadState::running ? Part::running : Part::waiting));
  for (const size_t size : {rollup.actor.size(), rollup.samples.size(), rollup.nanoseconds.size()}) {
    if (size != rollup.stack.size()) ByteReader::fail("the columns of a rollup differ in length");
  }
  return rollup;
}

StackNames DigestReader::names(const KeySet* wanted) const {
  struct Name {
    FrameRole role;
    std::string_view text, module;
  };
  const std::string bytes = part(Part::names);
  ByteReader paths(bytes);
  ByteReader texts(paths.string());
  std::vector<Name> known;
  std::vector<uint64_t> keys, frames;
  std::vector<size_t> numbers;
  StackNames result;
  while (!paths.at_end()) {
    numbers.resize(paths.varint_below(numbers.size() + 1));
    frames.resize(numbers.size());
    for (size_t left = paths.varint(); left > 0; --left) {
      const size_t number = paths.varint_below(known.size() + 1);
      if (number == 0) {
        known.push_back({read_id<FrameRole>(texts, kFrameRoles), texts.string(), texts.string()});
        keys.push_back(name_key(known.back().text, known.back().role));
      }
      frames.push_back(keys[numbers.emplace_back((number == 0 ? known.size() : number) - 1)]);
    }
    const uint64_t key = stack_key(frames);
    if (wanted != nullptr && !wanted->contains(key)) continue;
    result.stacks[key] = frames;
    for (const size_t number : numbers) {
      if (const Name& name = known[number]; !result.names.contains(keys[number]))
        result.names[keys[number]] = {printable(name.text), printable(name.module), name.role};
    }
  }
  return result;
}

Digest DigestReader::whole() const {
  return {segment(),     spikes(), actors(), rollup(ThreadState::running), rollup(ThreadState::waiting),
          names(nullptr)};
}

}  // namespace corescope
