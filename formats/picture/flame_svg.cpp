#include "formats/picture/flame_svg.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <functional>

#include "formats/picture/embedded.h"
#include "formats/picture/palette.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

constexpr uint32_t kRowHeight = 18;
constexpr uint32_t kHeaderHeight = 62;
constexpr uint32_t kFooterHeight = 34;
/// Browsers slow down past this, so the narrowest frames are left out, and the header says so.
constexpr size_t kMaxSvgFrames = 30'000;

std::string xml_text(const std::string& text) {
  return absl::StrReplaceAll(text, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}});
}

std::string css_colour(Colour colour) {
  return fmt::format("#{:02x}{:02x}{:02x}", colour.red, colour.green, colour.blue);
}

uint64_t narrowest_shown(const FlameTree& tree) {
  if (tree.nodes.size() <= kMaxSvgFrames) return 0;
  std::vector<uint64_t> weights;
  weights.reserve(tree.nodes.size());
  for (const FlameNode& node : tree.nodes) weights.push_back(node.total.weight);
  std::ranges::nth_element(weights, weights.begin() + kMaxSvgFrames, std::greater());
  return std::min(weights[kMaxSvgFrames] + 1, tree.total().weight);
}

struct SvgLook {
  std::function<std::string(size_t node)> describe;
  std::function<Colour(size_t node)> colour;
  std::string summary;
  std::string_view legend;
};

/// Each frame is a viewport of its own, which clips its label at any width without a script.
std::string frame_element(const FlameTree& tree, const SvgLook& look, size_t position, uint32_t deepest) {
  const FlameNode& node = tree.nodes[position];
  const FlameName& name = tree.name_of(position);
  const double width = percent_of(node.total.weight, tree.total().weight);
  return fmt::format(R"(<svg x="{:.5f}%" width="{:.5f}%" y="{}" height="{}"><title>{} ({}){}</title>)"
                     R"(<rect width="100%" height="100%" fill="{}"/><text x="4" y="13">{}</text></svg>)"
                     "\n",
                     percent_of(node.left, tree.total().weight), width, (deepest - node.depth) * kRowHeight,
                     kRowHeight - 1, xml_text(name.text), look.describe(position),
                     name.module.empty() ? "" : " in " + xml_text(name.module),
                     css_colour(look.colour(position)), xml_text(name.text));
}

std::string svg_document(const FlameTree& tree, const SvgLook& look, const std::string& title,
                         std::span<const std::string> notes) {
  const uint64_t narrowest = narrowest_shown(tree);
  std::vector<size_t> shown;
  uint32_t deepest = 0;
  for (size_t position = 0; position < tree.nodes.size(); ++position) {
    if (tree.nodes[position].total.weight < narrowest) continue;
    shown.push_back(position);
    deepest = std::max(deepest, tree.nodes[position].depth);
  }
  std::string frames;
  for (const size_t position : shown) frames += frame_element(tree, look, position, deepest);
  std::string summary = look.summary;
  if (shown.size() < tree.nodes.size())
    summary += fmt::format("; {} not drawn", counted(tree.nodes.size() - shown.size(), "narrow frame"));
  std::string note_elements;
  uint32_t header_height = kHeaderHeight;
  for (const std::string& note : notes) {
    note_elements += fmt::format(R"(<text class="note" x="1%" y="{}">{}</text>)"
                                 "\n",
                                 header_height + 2, xml_text(note));
    header_height += kRowHeight;
  }
  const uint32_t graph_height = (deepest + 1) * kRowHeight;
  return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="100%" height="{height}" style="background:{panel}">
<style>
text {{ font: 12px Roboto, "Helvetica Neue", Arial, sans-serif; fill: {dim}; white-space: pre }}
#heading {{ font-size: 16px; fill: {text} }}
.note {{ fill: {lost} }}
#frames text {{ fill: {dark}; pointer-events: none }}
#frames svg, .button {{ cursor: pointer }}
#frames rect {{ stroke: {panel}; stroke-width: 0.6 }}
#frames svg:hover rect {{ stroke: {text}; stroke-width: 3 }}
#frames .match rect {{ fill: {match} }}
#frames .ancestor {{ opacity: 0.55 }}
.button {{ fill: {accent}; text-anchor: end }}
</style>
<rect width="100%" height="100%" fill="{panel}"/>
<text id="heading" x="1%" y="26">{title}</text>
<text x="1%" y="46">{summary}. {legend} Click a frame to zoom.</text>
{notes}<text id="search" class="button" x="99%" y="26">Search (/)</text>
<text id="reset" class="button" x="99%" y="46" visibility="hidden">Reset zoom (Esc)</text>
<svg id="frames" x="1%" y="{header}" width="98%" height="{graph_height}">
{frames}</svg>
<text id="details" x="1%" y="{footer}"> </text>
<script><![CDATA[
{script}]]></script>
</svg>
)",
                     fmt::arg("height", header_height + graph_height + kFooterHeight),
                     fmt::arg("panel", css_colour(kPanel)), fmt::arg("dim", css_colour(kDimText)),
                     fmt::arg("text", css_colour(kText)), fmt::arg("dark", css_colour(kFlameText)),
                     fmt::arg("match", css_colour(kMatchColour)), fmt::arg("accent", css_colour(kAccent)),
                     fmt::arg("title", xml_text(title)), fmt::arg("summary", summary),
                     fmt::arg("header", header_height), fmt::arg("graph_height", graph_height),
                     fmt::arg("frames", frames), fmt::arg("footer", header_height + graph_height + 21),
                     fmt::arg("notes", note_elements), fmt::arg("lost", css_colour(kLostColour)),
                     fmt::arg("legend", look.legend), fmt::arg("script", flame_svg_script()));
}

}  // namespace

std::string flame_svg(const FlameTree& tree, const std::string& title, std::span<const std::string> notes) {
  const auto describe = [&tree](size_t node) {
    const FlameValue& value = tree.nodes[node].total;
    return fmt::format("{}, {:.2f}%", tree.describe(value), percent_of(value.weight, tree.total().weight));
  };
  return svg_document(tree,
                      {describe, [&tree](size_t node) { return flame_colour(tree.name_of(node)); },
                       tree.describe(tree.total()), "User code is orange, the kernel blue, JIT code green."},
                      title, notes);
}

std::string flame_svg(const FlameDifference& difference, const std::string& title,
                      std::span<const std::string> notes) {
  return svg_document(
      difference.tree,
      {[&](size_t node) { return difference.describe(node); },
       [&](size_t node) { return growth_colour(difference.growth(node)); }, difference.describe(0),
       "Red grew and blue shrank. A frame is as wide as before and after together."},
      title, notes);
}

}  // namespace corescope
