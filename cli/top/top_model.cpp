#include "cli/top/top_model.h"

#include <filesystem>

#include "analysis/export/export.h"
#include "analysis/views/callers.h"
#include "analysis/views/cpu_time_grid.h"
#include "analysis/views/heatmap.h"
#include "analysis/waits/wait_walk.h"
#include "cli/top/feed.h"
#include "formats/text/quantities.h"

namespace corescope {

WallInterval TopModel::history() const {
  const WallInterval span = recording_->span();
  const WallTime start = std::max(span.start, span.end - kTopHistory);
  const WallTime whole = floor_to(span.end, 1s);
  return {start, whole > start + 300ms ? whole : whole + 1s};
}

void TopModel::take(std::shared_ptr<const Recording> recording) {
  if (is_paused_) return;
  recording_ = std::move(recording);
  now_ = history().end;
  style_.wall_clock = recording_->has_wall_clock();
  if (filter.event.empty() && !recording_->events().empty()) filter.event = recording_->events().front().name;
}

void TopModel::read_times() {
  // The counters of the newest second may still be on their way.
  const WallInterval span{now_ - 2s, now_};
  std::vector<WallInterval> columns =
      reading_columns(inquiry(), {span.start, now_ + 500ms}, metric_set({Metric::cpu_idle}));
  std::erase_if(columns, [](WallInterval column) { return column.length() < 600ms; });
  const WallInterval column = columns.empty() ? WallInterval{now_ - 1s, now_} : columns.back();
  const CpuTimeGrid grid(inquiry(), {column, filter.event},
                         read_counter_grid(inquiry(), {column}, kCpuTimeMetrics));
  times_.clear();
  for (size_t row = 0; row < grid.cpus().size(); ++row) {
    if (const auto& times = grid.at(row, 0)) times_[grid.cpus()[row]] = *times;
  }
}

std::optional<CpuTimes> TopModel::times_of(std::optional<CpuId> cpu) const {
  CpuTimes mean;
  double count = 0;
  for (const auto& [own, times] : times_) {
    if (cpu ? own != *cpu : !filter.has_cpu(own)) continue;
    ++count;
    std::ranges::transform(mean.shares, times.shares, mean.shares.begin(), [count](auto sum, auto share) {
      return share ? std::optional(sum.value_or(0) + ((*share - sum.value_or(0)) / count)) : sum;
    });
  }
  return count == 0 ? std::nullopt : std::optional(mean);
}

void TopModel::list_functions() {
  constexpr size_t kMostNeighbours = 5;
  const FlameTree& tree = profile_.tree;
  functions_.clear();
  for (const FunctionShare& function : profile_.functions) {
    functions_.push_back({FunctionRow::Role::function, function.name, function.self, function.total});
    if (tree.names[function.name].text != expanded_) continue;
    const auto [callers, callees] = neighbours_of(tree, function.name);
    for (const auto& [role, calls] :
         {std::pair{FunctionRow::Role::caller, &callers}, {FunctionRow::Role::callee, &callees}}) {
      for (const CallShare& call : std::span(*calls).first(std::min(kMostNeighbours, calls->size())))
        functions_.push_back({role, call.name, {}, call.value});
    }
  }
}

void TopModel::find_stuck() {
  constexpr size_t kMostGroups = 50;
  stuck_.reset();
  if (query_.span.empty() || !has_waits(*recording_, query_.span)) return;
  const auto is_stuck = [](const SeenWait& wait) { return wait.verdict == WaitVerdict::unusual; };
  Query moment = query_;
  moment.span.start = std::max(moment.span.start, moment.span.end - 1s);
  WaitList list = list_waits(inquiry(), moment, {kMostGroups, 1, /*is_of_last_moment=*/true, is_stuck});
  stuck_ = std::move(list.waits);
  profile_.caveats.waits = list.caveats;
}

void TopModel::refresh(size_t strip_seconds) {
  strips_.show(inquiry(), filter, {now_ - static_cast<int64_t>(strip_seconds) * 1s, now_});
  Query query = filter;
  query.span = recording_->span().clipped_to({now_ - window_, now_});
  if (query != query_) {
    if (query.span.end != query_.span.end) read_times();
    // The cursor stays with its function, unless it rests at the top.
    const bool follows = list_ == TopList::functions && cursor_ != 0 && cursor_ < functions_.size();
    const auto key_of = [this](const FunctionRow& row) {
      return std::pair(row.role, profile_.tree.names[row.name].text);
    };
    const auto held = follows ? std::optional(key_of(functions_[cursor_])) : std::nullopt;
    query_ = query;
    profile_ = build_profile(inquiry(), query_);
    explanation_ = {};
    find_stuck();
    list_functions();
    const auto found = held ? std::ranges::find(functions_, *held, key_of) : functions_.end();
    if (found != functions_.end()) cursor_ = static_cast<size_t>(found - functions_.begin());
  }
  if (list_ == TopList::findings && findings().empty()) explanation_ = explain(inquiry(), query_);
  move_cursor(0);
}

void TopModel::toggle_pause() { is_paused_ = !is_paused_; }

void TopModel::step(int seconds) {
  is_paused_ = true;
  now_ = std::min(std::max(now_ + seconds * 1s, floor_to(history().start, 1s) + 1s), history().end);
}

void TopModel::change_window(int steps) {
  constexpr std::array<Nanos, 6> kWindows = {1s, 2s, 5s, 10s, 30s, 60s};
  window_ = kWindows[std::clamp<ptrdiff_t>(std::ranges::find(kWindows, window_) - kWindows.begin() + steps, 0,
                                           kWindows.size() - 1)];
}

void TopModel::next_cpu(int steps) {
  const std::vector<CpuId>& cpus = recording_->cpus();
  const auto place = static_cast<size_t>(
      (filter.cpus.empty() ? cpus.end() : std::ranges::find(cpus, filter.cpus.front())) - cpus.begin());
  const size_t next = (place + cpus.size() + 1 + static_cast<size_t>(steps)) % (cpus.size() + 1);
  filter.cpus = next == cpus.size() ? std::vector<CpuId>() : std::vector{cpus[next]};
}

void TopModel::choose_hottest_cpu() {
  Query on_all = query_;
  on_all.cpus.clear();
  const HeatGrid grid = build_heat_grid(inquiry(), on_all, on_all.span, 1s, HeatRows::each_cpu);
  size_t hottest = 0;
  for (size_t row = 1; row < grid.cpus.size(); ++row) {
    if (mean_share(grid, row, on_all.span) > mean_share(grid, hottest, on_all.span)) hottest = row;
  }
  if (!grid.cpus.empty()) filter.cpus = {grid.cpus[hottest]};
}

void TopModel::widen() { filter = {.event = filter.event}; }

void TopModel::show_list(TopList list) {
  list_ = list;
  cursor_ = 0;
}

void TopModel::next_grouping() {
  if (list_ == TopList::cgroups) {
    do {
      grouping_ = id_at<Grouping>((index_of(grouping_) + 1) % kGroupingTable.size());
    } while (grouping_ != Grouping::cgroup && groups().empty());
  }
  show_list(TopList::cgroups);
}

size_t TopModel::rows() const {
  return std::array{functions_.size(), profile_.processes.size(), groups().size(), findings().size(),
                    stuck_ ? stuck_->size() : 0}[index_of(list_)];
}

void TopModel::move_cursor(int rows_down) {
  cursor_ = static_cast<size_t>(std::max<int64_t>(
      0, std::min(static_cast<int64_t>(cursor_) + rows_down, static_cast<int64_t>(rows()) - 1)));
}

void TopModel::enter() {
  if (cursor_ >= rows() || list_ == TopList::findings) return;
  if (list_ == TopList::processes) filter.pids = {profile_.processes[cursor_].pid};
  if (list_ == TopList::stuck && stuck_) filter.pids = {(*stuck_)[cursor_].thread.pid};
  if (list_ == TopList::cgroups) filter = narrowed_to_share(filter, grouping_, groups()[cursor_]);
  if (list_ != TopList::functions) {
    // A process that is stuck has no functions that ran.
    show_list(list_ == TopList::stuck ? list_ : TopList::functions);
    return;
  }
  const FunctionRow row = functions_[cursor_];
  const FlameName& name = profile_.tree.names[row.name];
  if (name.role <= FrameRole::thread) return;
  expanded_ = name.text == expanded_ ? "" : name.text;
  list_functions();
  cursor_ = static_cast<size_t>(std::ranges::find_if(functions_,
                                                     [&row](const FunctionRow& one) {
                                                       return one.name == row.name &&
                                                              one.role == FunctionRow::Role::function;
                                                     }) -
                                functions_.begin());
}

std::string TopModel::save(const std::string& path) const {
  if (std::error_code ignored; path == "-" || std::filesystem::exists(path, ignored))
    throw Error("{} exists; give a new name", path);
  const Query all{{history().start, recording_->span().end}, filter.event, {}, KindSet().set()};
  OutputFile out(path, 0600);
  extract_segment(inquiry(), all, WalkedEvents::all, out, [](double) {});
  out.finish();
  return fmt::format("Saved {} in {}", format_duration(all.span.length()), path);
}

}  // namespace corescope
