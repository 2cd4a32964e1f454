#include "viewer/model/document.h"

#include "analysis/views/hot_spot.h"
#include "analysis/views/layers.h"
#include "formats/text/console.h"

namespace corescope {
namespace {

ImportOptions with_progress(ImportOptions options) {
  options.progress = show_progress;
  return options;
}

GridJob::Compute grids_of(const Recording& recording) {
  return [&recording](const GridRequest& request, const std::stop_token& stop) {
    return build_layer_grid(recording, request.query, HeatLayer::samples, request.span, request.step,
                            request.rows, stop);
  };
}

}  // namespace

Document::Document(const std::string& path, const SelectionText& text, const std::function<void()>& wake)
    : recording_(
          path,
          [this](const std::string& message) {
            print_warning(message);
            const std::scoped_lock lock(warnings_mutex_);
            warnings_.push_back(message);
          },
          with_progress(import_options_for(text))),
      style_(time_style_for(text, recording_)),
      lanes_job_(grids_of(recording_), wake),
      chosen_job_(grids_of(recording_), wake),
      combined_job_(grids_of(recording_), wake),
      spike_job_(
          [this](const SpikeRequest& request, const std::stop_token& stop) {
            return spike_around(recording_, request.query, request.cell, stop);
          },
          wake),
      profile_job_([this](const Query& query,
                          const std::stop_token& stop) { return build_profile(recording_, query, stop); },
                   wake) {
  if (recording_.cpus().empty()) throw Error("{} holds no CPU; record again", path);
  filter = resolve_selection(text, recording_, style_);
  const Selection given{std::exchange(filter.cpus, {}), std::exchange(filter.span, recording_.span())};
  view = bounds();
  focus_time = given.span.start;
  chosen_cpu = given.cpus.empty() ? recording_.cpus().front() : given.cpus.front();
  end_progress();
  if (!text.names_a_time() && recording_.has_times()) {
    seeking_on_ = given.cpus;
    return;
  }
  select(given);
  const Nanos margin = std::max<Nanos>(given.span.length(), 60s);
  view = kept_within({given.span.start - margin, given.span.end + margin}, bounds());
}

WallInterval Document::bounds() const { return recording_.span(); }

Query Document::query_on(const std::vector<CpuId>& cpus) const {
  Query query = filter;
  query.cpus = cpus;
  return query;
}

void Document::select_hottest(const HeatGrid& lanes) {
  const std::vector<CpuId> cpus = std::exchange(seeking_on_, std::nullopt).value_or(std::vector<CpuId>());
  HeatGrid candidates = lanes;
  for (size_t cell = 0; cell < lanes.cpus.size() * lanes.columns; ++cell) {
    if (!query_on(cpus).has_cpu(lanes.cpus[cell / lanes.columns])) candidates.cells[cell] = {};
  }
  const auto hottest = lanes.cells.empty() ? std::nullopt : hottest_place(candidates);
  if (hottest) {
    select_spike({{lanes.cpus[hottest->row]}, lanes.cell_span(hottest->column)});
  } else {
    select({cpus, recording_.span()});
  }
}

void Document::update() {
  if (const auto lanes = lanes_job_.answer(); lanes && seeking_on_) select_hottest(lanes->result);
  if (const auto spike = spike_job_.answer(); spike && spike->request == awaited_spike_) {
    select({spike->request.query.cpus, spike->error.empty() ? spike->result : spike->request.cell});
  }
  if (!selection_) return;
  if (!awaited_spike_ && std::exchange(following_, false)) {
    focus_time = selection_->span.start + std::min<Nanos>(selection_->span.length() / 2, 20s);
  }
  Query query = query_on(selection_->cpus);
  query.span = selection_->span;
  profile_job_.request(query);
  profile_ = profile_job_.answer();
}

std::shared_ptr<const GridJob::Answer> Document::lanes(size_t columns) {
  Query in_view = filter;
  in_view.span = view;
  lanes_job_.request({filter, view, step_for(recording_, in_view, view, columns), HeatRows::each_cpu});
  return lanes_job_.answer();
}

std::shared_ptr<const GridJob::Answer> Document::subsecond(const std::vector<CpuId>& cpus,
                                                           WallInterval window) {
  GridJob& job = cpus.empty() ? combined_job_ : chosen_job_;
  Query in_window = filter;
  in_window.span = window;
  job.request({query_on(cpus), window, subsecond_step(recording_, in_window), HeatRows::combined_only});
  return job.answer();
}

bool Document::is_selecting() const {
  return seeking_on_ || awaited_spike_ || !selection_ || !profile_ ||
         profile_->request.span != selection_->span || profile_->request.cpus != selection_->cpus ||
         profile_job_.busy() || profile_ != profile_job_.answer();
}

bool Document::is_settled() const {
  return !is_selecting() && !lanes_job_.busy() && !chosen_job_.busy() && !combined_job_.busy();
}

void Document::select(Selection selection) {
  seeking_on_.reset();
  awaited_spike_.reset();
  if (!selection.cpus.empty() && !std::ranges::binary_search(selection.cpus, chosen_cpu))
    chosen_cpu = selection.cpus.front();
  selection_ = std::move(selection);
}

void Document::select_spike(const Selection& cell) {
  seeking_on_.reset();
  if (!cell.cpus.empty()) chosen_cpu = cell.cpus.front();
  awaited_spike_ = {query_on(cell.cpus), cell.span};
  spike_job_.request(*awaited_spike_);
}

void Document::go_to(const std::string& time) {
  const WallTime second = floor_to(parse_time(time, time_context_for(recording_, style_)), 1s);
  const WallInterval span{second, second + 1s};
  if (!span.overlaps(recording_.span())) {
    throw Error("the recording has nothing at {}; choose a time from {}", style_.full(second, 0),
                style_.range(recording_.span(), 0));
  }
  select({selection_ ? selection_->cpus : std::vector<CpuId>(), span});
  follow_selection();
  if (!view.overlaps(span)) view = panned(view, second - view.start - view.length() / 2, bounds());
}

std::vector<std::string> Document::warnings() const {
  const std::scoped_lock lock(warnings_mutex_);
  return warnings_;
}

}  // namespace corescope
