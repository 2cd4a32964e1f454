#include "formats/picture/flame_svg.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "formats/picture/embedded.h"
#include "formats/picture/markup.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

constexpr uint32_t kRowHeight = 18;
constexpr uint32_t kHeaderHeight = 62;
constexpr uint32_t kFooterHeight = 34;
/// Browsers slow down past this, so the narrowest frames are left out, and the header says so.
constexpr size_t kMaxSvgFrames = 30'000;
/// A picture that opens zoomed keeps so many for the rest of the graph, which resetting the zoom shows.
constexpr size_t kFramesBesideZoom = 5'000;

/// Without a script nothing can fit the labels to the viewer, so the picture is this wide and is scaled.
constexpr double kFixedWidth = 1200;
constexpr double kGraphShareOfWidth = 0.98;
/// The usual monospaced fonts advance by at most 0.61 of their size, which is 11 px here.
constexpr double kLetterWidth = 6.7;
constexpr double kLabelPadding = 3;

/// A picture opens at its top, so it ends a little above the last row that has this share of its width...
constexpr double kBulkShare = 0.25;
constexpr uint32_t kHeadroomRows = 12;
/// ...but so many rows fit a laptop's screen in any case.
constexpr uint32_t kFewestRows = 26;

struct SvgLook {
  std::function<std::string(size_t node)> describe;
  std::function<Colour(size_t node)> colour;
  std::string summary;
  std::string_view legend;
};

/// Which frames a picture has, and how it opens.
struct SvgLayout {
  uint32_t zoom = 0;
  std::vector<uint32_t> nodes;  ///< In pre-order.
  uint32_t rows = 0;
  uint32_t rows_cut = 0;  ///< Those of thin stacks, above the top.
};

bool is_at_or_below(const FlameTree& tree, uint32_t node, uint32_t ancestor) {
  return ancestor <= node && node < tree.nodes[ancestor].subtree_end;
}

/// The least weight that at most `count` of these have.
uint64_t narrowest_among(std::vector<uint64_t> weights, size_t count) {
  if (weights.size() <= count) return 0;
  std::ranges::nth_element(weights, weights.begin() + static_cast<ptrdiff_t>(count), std::greater());
  return weights[count] + 1;
}

std::vector<uint32_t> widest_nodes(const FlameTree& tree, uint32_t zoom) {
  std::vector<uint64_t> inside;
  std::vector<uint64_t> beside;
  for (uint32_t node = 0; node < tree.nodes.size(); ++node)
    (is_at_or_below(tree, node, zoom) ? inside : beside).push_back(tree.nodes[node].total.weight);
  const size_t for_inside =
      std::min(inside.size(), kMaxSvgFrames - std::min(beside.size(), kFramesBesideZoom));
  const uint64_t least_inside =
      std::min(narrowest_among(std::move(inside), for_inside), tree.nodes[zoom].total.weight);
  const uint64_t least_beside = narrowest_among(std::move(beside), kMaxSvgFrames - for_inside);
  std::vector<uint32_t> nodes;
  for (uint32_t node = 0; node < tree.nodes.size(); ++node) {
    if (is_at_or_below(tree, zoom, node) ||
        tree.nodes[node].total.weight >= (is_at_or_below(tree, node, zoom) ? least_inside : least_beside))
      nodes.push_back(node);
  }
  return nodes;
}

SvgLayout lay_out_svg(const FlameTree& tree, uint32_t zoom) {
  SvgLayout layout{zoom, widest_nodes(tree, zoom)};
  std::vector<double> covered;
  for (const uint32_t position : layout.nodes) {
    if (!is_at_or_below(tree, position, zoom)) continue;
    const FlameNode& node = tree.nodes[position];
    covered.resize(std::max<size_t>(covered.size(), node.depth + 1));
    covered[node.depth] += static_cast<double>(node.total.weight);
  }
  const auto all_rows = static_cast<uint32_t>(covered.size());
  uint32_t bulk_rows = all_rows;
  while (covered[bulk_rows - 1] < kBulkShare * static_cast<double>(tree.nodes[zoom].total.weight))
    --bulk_rows;
  layout.rows = std::min(all_rows, std::max(kFewestRows, bulk_rows + kHeadroomRows));
  layout.rows_cut = all_rows - layout.rows;
  return layout;
}

/// Cut between letters, with an ellipsis. A letter beyond ASCII may take the room of two.
std::string label_within(const std::string& name, double pixels) {
  constexpr size_t kFewestLetters = 2;
  const double room = (pixels - (2 * kLabelPadding)) / kLetterWidth;
  double used = 0;
  size_t cut = 0;
  for (size_t place = 0; place < name.size() && used <= room; ++place) {
    const auto byte = static_cast<uint8_t>(name[place]);
    if ((byte & 0xc0) == 0x80) continue;
    if (used + 1 <= room) cut = place;
    used += byte < 0x80 ? 1 : 2;
  }
  if (used <= room) return name;
  return cut < kFewestLetters ? " " : name.substr(0, cut) + "…";
}

/// Each frame is a viewport of its own, so its label stays inside it whatever font the viewer has.
std::string frame_element(const FlameTree& tree, const SvgLook& look, const SvgLayout& layout,
                          uint32_t position) {
  const FlameNode& node = tree.nodes[position];
  const FlameNode& focus = tree.nodes[layout.zoom];
  const FlameName& name = tree.name_of(position);
  std::string placement = R"(display="none")";
  double width = 0;
  if (const bool is_inside = is_at_or_below(tree, position, layout.zoom);
      is_inside || is_at_or_below(tree, layout.zoom, position)) {
    width = is_inside ? percent_of(node.total.weight, focus.total.weight) : 100;
    placement = fmt::format(R"(x="{:.5f}%" width="{:.5f}%" y="{}"{})",
                            is_inside ? percent_of(node.left - focus.left, focus.total.weight) : 0, width,
                            (int64_t{layout.rows} - 1 - node.depth) * kRowHeight,
                            is_inside ? "" : R"( class="ancestor")");
  }
  const auto share = [&tree](uint64_t weight) { return percent_of(weight, tree.total().weight) / 100; };
  return fmt::format(
      R"(<svg {0} height="{1}" data-place="{2} {3:.10g} {4:.8g}" data-name="{5}"><title>{5} ({6}){7}</title>)"
      R"(<rect width="100%" height="100%" fill="{8}"/><text x="{9}" y="12">{10}</text></svg>)"
      "\n",
      placement, kRowHeight - 1, node.depth, share(node.left), share(node.total.weight), xml_text(name.text),
      look.describe(position), name.module.empty() ? "" : " in " + xml_text(name.module),
      css_colour(look.colour(position)), kLabelPadding,
      xml_text(label_within(name.text, width / 100 * kGraphShareOfWidth * kFixedWidth)));
}

std::string layout_for_script(const FlameTree& tree, const SvgLayout& layout) {
  return fmt::format(
      R"({{"row":{},"pad":{},"footer":{},"fewestRows":{},"headroom":{},"bulk":{},"opensOn":{},"isPartial":{}}})",
      kRowHeight, kLabelPadding, kFooterHeight, kFewestRows, kHeadroomRows, kBulkShare,
      std::ranges::lower_bound(layout.nodes, layout.zoom) - layout.nodes.begin(),
      layout.nodes.size() < tree.nodes.size());
}

std::string svg_document(const FlameTree& tree, const SvgLook& look, const std::string& title,
                         std::span<const std::string> notes, uint32_t zoom) {
  const SvgLayout layout = lay_out_svg(tree, zoom < tree.nodes.size() ? zoom : 0);
  std::string frames;
  for (const uint32_t position : layout.nodes) frames += frame_element(tree, look, layout, position);
  std::string summary = look.summary;
  if (layout.nodes.size() < tree.nodes.size())
    summary +=
        fmt::format("; {} not drawn", counted(tree.nodes.size() - layout.nodes.size(), "narrow frame"));
  std::string note_elements;
  uint32_t header_height = kHeaderHeight;
  for (const std::string& note : notes) {
    note_elements += fmt::format(R"(<text class="note" x="1%" y="{}">{}</text>)"
                                 "\n",
                                 header_height + 2, xml_text(note));
    header_height += kRowHeight;
  }
  const uint32_t rows_line = header_height + 2;
  header_height += kRowHeight / 2;
  const uint32_t graph_height = layout.rows * kRowHeight;
  return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="100%" height="{height}" viewBox="0 0 {width} {height}"
 preserveAspectRatio="xMidYMin" style="background:{panel}">
<style>
text {{ font-size: 12px; font-family: Roboto, "Helvetica Neue", Arial, sans-serif; fill: {dim}; white-space: pre }}
#heading {{ font-size: 16px; fill: {text} }}
.note {{ fill: {lost} }}
#frames text {{ font-size: 11px; font-family: "DejaVu Sans Mono", Menlo, Consolas, monospace; fill: {dark}; pointer-events: none }}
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
<text id="rows" class="button" x="99%" y="{rows_line}" visibility="{rows_visibility}">Thin stacks go on for {rows_cut} more rows</text>
<svg id="frames" x="1%" y="{header}" width="98%" height="{graph_height}" data-layout="{layout}">
{frames}</svg>
<svg id="footer" y="{footer}"><text id="details" x="1%" y="21"> </text></svg>
<script><![CDATA[
{search_script}{label_script}{script}]]></script>
</svg>
)",
                     fmt::arg("height", header_height + graph_height + kFooterHeight),
                     fmt::arg("width", kFixedWidth), fmt::arg("panel", css_colour(kPanel)),
                     fmt::arg("dim", css_colour(kDimText)), fmt::arg("text", css_colour(kText)),
                     fmt::arg("dark", css_colour(kFlameText)), fmt::arg("match", css_colour(kMatchColour)),
                     fmt::arg("accent", css_colour(kAccent)), fmt::arg("title", xml_text(title)),
                     fmt::arg("summary", summary), fmt::arg("header", header_height),
                     fmt::arg("graph_height", graph_height), fmt::arg("frames", frames),
                     fmt::arg("footer", header_height + graph_height), fmt::arg("notes", note_elements),
                     fmt::arg("lost", css_colour(kLostColour)), fmt::arg("rows_line", rows_line),
                     fmt::arg("rows_cut", layout.rows_cut),
                     fmt::arg("rows_visibility", layout.rows_cut == 0 ? "hidden" : "visible"),
                     fmt::arg("layout", xml_text(layout_for_script(tree, layout))),
                     fmt::arg("legend", look.legend), fmt::arg("search_script", name_search_script()),
                     fmt::arg("label_script", fitted_label_script()), fmt::arg("script", flame_svg_script()));
}

}  // namespace

std::string flame_svg(const FlameTree& tree, const std::string& title, std::span<const std::string> notes,
                      uint32_t zoom) {
  const auto describe = [&tree](size_t node) {
    const FlameValue& value = tree.nodes[node].total;
    return fmt::format("{}, {:.2f}%", tree.describe(value), percent_of(value.weight, tree.total().weight));
  };
  return svg_document(tree,
                      {describe, [&tree](size_t node) { return flame_colour(tree.name_of(node)); },
                       tree.describe(tree.total()), "User code is orange, the kernel blue, JIT code green."},
                      title, notes, zoom);
}

std::string flame_svg(const FlameDifference& difference, const std::string& title,
                      std::span<const std::string> notes, uint32_t zoom) {
  return svg_document(
      difference.tree,
      {[&](size_t node) { return difference.describe(node); },
       [&](size_t node) { return growth_colour(difference.growth(node)); }, difference.describe(0),
       "Red grew and blue shrank. A frame is as wide as before and after together."},
      title, notes, zoom);
}

}  // namespace corescope
