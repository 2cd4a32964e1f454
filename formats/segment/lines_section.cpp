#include "formats/segment/lines_section.h"

#include "formats/bytes/compression.h"
#include "formats/segment/fields.h"
#include "formats/segment/framing.h"
#include "formats/segment/header_section.h"

namespace corescope {

std::string encode_lines(const SourceLines& lines) {
  ByteWriter out;
  out.varint(lines.files.size() - 1);
  for (const std::string& file : std::span(lines.files).subspan(1)) out.string(file);
  out.varint(lines.frames.size());
  size_t previous = 0;
  for (const auto& [frame, steps] : lines.frames) {
    out.varint(index_of(frame) - std::exchange(previous, index_of(frame)));
    out.varint(steps.size());
    for (const InlineStep& step : steps) {
      out.string(step.function);
      out.varint(step.place.file);
      out.varint(step.place.line);
    }
  }
  return out.take();
}

SourceLines decode_lines(std::string_view bytes) {
  ByteReader in(bytes);
  SourceLines lines;
  for (size_t left = in.count(); left > 0; --left) lines.files.emplace_back(in.string());
  uint64_t frame = 0;
  for (size_t left = in.count(); left > 0; --left) {
    frame += in.varint_below(UINT32_MAX - frame);
    std::vector<InlineStep>& steps = lines.frames[id_at<FrameId>(frame)];
    steps.resize(in.varint_below(kMaxInlineSteps + 1));
    if (steps.empty()) ByteReader::fail("a frame has no line");
    for (InlineStep& step : steps) {
      step = {
          std::string(in.string()),
          {static_cast<uint32_t>(in.varint_below(lines.files.size())), static_cast<uint32_t>(in.varint())}};
    }
  }
  return lines;
}

std::string encode_lines_file(const SourceLines& lines, const SegmentHeader& header) {
  Compressor compressor(/*level=*/9, /*window_log=*/23);
  const std::array sections{Section{SectionType::lines_of, compressor.frame(encode_header(header))},
                            Section{SectionType::lines, compressor.frame(encode_lines(lines))}};
  return encode_preamble() + encode_block({}, sections);
}

}  // namespace corescope
