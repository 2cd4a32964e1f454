#include "viewer/panels/threads_view.h"

#include "analysis/recording/labels.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"
#include "viewer/panels/controls.h"

namespace corescope {
namespace {

template <class Item>
void toggle_only(std::vector<Item>& items, const Item& item) {
  items = items == std::vector{item} ? std::vector<Item>() : std::vector{item};
}

struct TaskList {
  const char* title;
  const std::vector<ThreadShare>& rows;
  std::string (*name)(const ThreadShare&);
  bool (*is_filter)(const Query&, const ThreadShare&);
  void (*toggle)(Query&, const ThreadShare&);
};

void draw_task_list(Document& document, const TaskList& list, Rect rect, Rect heading) {
  const FlameTree& tree = document.profile()->result.tree;
  draw_text(heading,
            fmt::format("{}: {}", list.title, list.rows.empty() ? "unknown" : format_count(list.rows.size())),
            theme().dim);
  draw_rows(list.title, rect, list.rows.size(), em(1.45F), [&](size_t place, Rect row) {
    const ThreadShare& task = list.rows[place];
    const bool is_filter = list.is_filter(document.filter, task);
    draw_text(draw_share(row, percent_of(task.value.weight, tree.total().weight),
                         is_filter ? theme().accent : theme().dim),
              list.name(task), is_filter ? theme().accent : theme().text);
    if (ImGui::IsItemHovered())
      show_tooltip(list.name(task), fmt::format("{}\n{}{}Click to {}", tree.describe(task.value),
                                                printable(task.cgroup), task.cgroup.empty() ? "" : "\n",
                                                is_filter ? "show the others again" : "show only this"));
    if (ImGui::IsItemClicked()) list.toggle(document.filter, task);
  });
}

}  // namespace

std::string thread_title(const ThreadShare& thread) {
  return thread.tid < 0 ? thread.name : fmt::format("{}  {}", thread.name, thread.tid);
}

void toggle_thread_filter(Query& filter, const ThreadShare& thread) {
  if (thread.tid >= 0) toggle_only(filter.tids, thread.tid);
  if (thread.tid < 0) toggle_only(filter.comms, thread.name);
}

void draw_threads_view(Document& document, Rect plot, Rect headings) {
  const Profile& profile = document.profile()->result;
  const std::array<TaskList, 3> lists = {{
      {"Processes", profile.processes,
       [](const ThreadShare& one) { return fmt::format("{}  {}", one.name, one.pid); },
       [](const Query& filter, const ThreadShare& one) {
         return std::ranges::count(filter.pids, one.pid) != 0;
       },
       [](Query& filter, const ThreadShare& one) { toggle_only(filter.pids, one.pid); }},
      {"Threads", profile.threads, thread_title,
       [](const Query& filter, const ThreadShare& one) {
         return std::ranges::count(filter.tids, one.tid) + std::ranges::count(filter.comms, one.name) != 0;
       },
       toggle_thread_filter},
      {"Cgroups", profile.cgroups, [](const ThreadShare& one) { return one.name; },
       [](const Query& filter, const ThreadShare& one) {
         return std::ranges::count(filter.cgroups, one.cgroup) != 0;
       },
       [](Query& filter, const ThreadShare& one) { toggle_only(filter.cgroups, one.cgroup); }},
  }};
  const float width = std::floor((plot.width() - em(2.8F)) / 3);
  for (const TaskList& list : lists) {
    draw_task_list(document, list, plot.take_left(width), headings.take_left(width));
    plot.take_left(em(1.4F));
    headings.take_left(em(1.4F));
  }
}

}  // namespace corescope
