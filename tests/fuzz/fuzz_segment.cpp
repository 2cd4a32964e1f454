// Any bytes as a segment file, through the reader and every query.

#include "analysis/explain/findings.h"
#include "analysis/export/export.h"
#include "analysis/replay/replay.h"
#include "analysis/sources/opening.h"
#include "analysis/tables/topics.h"
#include "analysis/timeline/timeline.h"
#include "analysis/views/heatmap.h"
#include "analysis/views/overview.h"
#include "analysis/views/profile.h"
#include "analysis/waits/wait_list.h"
#include "analysis/waits/wait_walk.h"
#include "formats/bytes/compression.h"
#include "formats/segment/framing.h"
#include "formats/text/folded.h"
#include "tests/support/scratch.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace corescope {
namespace {

std::string file_with(std::string_view bytes) {
  static const Scratch scratch;
  return scratch.write("input.cseg", bytes);
}

void mutate(std::string& bytes, size_t room) {
  const size_t size = bytes.size();
  bytes.resize(std::max(size, room));
  bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()), size, bytes.size()));
}

/// Changes what one section holds beneath its compression, and makes the checksums right again.
std::string with_section_mutated(const File& file, unsigned seed) {
  constexpr size_t kLimit = 1 << 20;
  Decompressor pieces;
  Compressor piece_writer(1, 17);
  std::string out = encode_preamble();
  unsigned countdown = seed % 24;
  for (auto block = read_directory(file, kPreambleBytes); block;
       block = read_directory(file, block->end_offset)) {
    std::vector<Section> sections;
    for (const SectionEntry& entry : block->sections) {
      const std::string stored = read_section(file, entry);
      const bool is_piece = entry.is(SectionType::dictionary) && !stored.empty();
      if (entry.is(SectionType::counters)) {
        sections.push_back({SectionType::counters, stored});
        if (countdown-- == 0) mutate(sections.back().bytes, stored.size() + 64);
        continue;
      }
      std::string plain =
          is_piece ? pieces.next_piece(stored.substr(1), kLimit) : Decompressor().frame(stored, kLimit);
      if (countdown-- == 0) mutate(plain, plain.size() + 64);
      Section& section = sections.emplace_back(Section{id_at<SectionType>(entry.type), stored.substr(0, 1)});
      if (is_piece) {
        piece_writer.append_piece(plain, section.bytes);
      } else {
        section.bytes = Compressor(1, 17).frame(plain);
      }
    }
    const size_t offset = out.size();
    out += encode_block(block->span, sections);
    if (!sections.empty() && sections.front().type == SectionType::index) out += encode_trailer(offset);
  }
  return out;
}

void ask_for_timeline(const Inquiry& inquiry, const Query& query) {
  TimelineRequest request{.query = query,
                          .waits = std::make_shared<TimelineWaits>(read_timeline_waits(inquiry, query, 0ns))};
  CellCache cache;
  for (const NamedThread& thread : build_timeline(inquiry, request, cache).threads) {
    if (request.tracks.size() < 4) request.tracks.push_back({{track_of(thread)}, true});
  }
  build_timeline(inquiry, request, cache);
  request.owners = TrackOwners::cpus;
  request.tracks = {{{track_of(CpuId{0})}, true}};
  build_timeline(inquiry, request, cache);
}

/// Each input is asked the cheap questions, and one of the costly ones.
void ask_everything(const std::string& path, size_t turn) {
  const Recording recording = open_recording({path});
  const Inquiry inquiry(recording);
  build_overview(inquiry);
  Query query{recording.span(), recording.events().empty() ? "" : recording.events().front().name};
  for (const Topic& topic : all_topics()) hottest_rows(inquiry, query, topic, kMaxTime, 1);
  write_folded(build_profile(inquiry, query).stacks, &FlameValue::samples, [](std::string_view /*line*/) {});
  build_heat_grid(inquiry, query, query.span, step_for(recording, query, query.span, 8), HeatRows::each_cpu);
  Query filtered = query;
  filtered.match = "a";
  filtered.comms = {"burst"};
  build_heat_grid(inquiry, filtered, query.span, step_for(recording, query, query.span, 100),
                  HeatRows::combined_only);
  constexpr size_t kTurns = 16;
  if (turn % kTurns == 0) explain(inquiry, query);
  if (turn % kTurns == 1) build_replay(inquiry, query);
  if (turn % kTurns == 4) ask_for_timeline(inquiry, query);
  if (turn % 4 == 3 && has_waits(recording, query.span)) {
    Query waiting = query;
    waiting.state = ThreadState::waiting;
    waiting.shows_wakers = true;
    list_waits(inquiry, waiting, {});
    build_profile(inquiry, waiting);
    build_heat_grid(inquiry, waiting, query.span, step_for(recording, query, query.span, 8),
                    HeatRows::each_cpu);
  }
  if (turn % kTurns == 2) {
    OutputFile out("/dev/null");
    extract_segment(inquiry, query, WalkedEvents::all, out, [](double /*share*/) {});
  }
}

}  // namespace
}  // namespace corescope

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  using namespace corescope;
  if (seed % 5 == 0) return LLVMFuzzerMutate(data, size, max_size);
  try {
    const File file = File::open_regular(file_with({reinterpret_cast<const char*>(data), size}));
    return with_section_mutated(file, seed / 5).copy(reinterpret_cast<char*>(data), max_size);
  } catch (const MalformedData&) {
    return LLVMFuzzerMutate(data, size, max_size);
  }
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    corescope::ask_everything(corescope::file_with({reinterpret_cast<const char*>(data), size}), size);
  } catch (const corescope::Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer.
  }
  return 0;
}
