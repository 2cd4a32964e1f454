#include "viewer/panels/stacks_panel.h"

#include "analysis/waits/wait_walk.h"
#include "answers/diff_answer.h"
#include "formats/model/languages.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"
#include "viewer/model/files.h"
#include "viewer/panels/controls.h"
#include "viewer/panels/threads_view.h"

namespace corescope {
namespace {

std::string frame_details(const Profile& profile, const FlameTree& tree, uint32_t position) {
  const FlameNode& node = tree.nodes[position];
  const FlameName& name = tree.name_of(position);
  const auto percent = [&](const FlameValue& value) { return percent_of(value.weight, tree.total().weight); };
  std::string text =
      fmt::format("{:.1f}% of the selection: {}", percent(node.total), tree.describe(node.total));
  if (&tree == &profile.tree) text += fmt::format("\n{:.1f}% in itself", percent(node.self));
  if (name.role == FrameRole::inlined) text += "\nInlined";
  if (!name.module.empty()) text += "\n" + name.module;
  const std::vector<LineShare> lines = hottest_lines(profile, name.text, 5);
  if (!lines.empty()) text += "\nIts hottest lines, under any caller:";
  for (const LineShare& line : lines)
    text += fmt::format("\n    {:.1f}%  {}", percent(line.value), describe_line(line));
  return text;
}

void draw_swatch(Rect& rect, std::string_view label, Colour colour) {
  if (const std::optional<Rect> place = take_legend_entry(rect, label)) fill(*place, colour, 2);
}

std::string why_empty(const ProfileJob::Answer& answer) {
  if (!answer.error.empty()) return printable(answer.error);
  if (answer.request.query.event.empty()) return "This file has counters, and no stacks";
  if (!answer.request.query.wants_samples())
    return answer.result.caveats.waits.idle == 0ns ? "No wait here matches the filter"
                                                   : "Only threads that had nothing to do waited here";
  const auto& counts = answer.result.all_by_kind;
  if (std::ranges::max(counts) == 0)
    return answer.result.caveats.losses.empty() ? "No samples were taken here"
                                                : "The samples of this selection were lost";
  const bool all_idle =
      std::ranges::count(counts, 0) == kSampleKinds - 1 && counts[index_of(SampleKind::idle)] != 0;
  return all_idle ? "Idle: nothing ran here" : "No sample here matches the layer and the filter";
}

/// Returns the room that is left for a legend.
Rect describe_graph(Document& document, const FlameView& view, Rect line, const std::string& text,
                    const FlameTree& tree) {
  if (view.is_zoomed() && draw_button("Reset zoom", line.take_right(em(6)).grown(0, -em(0.1F))))
    document.options.focus.clear();
  line.take_left(draw_text(line, text, theme().dim) + em(1));
  if (const FlameSearch& search = view.search(); !search.names.empty())
    line.take_left(draw_text(
        line, fmt::format("{:.1f}% match the search", percent_of(search.matched.weight, tree.total().weight)),
        theme().match));
  return line;
}

void describe_profile_graph(Document& document, const FlameView& view, Rect line, const FlameTree& tree) {
  const ProfileJob::Answer& answer = *document.profile();
  if (answer.part) draw_progress(line.take_right(em(8)).grown(-em(0.5F), -em(0.55F)), *answer.part);
  const bool is_stale = document.is_selecting() && !document.playback();
  line = describe_graph(document, view, line,
                        answer.part ? fmt::format("{} so far", tree.describe(tree.total()))
                                    : (is_stale ? "reading…" : tree.describe(tree.total())),
                        tree);
  const auto explain = [&](std::string_view label, FrameRole role) {
    if (std::ranges::count(tree.names, role, &FlameName::role) != 0)
      draw_swatch(line, label, flame_colour({"b", "", role}));
  };
  for (const Language& language : kLanguages) explain(language.title, language.role);
  explain("JIT", FrameRole::jit);
  explain("kernel", FrameRole::kernel);
  explain("native", FrameRole::user);
}

/// Says which side is which, in the colours of what each has more of.
void draw_sides(const Document& document, const DifferenceRequest& request, Rect line) {
  const auto side = [&line](const char* name, const std::string& text, Colour colour, float width) {
    Rect place = line.take_left(width);
    fill(place.take_left(em(0.8F)).grown(0, (em(0.8F) - place.height()) / 2), colour, 2);
    place.take_left(em(0.4F));
    place.take_left(draw_text(place, name, theme().text) + em(0.4F));
    draw_text(place, text, theme().dim);
  };
  const std::string before = request.before ? "the baseline, " + short_title(document, request.before->query)
                                            : "the usual, in the minutes around";
  side("Before:", before, growth_colour(-1), std::min(width_of(before) + em(6), line.width() / 2));
  side("After:", "the selection, " + short_title(document, request.after.query), growth_colour(1),
       line.width());
}

void draw_fold_menu(Folding& folding, Rect rect) {
  if (!begin_menu("#fold", "Fold", rect, folding != Folding())) return;
  ImGui::MenuItem("Merge the threads of a pool", nullptr, &folding.pools);
  ImGui::MenuItem("Fold recursion", nullptr, &folding.recursion);
  ImGui::Separator();
  for (const std::string& library : std::vector(folding.libraries)) {
    if (named_menu_item("Fold the frames of", printable(library), true))
      toggle_item(folding.libraries, library);
  }
  ImGui::MenuItem("A right click on a frame folds its library", nullptr, false, false);
  ImGui::EndPopup();
}

/// Takes a line for each off the top of `plot`, as long as that leaves room for a graph.
void draw_notes(std::span<const std::string> notes, Rect& plot) {
  for (const std::string& note : notes) {
    if (plot.height() > em(3)) draw_text(plot.take_top(em(1.3F)), note, theme().lost);
  }
}

void draw_tabs(Document& document, Rect& header) {
  constexpr std::array<const char*, kTabNames.size()> kTitles = {
      "Flame graph", "Icicle", "Bottom-up", "Timeline", "Call tree", "Functions", "Diff", "Threads"};
  fill({header.left, header.bottom - 1, header.right, header.bottom}, theme().line);
  float text_width = 0;
  for (const char* title : kTitles) text_width += width_of(title);
  const float margin =
      std::floor(std::clamp((header.width() - text_width - em(10)) / kTitles.size(), em(0.4F), em(1.6F)));
  const float squeeze = std::min(1.0F, header.width() / (text_width + (margin * kTitles.size())));
  for (size_t tab = 0; tab < kTitles.size(); ++tab) {
    Rect place = header.take_left(std::floor((width_of(kTitles[tab]) + margin) * squeeze));
    mouse_area(kTitles[tab], place);
    if (ImGui::IsItemClicked()) document.show_tab(id_at<Tab>(tab));
    const bool is_shown = index_of(document.options.tab) == tab;
    draw_text(place, kTitles[tab], is_shown || ImGui::IsItemHovered() ? theme().text : theme().dim,
              Align::centre);
    if (is_shown) fill(place.take_bottom(em(0.15F)), theme().accent);
  }
}

void draw_wait_switches(Document& document, Desktop& desktop, Rect& line) {
  const auto button = [&](const char* label, bool lit) {
    return draw_button(label, line.take_right(width_of(label) + em(1)).grown(-1, -em(0.1F)), lit);
  };
  const bool shows_idle = shows_idle_waits(document.recording(), document.filter);
  if (button("Idle", shows_idle))
    document.filter.idle_waits = shows_idle ? IdleWaits::aside : IdleWaits::shown;
  if (ImGui::IsItemHovered()) show_tooltip("Include the waits of threads that had nothing to do");
  if (button("Wakers", document.filter.shows_wakers)) desktop.trigger(Shortcut::wakers);
  if (ImGui::IsItemHovered()) show_tooltip("Continue each stack with that of the thread that woke it (K)");
  line.take_right(em(0.7F));
}

void draw_replay(Document& document, Desktop& desktop, Rect room) {
  if (!document.recording().has_times() || room.width() < em(8)) return;
  const auto& playback = document.playback();
  const auto button = [&](Icon icon, const char* tooltip) {
    return draw_icon_button(icon, room.take_right(em(1.9F)).grown(-1, -em(0.25F)), tooltip);
  };
  if (button(Icon::step_on, "Step on (.)")) desktop.trigger(Shortcut::step_on);
  if (button(playback && playback->is_playing() ? Icon::pause : Icon::play,
             "Play or pause the selection (Space)"))
    desktop.trigger(Shortcut::play);
  if (button(Icon::step_back, "Step back (,)")) desktop.trigger(Shortcut::step_back);
  if (playback && button(Icon::close, "Show the whole selection again (Esc)")) document.end_playback();
  room.take_right(em(0.5F));
  const std::string text = playback ? fmt::format("{} up to {}", format_duration(playback->window().length()),
                                                  document.style().time_of_day(playback->window().end, 3))
                                    : "Replay";
  if (width_of(text) <= room.width())
    draw_text(room, text, playback ? theme().accent : theme().dim, Align::right);
}

}  // namespace

void StacksPanel::draw_flame(Document& document, Rect plot, Rect line) {
  const ProfilePtr answer = document.profile();
  const Profile& profile = answer->result;
  flame_.draw(document, plot,
              {{answer, &profile.tree},
               document.options.tab == Tab::icicle,
               document.is_selecting() && !document.playback(),
               [&](uint32_t node) { return frame_details(profile, profile.tree, node); }},
              document.options.focus);
  describe_profile_graph(document, flame_, line, profile.tree);
}

void StacksPanel::draw_bottom_up(Document& document, Rect plot, Rect line) {
  const auto answer = document.bottom_up();
  if (!answer) return;
  bottom_up_.draw(
      document, plot,
      {{answer, &answer->result},
       true,
       answer->request != document.profile() && !document.playback(),
       [&](uint32_t node) { return frame_details(answer->request->result, answer->result, node); }},
      document.options.focus);
  line.take_left(draw_text(line, "Where the time went, with the callers below:", theme().dim) + em(0.3F));
  describe_profile_graph(document, bottom_up_, line, answer->result);
}

void StacksPanel::draw_difference(Document& document, Desktop& desktop, Rect plot, Rect line) {
  if (take_button(line, "Against the usual", !document.baseline)) document.baseline.reset();
  if (ImGui::IsItemHovered())
    show_tooltip("The same CPUs and threads in the minute before and the minute after");
  if (take_button(line, "Keep as baseline", document.baseline.has_value()))
    desktop.trigger(Shortcut::baseline);
  if (ImGui::IsItemHovered())
    show_tooltip("Keep this selection, and then select another to compare with it (B)");
  line.take_left(em(0.7F));
  const auto answer = document.difference();
  if (answer && plot.height() > em(3)) draw_sides(document, answer->request, plot.take_top(em(1.4F)));
  if (answer) draw_notes(difference_notes(answer->result, shell_wording()), plot);
  if (!answer || !answer->error.empty() || answer->result.flame.tree.total().samples == 0) {
    draw_text(plot,
              !answer ? "reading…"
                      : (answer->error.empty() ? "Nothing ran on either side" : printable(answer->error)),
              theme().dim, Align::centre);
    return;
  }
  const FlameDifference& flame = answer->result.flame;
  difference_.draw(document, plot,
                   {{answer, &flame.tree},
                    false,
                    answer->request != document.difference_request(),
                    [&](uint32_t node) { return flame.describe(node); },
                    [&](uint32_t node) { return growth_colour(flame.growth(node)); }},
                   document.options.focus);
  line = describe_graph(document, difference_, line, "From " + flame.describe(0), flame.tree);
  draw_swatch(line, "grew", growth_colour(1));
  draw_swatch(line, "shrank", growth_colour(-1));
}

bool StacksPanel::is_zoomed(Tab tab) const {
  if (tab == Tab::flame || tab == Tab::icicle) return flame_.is_zoomed();
  return (tab == Tab::bottom_up && bottom_up_.is_zoomed()) || (tab == Tab::diff && difference_.is_zoomed());
}

void StacksPanel::draw(Document& document, Desktop& desktop, Rect rect) {
  Rect plot = draw_card(rect);
  Rect header = take_panel_header(plot, Panel::stacks, document.options.filling);
  draw_tabs(document, header);
  draw_replay(document, desktop, header);
  Rect line = plot.take_top(em(1.8F)).grown(0, -em(0.1F));
  plot.take_bottom(em(0.3F));
  if (plot.height() < 1 || plot.width() < 1) return;

  const ProfilePtr& profile = document.profile();
  const Tab tab = document.options.tab;
  if (tab != Tab::threads)
    draw_fold_menu(document.options.folding, line.take_right(em(4)).grown(0, -em(0.1F)));
  line.take_right(em(0.5F));
  if (document.filter.wants_waits() && tab != Tab::timeline) draw_wait_switches(document, desktop, line);
  if (tab == Tab::diff) {
    draw_difference(document, desktop, plot, line);
  } else if (tab == Tab::timeline) {
    timeline_.draw(document, plot, line);
  } else if (const ProfilePtr all = document.profile_of_all_threads();
             tab == Tab::threads && all && !all->result.threads.empty()) {
    draw_threads_view(document, plot, line);
  } else if (!profile || profile->result.tree.total().samples == 0 || (profile->part && tab > Tab::icicle)) {
    draw_text(plot, !profile || profile->part ? "reading…" : why_empty(*profile), theme().dim, Align::centre);
  } else if (tab == Tab::functions) {
    functions_.draw(document, plot, line);
  } else if (tab == Tab::tree) {
    tree_.draw(document, plot, line);
  } else if (tab == Tab::bottom_up) {
    draw_bottom_up(document, plot, line);
  } else {
    draw_flame(document, plot, line);
  }
}

}  // namespace corescope
