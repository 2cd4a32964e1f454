#include "cli/top/top_screen.h"

#include <absl/strings/str_replace.h>

#include <ranges>

#include "answers/words/cause_words.h"
#include "answers/words/caveat_words.h"
#include "answers/words/shell_wording.h"
#include "answers/words/wait_words.h"
#include "formats/model/languages.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"
#include "formats/text/scanning.h"

namespace corescope {
namespace {

constexpr size_t kTimesWidth = 55;

Stroke strip_stroke(const StripCell& cell, bool has_bars) {
  if (cell.busy.has_loss) return {"!", Ink::alarm};
  if (cell.busy.state == CellState::no_ticks) return {"?", Ink::alarm};
  if (cell.busy.state != CellState::measured) return {" "};
  const float share = cell.busy.share;
  if (share < 0.05F || cell.kind == SampleKind::idle) return {".", Ink::dim};
  const auto ink = id_at<Ink>(index_of(Ink::user) + index_of(cell.kind));
  constexpr std::array kBars = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  if (has_bars)
    return {kBars[std::min<size_t>(kBars.size() - 1, static_cast<size_t>(share * kBars.size()))], ink};
  return {std::string(1, share < 0.25F ? ':' : (share < 0.75F ? "uksg" : "UKSG")[index_of(cell.kind)]), ink};
}

std::string times_text(const std::optional<CpuTimes>& times) {
  using enum Metric;
  const auto sum = [&times](Metric first, std::initializer_list<Metric> more = {}) -> std::string {
    std::optional<double> share = times ? times->of(first) : std::nullopt;
    if (!share) return "-";
    for (const Metric metric : more) *share += times->of(metric).value_or(0);
    return fmt::format("{:.0f}", *share);
  };
  return fmt::format("{:>3} usr {:>3} sys {:>3} soft {:>3} iowait {:>3} steal {:>3} idle",
                     sum(cpu_usr, {cpu_nice, cpu_guest, cpu_gnice}), sum(cpu_sys, {cpu_irq}), sum(cpu_soft),
                     sum(cpu_iowait), sum(cpu_steal), sum(cpu_idle));
}

void add_strip(ScreenLine& line, const TopModel& model, CpuId cpu, const StripLayout& layout, bool has_bars) {
  const bool is_chosen = std::ranges::binary_search(model.filter.cpus, cpu);
  line.push_back({fmt::format("{:>{}}", format_cpu_list({&cpu, 1}), layout.label_width),
                  is_chosen ? Ink::chosen : Ink::dim});
  if (layout.columns == 1) line.push_back({" "});
  for (size_t back = layout.seconds; back > 0; --back)
    line.push_back(
        strip_stroke(model.strips().at(cpu, model.now() - static_cast<int64_t>(back) * 1s), has_bars));
  line.push_back({layout.has_times ? " " + times_text(model.times_of(cpu)) : " "});
}

ScreenLine heading_line(const TopModel& model, bool has_bars) {
  const Recording& recording = model.recording();
  ScreenLine line{
      {shortened(printable(recording.latest_header().fact("hostname")), 24), Ink::bold},
      {fmt::format("  {}  {} {}  ", counted(recording.cpus().size(), "CPU"),
                   model.style().time_of_day(model.now(), 0), model.style().zone_name(model.now()))}};
  if (model.is_paused()) line.insert(line.end(), {{" PAUSED ", Ink::chosen}, {"  "}});
  for (const SampleKind kind : {SampleKind::user, SampleKind::kernel, SampleKind::softirq}) {
    Stroke& sample = line.emplace_back(strip_stroke({{1, 0.8F, CellState::measured}, kind}, has_bars));
    sample.text += fmt::format(" {}  ", kSampleKindNames[index_of(kind)]);
  }
  return line;
}

/// What the list is about.
ScreenLine scope_line(const TopModel& model) {
  const Query& query = model.query();
  const Profile& profile = model.profile();
  const std::string filters = describe_filters(query);
  if (model.list() == TopList::stuck)
    return {{"In an unusual wait now" + (filters.empty() ? "" : ", " + filters)}};
  return {{fmt::format("{} in {}{}{}",
                       counted(profile.tree.total().samples, describe_kinds(query.kinds) + " sample"),
                       format_duration(query.span.length()), filters.empty() ? "" : ", ", filters)}};
}

/// The scope, followed by the labels of its caveats on as many lines as they need.
std::vector<ScreenLine> scope_lines(const TopModel& model, size_t width) {
  std::vector<ScreenLine> lines{scope_line(model)};
  for (const std::string& label : label_caveats(model.profile().caveats)) {
    if (plain_text(lines.back()).size() + 2 + label.size() > width) {
      lines.push_back({{label, Ink::alarm}});
    } else {
      lines.back().push_back({"; " + label, Ink::alarm});
    }
  }
  return lines;
}

ScreenLine times_line(const TopModel& model) {
  return {{fmt::format("{:<9} ", describe_cpus(model.filter.cpus)), Ink::bold},
          {times_text(model.times_of({}))}};
}

std::string share_text(const TopModel& model, const std::optional<FlameValue>& value) {
  return value ? fmt::format("{:5.1f}%", percent_of(value->weight, model.profile().tree.total().weight))
               : std::string(6, ' ');
}

Ink ink_of(FrameRole role) {
  switch (role) {
    case FrameRole::kernel: return Ink::kernel;
    case FrameRole::python: return Ink::python;
    case FrameRole::java: return Ink::java;
    case FrameRole::javascript: return Ink::javascript;
    default: return Ink::plain;
  }
}

ScreenLine function_line(const TopModel& model, const FunctionRow& row) {
  constexpr std::array kRoles = {"", "  from ", "  calls "};
  const FlameName& name = model.profile().tree.names[row.name];
  const bool is_kernel = name.role == FrameRole::kernel;
  // The name of a language's function says where it is.
  const bool has_file = name.module.starts_with('/') && language_of(name.role) == nullptr;
  return {{fmt::format("{} {}  ", share_text(model, row.self), share_text(model, row.total))},
          {kRoles[index_of(row.role)], Ink::dim},
          {shortened(name.text, 300), ink_of(name.role)},
          {is_kernel ? " [k]" : (has_file ? fmt::format("  {}", base_name(name.module)) : ""), Ink::dim}};
}

/// Wraps `text`, which goes on after `head`.
std::vector<ScreenLine> labelled_lines(ScreenLine head, std::string_view text, size_t width) {
  std::vector<ScreenLine> lines{std::move(head)};
  while (!text.empty()) {
    const std::string_view word = take_until(text, ' ');
    if (plain_text(lines.back()).size() + 1 + word.size() > width) lines.push_back({{std::string(7, ' ')}});
    lines.back().push_back({fmt::format(" {}", word)});
  }
  return lines;
}

std::vector<ScreenLine> finding_lines(const Finding& finding, const Recording& recording, size_t width) {
  const bool is_news = finding.verdict == Verdict::found && !finding.is_background;
  const std::string next = next_step_text(finding.next, recording, shell_wording());
  return labelled_lines({{fmt::format("{:<8}", finding.label()), is_news ? Ink::alarm : Ink::dim},
                         {absl::StrReplaceAll(std::string(finding.check), {{"_", " "}}) + ":", Ink::bold}},
                        summary_text(finding, shell_wording()) + (next.empty() ? "" : " Next: " + next),
                        width);
}

/// A line for the wait, and one for its stack.
std::vector<ScreenLine> stuck_lines(const ListedWait& wait, WallTime now) {
  constexpr size_t kFrames = 6;
  return {{{fmt::format("{}{:>9}  ", wait.began_earlier ? ">" : " ", format_duration(now - wait.span.start)),
            Ink::alarm},
           {describe_wait(wait)}},
          {{fmt::format("{:12}{}", "", describe_stack(wait.thread.stack, kFrames)), Ink::dim}}};
}

std::vector<ScreenLine> stuck_list(const TopModel& model, size_t first, size_t count) {
  const auto& stuck = model.stuck();
  if (!stuck) return {{{"Waits are not being recorded; `corescope doctor` says why.", Ink::dim}}};
  if (stuck->empty()) return {{{"No thread is in an unusual wait.", Ink::dim}}};
  std::vector<ScreenLine> lines;
  for (const ListedWait& wait : *stuck | std::views::drop(first) | std::views::take(count))
    std::ranges::move(stuck_lines(wait, model.query().span.end), std::back_inserter(lines));
  return lines;
}

Stroke tab_stroke(const TopModel& model, TopList list) {
  size_t stuck = 0;
  for (const ListedWait& wait : model.stuck().value_or(std::vector<ListedWait>())) stuck += wait.group_size;
  const bool has_count = list == TopList::stuck && stuck != 0;
  const std::string_view title = list == TopList::cgroups ? kGroupingTable[index_of(model.grouping())].title
                                                          : kTopListNames[index_of(list)];
  return {fmt::format(" {}{} ", title, has_count ? ": " + counted(stuck, "thread") : ""),
          list == model.list() ? Ink::chosen : (has_count ? Ink::alarm : Ink::dim)};
}

/// The heading of the columns, and the rows around the cursor.
std::vector<ScreenLine> list_lines(const TopModel& model, size_t width, size_t height) {
  std::vector<ScreenLine> lines;
  const TopList list = model.list();
  if (list == TopList::findings) {
    if (model.cursor() == 0)
      lines = labelled_lines({{model.explanation().cause ? "CAUSE  " : "cause  ",
                               model.explanation().cause ? Ink::alarm : Ink::dim}},
                             cause_sentence(model.explanation(), shell_wording()), width);
    for (const Finding& finding :
         std::span(model.findings()).subspan(std::min(model.cursor(), model.findings().size())))
      std::ranges::move(finding_lines(finding, model.recording(), width), std::back_inserter(lines));
    return lines;
  }
  if (list == TopList::stuck) return stuck_list(model, model.cursor(), height);
  const std::array<std::string, 3> headings = {
      "  self  total  function", " share      pid  process",
      fmt::format(" share  {}", kGroupingTable[index_of(model.grouping())].noun)};
  lines.push_back({{headings[index_of(list)], Ink::dim}});
  const std::vector<ThreadShare> tasks =
      list == TopList::processes ? model.profile().processes : model.groups();
  const size_t count = list == TopList::functions ? model.functions().size() : tasks.size();
  if (count == 0)
    lines.push_back(
        {{model.profile().tree.total().samples == 0 ? "Nothing ran." : "They are unknown.", Ink::dim}});
  for (size_t row = model.cursor() - std::min(model.cursor(), height / 3);
       row < count && lines.size() < height; ++row) {
    ScreenLine& line = lines.emplace_back();
    if (list == TopList::functions) {
      line = function_line(model, model.functions()[row]);
    } else {
      line = {{fmt::format("{}{}  {}", share_text(model, tasks[row].value),
                           list == TopList::processes ? fmt::format(" {:>8}", tasks[row].pid) : "",
                           tasks[row].name)}};
    }
    if (row == model.cursor()) line = {{plain_text(line) + std::string(width, ' '), Ink::chosen}};
  }
  return lines;
}

}  // namespace

StripLayout StripLayout::fit(std::span<const CpuId> cpus, const ScreenLook& look) {
  constexpr size_t kOtherLines = 8;
  StripLayout layout{.label_width = cpus.empty() ? 1 : format_cpu_list(cpus.last(1)).size()};
  const size_t count = std::max<size_t>(cpus.size(), 1);
  const size_t most_rows = std::max(look.height, kOtherLines + 1) - kOtherLines;
  const size_t most_columns = std::max<size_t>(1, look.width / (layout.label_width + 2));
  const size_t rows = std::min(most_rows, std::max<size_t>(1, look.height / 2));
  layout.columns = std::min((count + rows - 1) / rows, most_columns);
  layout.rows = std::min((count + layout.columns - 1) / layout.columns, most_rows);
  const size_t each = look.width / layout.columns;
  layout.has_times = each >= layout.label_width + kTimesWidth + 17;
  const size_t beside =
      layout.label_width + (layout.has_times ? kTimesWidth : 0) + (layout.columns == 1 ? 2 : 1);
  layout.seconds = std::max(each, beside + 1) - beside;
  return layout;
}

std::vector<ScreenLine> top_screen(const TopModel& model, const ScreenLook& look) {
  const std::vector<CpuId>& cpus = model.recording().cpus();
  const StripLayout layout = StripLayout::fit(cpus, look);
  std::vector<ScreenLine> lines(1 + layout.rows);
  lines.front() = heading_line(model, look.has_bars);
  // If not all fit, the page that has the chosen one.
  const size_t page = layout.rows * layout.columns;
  const auto chosen = static_cast<size_t>(
      model.filter.cpus.empty() ? 0
                                : std::ranges::lower_bound(cpus, model.filter.cpus.front()) - cpus.begin());
  const size_t first = chosen < cpus.size() ? chosen / page * page : 0;
  for (size_t place = first; place < std::min(cpus.size(), first + page); ++place)
    add_strip(lines[1 + ((place - first) % layout.rows)], model, cpus[place], layout, look.has_bars);
  if (page < cpus.size())
    lines.front().insert(lines.front().begin(), {fmt::format("Only {} CPUs fit. ", page), Ink::alarm});

  lines.push_back(times_line(model));
  ScreenLine& tabs = lines.emplace_back();
  for (size_t list = 0; list < kTopListNames.size(); ++list)
    tabs.push_back(tab_stroke(model, id_at<TopList>(list)));
  std::ranges::move(scope_lines(model, look.width), std::back_inserter(lines));
  if (lines.size() + 1 < look.height)
    std::ranges::move(list_lines(model, look.width, look.height - 1 - lines.size()),
                      std::back_inserter(lines));
  lines.resize(std::max<size_t>(look.height, 1) - 1);
  return lines;
}

std::vector<ScreenLine> top_report(const TopModel& model, size_t strip_seconds, size_t functions) {
  std::vector<ScreenLine> lines{heading_line(model, false)};
  lines.front().resize(2);
  for (const CpuId cpu : model.recording().cpus()) {
    if (model.filter.has_cpu(cpu))
      add_strip(lines.emplace_back(ScreenLine{{"CPU"}}), model, cpu, {1, 1, 5, strip_seconds, true}, false);
  }
  lines.insert(lines.end(), {times_line(model), scope_line(model)});
  const Caveats& caveats = model.profile().caveats;
  if (!caveats.losses.empty()) lines.back().push_back({"; " + describe_losses(caveats.losses)});
  for (const std::string& sentence : describe_all_but_losses(caveats, "that time"))
    lines.push_back({{sentence}});
  if (const auto& stuck = model.stuck(); stuck && !stuck->empty()) {
    lines.push_back({{" stuck for  thread"}});
    std::ranges::move(stuck_list(model, 0, functions), std::back_inserter(lines));
  }
  lines.push_back({{"  self  total  function"}});
  for (const FunctionRow& row :
       std::span(model.functions()).first(std::min(functions, model.functions().size()))) {
    if (row.self.value_or(FlameValue{}).samples != 0) lines.push_back(function_line(model, row));
  }
  return lines;
}

std::vector<ScreenLine> top_help() {
  constexpr auto kKeys = std::to_array<std::pair<const char*, const char*>>({
      {"Up Down PgUp PgDn", "move in the list"},
      {"Enter", "expand a function, or narrow to a process or cgroup"},
      {"Tab", "the next list; f goes to the findings, w to what is stuck"},
      {"g", "the cgroups, then by namespace, pod, container and unit"},
      {"c", "narrow to CPUs that you type"},
      {"[ ] h", "narrow to the CPU before, the next, the hottest"},
      {"a Esc", "show all again"},
      {"Space", "pause, or go on"},
      {"Left Right < >", "step by a second, or by ten"},
      {"+ -", "the lists cover more seconds, or fewer"},
      {"s", "save the last minutes as a recording"},
      {"q", "quit"},
      {"", ""},
      {"A strip", "has a character a second, with the newest at the right"},
      {"Bars", "are as high as the core was busy, in its main kind's colour"},
      {". :", "under 5% and under 25% busy"},
      {"u k s g", "mostly user, kernel, softirq or guest; a capital from 75%"},
      {"? !", "no ticks came; samples were lost"},
  });
  std::vector<ScreenLine> lines;
  lines.reserve(kKeys.size());
  for (const auto& [keys, effect] : kKeys)
    lines.push_back({{fmt::format("{:<19}", keys), Ink::bold}, {effect}});
  return lines;
}

std::string plain_text(const ScreenLine& line) {
  std::string text;
  for (const Stroke& stroke : line) text += stroke.text;
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

}  // namespace corescope
