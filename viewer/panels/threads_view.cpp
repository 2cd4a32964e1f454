#include "viewer/panels/threads_view.h"

#include "analysis/recording/labels.h"
#include "analysis/views/workload_shares.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"
#include "viewer/panels/controls.h"

namespace corescope {
namespace {

/// A filter keeps what all its lists allow, so a choice in one list ends those in the others.
template <class Item>
void toggle_in(Document& document, std::vector<Item> Query::* list, const Item& item) {
  document.keep_threads_as_filter();
  std::vector<Item> items = document.filter.*list;
  toggle_item(items, item);
  document.filter = without_choice_of_threads(document.filter);
  document.filter.*list = std::move(items);
}

struct TaskList {
  const char* title;
  const std::vector<ThreadShare>& rows;
  std::string (*name)(const ThreadShare&);
  bool (*is_chosen)(const Query&, const ThreadShare&);
  void (*toggle)(Document&, const ThreadShare&);
  bool can_hide = false;
  float width = 1;  ///< Relative to the other lists.
};

/// For shares whose names are what the query's `List` takes.
template <std::vector<std::string> Query::* List>
TaskList named_list(const char* title, const std::vector<ThreadShare>& rows) {
  return {title, rows, [](const ThreadShare& one) { return one.name; },
          [](const Query& filter, const ThreadShare& one) {
            return std::ranges::count(filter.*List, one.name) != 0;
          },
          [](Document& shown, const ThreadShare& one) { toggle_in(shown, List, one.name); }};
}

void draw_task_list(Document& document, const FlameTree& tree, const TaskList& list, Rect rect,
                    Rect heading) {
  const Query query = document.question().query;
  draw_text(heading,
            fmt::format("{}: {}", list.title, list.rows.empty() ? "unknown" : format_count(list.rows.size())),
            theme().dim);
  draw_rows(list.title, rect, list.rows.size(), em(1.45F), [&](size_t place, Rect row) {
    const ThreadShare& task = list.rows[place];
    const bool is_chosen = list.is_chosen(query, task);
    const bool is_hovered = ImGui::IsItemHovered();
    const Rect cross = row.take_right(list.can_hide ? em(1.4F) : 0);
    const bool is_on_cross = cross.contains(ImGui::GetIO().MousePos);
    if (is_hovered && list.can_hide) draw_icon(Icon::close, cross, is_on_cross ? theme().text : theme().dim);
    draw_text(draw_share(row, percent_of(task.value.weight, tree.total().weight),
                         is_chosen ? theme().accent : theme().dim),
              list.name(task), is_chosen ? theme().accent : theme().text);
    if (!is_hovered) return;
    const char* const choice = is_chosen ? "take it out of the filter" : "add it to the filter";
    show_tooltip(list.name(task),
                 fmt::format("{}\n{}{}Click to {}", tree.describe(task.value), printable(task.cgroup),
                             task.cgroup.empty() ? "" : "\n", is_on_cross ? "hide this process" : choice));
    if (ImGui::IsItemClicked() && is_on_cross) document.filter.hidden_pids.push_back(task.pid);
    if (ImGui::IsItemClicked() && !is_on_cross) list.toggle(document, task);
  });
}

}  // namespace

std::string thread_title(const ThreadShare& thread) {
  return thread.tid < 0 ? thread.name : fmt::format("{}  {}", thread.name, thread.tid);
}

void toggle_thread(Document& document, const ThreadShare& thread) {
  if (thread.tid >= 0) toggle_in(document, &Query::tids, thread.tid);
  if (thread.tid < 0) toggle_in(document, &Query::comms, thread.name);
}

void draw_threads_view(Document& document, Rect plot, Rect headings) {
  const ProfilePtr answer = document.profile_of_all_threads();
  if (!answer) return;
  const Profile& profile = answer->result;
  std::vector<TaskList> lists = {
      {"Processes", profile.processes,
       [](const ThreadShare& one) { return fmt::format("{}  {}", one.name, one.pid); },
       [](const Query& filter, const ThreadShare& one) {
         return std::ranges::count(filter.pids, one.pid) != 0;
       },
       [](Document& shown, const ThreadShare& one) { toggle_in(shown, &Query::pids, one.pid); }, true},
      {"Threads", profile.threads, thread_title,
       [](const Query& filter, const ThreadShare& one) {
         return std::ranges::count(filter.tids, one.tid) + std::ranges::count(filter.comms, one.name) != 0;
       },
       toggle_thread},
      {"Cgroups", profile.cgroups, [](const ThreadShare& one) { return one.name; },
       [](const Query& filter, const ThreadShare& one) {
         return std::ranges::count(filter.cgroups, one.cgroup) != 0;
       },
       [](Document& shown, const ThreadShare& one) { toggle_in(shown, &Query::cgroups, one.cgroup); }},
  };
  const std::vector<ThreadShare> pods = shares_by(profile, Grouping::pod);
  const std::vector<ThreadShare> namespaces = shares_by(profile, Grouping::name_space);
  if (!pods.empty()) {
    // The label of a cgroup then has three names.
    lists.back().width = 2;
    lists.push_back(named_list<&Query::pods>("Pods", pods));
    lists.push_back(named_list<&Query::namespaces>("Namespaces", namespaces));
  }
  float widths = 0;
  for (const TaskList& list : lists) widths += list.width;
  const float room = plot.width() - (static_cast<float>(lists.size() - 1) * em(1.4F));
  for (const TaskList& list : lists) {
    const float width = std::floor(room * list.width / widths);
    draw_task_list(document, profile.tree, list, plot.take_left(width), headings.take_left(width));
    plot.take_left(em(1.4F));
    headings.take_left(em(1.4F));
  }
}

}  // namespace corescope
