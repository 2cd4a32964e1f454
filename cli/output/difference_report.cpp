#include "cli/output/difference_report.h"

#include <absl/strings/str_replace.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "cli/output/table_json.h"
#include "formats/text/printable.h"

namespace corescope {
namespace {

Table function_table(const Difference& difference, size_t count) {
  Table table{{{"change", "change", 1},
               {"before", "before", 1},
               {"after", "after", 1},
               {"total_before", "with callees", 1},
               {"total_after", "after", 1},
               {"function", "function"}}};
  for (const FunctionChange& one :
       std::span(difference.functions).first(std::min(count, difference.functions.size())))
    table.rows.push_back({one.self.change(), one.self.before, one.self.after, one.total.before,
                          one.total.after, difference.flame.tree.names[one.name].text});
  return table;
}

Table thread_change_table(const FlameDifference& flame, size_t count) {
  std::vector<uint32_t> threads = flame.tree.children_of(0);
  std::ranges::stable_sort(threads, std::greater(),
                           [&](uint32_t node) { return std::abs(flame.total[node].change()); });
  threads.resize(std::min(count, threads.size()));
  Table table{{{"change", "change", 1}, {"before", "before", 1}, {"after", "after", 1}, {"comm", "thread"}}};
  for (const uint32_t node : threads)
    table.rows.push_back({flame.total[node].change(), flame.total[node].before, flame.total[node].after,
                          flame.tree.name_of(node).text});
  return table;
}

std::vector<std::string> grown_stack(const Difference& difference) {
  std::vector<std::string> frames;
  for (const uint32_t node : difference.grown_path())
    frames.push_back(difference.flame.tree.name_of(node).text);
  return frames;
}

}  // namespace

std::string difference_text(const Difference& difference, size_t count) {
  constexpr std::array<std::string_view, 3> kUnits = {"CPU time in ms a second, so that a full core is 1,000",
                                                      "Events a second", "Percent of each side"};
  std::string text =
      fmt::format("{}: {}\n", kUnits[index_of(difference.flame.unit)], difference.flame.describe(0));
  if (difference.flame.tree.nodes.size() == 1) return text;
  Table functions = function_table(difference, count);
  for (std::vector<TableValue>& row : functions.rows)
    row.back() = shortened(std::get<std::string>(row.back()), 120);
  text += fmt::format("\n{}\n{}", table_text(thread_change_table(difference.flame, 8), {}),
                      table_text(functions, {}));
  const std::vector<uint32_t> path = difference.grown_path();
  if (!path.empty()) text += "\nThe stack that grew most\n";
  for (const uint32_t node : path)
    text += fmt::format("{:>+9.1f}  {}\n", difference.flame.total[node].change(),
                        shortened(difference.flame.tree.name_of(node).text, 120));
  return text;
}

Json difference_json(const Difference& difference, size_t count) {
  const BeforeAndAfter total = difference.flame.total.front();
  const auto side = [](double value, double samples, double seconds, const Caveats& caveats) {
    Json result{{"total", std::round(value * 100) / 100},
                {"samples", std::llround(samples)},
                {"seconds", std::round(seconds * 1000) / 1000}};
    result.update(caveats_json(caveats));
    return result;
  };
  Json result{{"unit", kDifferenceUnitNames[index_of(difference.flame.unit)]},
              {"before", side(total.before, difference.samples.before, difference.seconds.before,
                              difference.caveats_before)},
              {"after", side(total.after, difference.samples.after, difference.seconds.after,
                             difference.caveats_after)},
              {"functions", rows_json(function_table(difference, count))},
              {"threads", rows_json(thread_change_table(difference.flame, count))},
              {"grown_stack", grown_stack(difference)},
              {"notes", difference.notes}};
  result.update(caveats_json(difference.caveats_after));
  return result;
}

std::string difference_folded(const FlameDifference& flame) {
  std::string text;
  for (uint32_t node = 1; node < flame.tree.nodes.size(); ++node) {
    if (flame.tree.nodes[node].self.samples == 0) continue;
    std::vector<std::string> frames;
    for (const uint32_t frame : flame.tree.path_to(node)) {
      const FlameName& name = flame.tree.name_of(frame);
      frames.push_back(absl::StrReplaceAll(name.text, {{";", ":"}}) +
                       (name.role == FrameRole::kernel ? "_[k]" : ""));
    }
    text += fmt::format("{} {:.0f} {:.0f}\n", fmt::join(frames, ";"), flame.self[node].before * 1000,
                        flame.self[node].after * 1000);
  }
  return text;
}

}  // namespace corescope
