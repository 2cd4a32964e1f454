#include "cli/output/difference_report.h"

#include <fmt/ranges.h>

#include "formats/text/folded.h"
#include "formats/text/printable.h"

namespace corescope {

std::string difference_text(const DiffAnswer& answer) {
  const Difference& difference = answer.difference;
  constexpr std::array<std::string_view, 3> kUnits = {"CPU time in ms a second, so that a full core is 1,000",
                                                      "Events a second", "Percent of each side"};
  const std::string_view unit = answer.query.wants_waits()
                                    ? "Time in ms a second, so that one thread all the time is 1,000"
                                    : kUnits[index_of(difference.flame.unit)];
  std::string text =
      fmt::format("Before: {}\nAfter:  {}\n{}{}: {}\n", answer.title_before, answer.title, unit,
                  answer.is_for_each_host ? ", on the average host" : "", difference.flame.describe(0));
  if (difference.flame.tree.nodes.size() == 1) return text;
  if (std::ranges::none_of(difference.functions,
                           [](const NamedChange& one) { return one.certainty.is_significant; }))
    text += "No single function changed by more than chance would explain.\n";
  Table functions = function_change_table(difference, answer.count);
  for (std::vector<TableValue>& row : functions.rows)
    row.back() = shortened(std::get<std::string>(row.back()), 120);
  text +=
      fmt::format("\n{}\n{}", table_text(thread_change_table(difference, 8), {}), table_text(functions, {}));
  const std::vector<uint32_t> path = difference.grown_path();
  if (!path.empty()) text += "\nThe stack that grew most\n";
  for (const uint32_t node : path)
    text += fmt::format("{:>+9.1f}  {}\n", difference.flame.total[node].change(),
                        shortened(difference.flame.tree.name_of(node).text, 120));
  return text;
}

void write_difference_folded(const FlameDifference& flame, OutputFile& out) {
  for (uint32_t node = 1; node < flame.tree.nodes.size(); ++node) {
    if (flame.tree.nodes[node].self.samples == 0) continue;
    std::vector<std::string> frames;
    for (const uint32_t frame : flame.tree.path_to(node)) {
      const FlameName& name = flame.tree.name_of(frame);
      frames.push_back(
          folded_label({name.text, "", name.role == FrameRole::kernel ? name.role : FrameRole::user}));
    }
    out.write(fmt::format("{} {:.0f} {:.0f}\n", fmt::join(frames, ";"), flame.self[node].before * 1000,
                          flame.self[node].after * 1000));
  }
}

}  // namespace corescope
