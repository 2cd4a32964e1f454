#include "cli/output/profile_report.h"

#include <fmt/format.h>

#include <ranges>

#include "analysis/recording/labels.h"
#include "analysis/views/workload_shares.h"
#include "formats/model/languages.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"
#include "formats/text/scanning.h"

namespace corescope {
namespace {

constexpr size_t kListedThreads = 5;
constexpr size_t kListedFunctions = 10;
constexpr size_t kListedLines = 4;
constexpr size_t kLongestLabel = 200;

std::string frame_text(const FlameName& name) {
  return shortened(name.text, kLongestLabel) + (name.role == FrameRole::kernel    ? " [k]"
                                                : name.role == FrameRole::inlined ? " [inlined]"
                                                                                  : "");
}

/// Only a branch indents, so that a deep stack stays at the margin.
std::string call_tree_text(const FlameTree& tree, double min_percent) {
  struct Pending {
    uint32_t node;
    std::string first_prefix;
    std::string prefix;
  };
  std::string text;
  std::vector<Pending> pending{{0, "", ""}};
  while (!pending.empty()) {
    const Pending next = std::move(pending.back());
    pending.pop_back();
    const FlameNode& node = tree.nodes[next.node];
    const auto percent = [&](const FlameValue& value) {
      return percent_of(value.weight, tree.total().weight);
    };
    text +=
        fmt::format("{:6.1f}% {:>7} {:>9}  {}{}\n", percent(node.total),
                    node.self.samples == 0 ? "" : fmt::format("{:.1f}%", percent(node.self)),
                    format_count(node.total.samples), next.first_prefix, frame_text(tree.name_of(next.node)));
    std::vector<uint32_t> children = tree.children_of(next.node);
    std::erase_if(children, [&](uint32_t child) { return percent(tree.nodes[child].total) < min_percent; });
    for (const uint32_t child : children | std::views::reverse) {
      const bool last = child == children.back();
      if (children.size() == 1) {
        pending.push_back({child, next.prefix, next.prefix});
      } else {
        pending.push_back(
            {child, next.prefix + (last ? "└─ " : "├─ "), next.prefix + (last ? "   " : "│  ")});
      }
    }
  }
  return text;
}

/// A table for each grouping that tells the threads apart. Their own lines name their cgroups.
std::string workload_tables(const Profile& profile) {
  std::string text;
  for (const GroupingRow& grouping : kGroupingTable) {
    // Hosts take the place of the cgroups.
    const bool is_of_hosts = grouping.value == Grouping::cgroup;
    const std::vector<ThreadShare> shares =
        is_of_hosts ? shares_by_host(profile) : shares_by(profile, grouping.value);
    if (shares.size() < 2) continue;
    text += fmt::format("\n  share  {}\n", is_of_hosts ? "host" : grouping.noun);
    for (const ThreadShare& share : shares | std::views::take(kListedThreads))
      text += fmt::format("{:6.1f}%  {}\n", percent_of(share.value.weight, profile.tree.total().weight),
                          share.name);
    if (shares.size() > kListedThreads)
      text += fmt::format("{:9}and {} more\n", "", shares.size() - kListedThreads);
  }
  return text;
}

}  // namespace

std::string profile_text(const Profile& profile, const std::string& title, double min_percent) {
  const FlameTree& tree = profile.tree;
  const auto percent = [&](const FlameValue& value) { return percent_of(value.weight, tree.total().weight); };
  std::string text = fmt::format("{}\n{}\n", title, tree.describe(tree.total()));
  if (tree.total().samples == 0) return text;

  const auto number = [](Pid pid) { return pid < 0 ? "?" : std::to_string(pid); };
  text += "\n  share       pid       tid  thread\n";
  for (const ThreadShare& thread : profile.threads | std::views::take(kListedThreads)) {
    text += fmt::format("{:6.1f}% {:>9} {:>9}  {}", percent(thread.value), number(thread.pid),
                        number(thread.tid), thread.name);
    if (!thread.host.empty()) text += " on " + thread.host;
    text += thread.cgroup.size() > 1 ? fmt::format("  ({})\n", cgroup_label(thread.cgroup, thread.workload))
                                     : "\n";
  }
  if (profile.threads.size() > kListedThreads)
    text += fmt::format("{:29}and {} more\n", "", profile.threads.size() - kListedThreads);
  text += workload_tables(profile);

  const std::string counts = fmt::format("{}s", tree.counted_noun);
  text += fmt::format("\n   self   total {:>9}  function\n", counts);
  for (const FunctionShare& function : profile.functions | std::views::take(kListedFunctions)) {
    if (function.self.samples == 0) break;
    const FlameName& name = tree.names[function.name];
    text += fmt::format("{:6.1f}% {:6.1f}% {:>9}  {}", percent(function.self), percent(function.total),
                        format_count(function.self.samples), frame_text(name));
    text += name.module.starts_with('/') && language_of(name.role) == nullptr
                ? fmt::format("  ({})\n", base_name(name.module))
                : "\n";
    for (const LineShare& line : hottest_lines(profile, name.text, kListedLines)) {
      text += fmt::format("{:6.1f}% {:7} {:>9}      {}\n", percent(line.value), "",
                          format_count(line.value.samples), describe_line(line));
    }
  }
  return text +
         fmt::format("\n  total    self {:>9}  callers above callees, down to {}%\n", counts, min_percent) +
         call_tree_text(tree, min_percent);
}

}  // namespace corescope
