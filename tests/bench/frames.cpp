//   frames REC WIDTH HEIGHT SCALE [threads|cpus]
// prints what the window's own work takes, in milliseconds, as "NAME TIME..." lines. With the last argument,
// it is that of a timeline of those which fills the window.
#include <fmt/format.h>

#include <random>

#include "recorder/control/own_process.h"
#include "tests/support/screenless_window.h"

namespace corescope {
namespace {

template <class Work>
double milliseconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return to_seconds(std::chrono::steady_clock::now() - start) * 1000;
}

/// From the request to the frame that shows the answer.
template <class Done>
double until(ScreenlessWindow& window, const Done& is_done) {
  return milliseconds_of([&] {
    for (window.frame(); !is_done(); window.frame()) {
      while (!window.woken.exchange(false)) std::this_thread::sleep_for(200us);
    }
  });
}

void time_clicks(ScreenlessWindow& window) {
  Document& document = window.document();
  std::mt19937_64 random(1);
  std::vector<double> times;
  while (times.size() < 40) {
    const WallTime time =
        document.bounds().start + Nanos(random() % static_cast<uint64_t>(document.bounds().length().count()));
    const CpuId cpu = document.recording().cpus()[random() % document.recording().cpus().size()];
    document.select_around({{cpu}, dragged_cells(time, time, 1s)});
    document.follow_selection();
    times.push_back(until(window, [&] { return !document.is_selecting(); }));
    window.settle();
  }
  fmt::print("click {:.2f}\n", fmt::join(times, " "));
}

/// Twice down to single ticks and back, at 60 frames a second.
void time_zooming(ScreenlessWindow& window) {
  const ImVec2 size = ImGui::GetIO().DisplaySize;
  std::vector<double> times;
  for (int frame = 0; frame < 640; ++frame) {
    ImGui::GetIO().MousePos = {size.x * (frame < 320 ? 0.3F : 0.6F), size.y * 0.25F};
    ImGui::GetIO().MouseWheel = frame % 4 != 0 ? 0 : (frame / 160 % 2 == 0 ? 1.0F : -1.0F);
    const Nanos before = thread_cpu_time();
    window.frame();
    times.push_back(to_seconds(thread_cpu_time() - before) * 1000);
    std::this_thread::sleep_for(16ms - scaled(1ms, times.back()));
  }
  fmt::print("frame {:.2f}\n", fmt::join(times, " "));
}

void time_an_hour(ScreenlessWindow& window) {
  Document& document = window.document();
  const Selection hour{{}, {document.bounds().end - 1h, document.bounds().end}};
  document.select(hour);
  const double first = until(window, [&] { return document.profile()->request.query.span == hour.span; });
  fmt::print("sketch {:.2f}\nhour {:.2f}\n", first,
             first + until(window, [&] { return !document.is_selecting(); }));
}

/// From a new view to the frame that shows its ticks. Each view is 0.6 of the last, about a random time.
void time_timeline(ScreenlessWindow& window, TrackOwners owners) {
  Document& document = window.document();
  const auto time_view = [&](WallInterval view) {
    document.view = view;
    const double time = until(window, [&] {
      const auto timeline = document.timeline().timeline();
      return timeline && !document.timeline().is_reading_ticks() && timeline->span.clipped_to(view) == view &&
             timeline->span.length() < (2 * view.length()) + 1s;
    });
    window.settle();
    return time;
  };
  document.options = {.tab = Tab::timeline, .filling = Panel::stacks, .tracks_of = owners};
  const WallInterval hour{document.bounds().end - 1h, document.bounds().end};
  fmt::print("first {:.2f}\n", time_view(hour));
  std::mt19937_64 random(1);
  std::vector<double> times;
  for (int dive = 0; dive < 3; ++dive) {
    const WallTime anchor = hour.start + Nanos(random() % static_cast<uint64_t>(hour.length().count()));
    while (document.view.length() > 100ms)
      times.push_back(time_view(zoomed(document.view, anchor, 0.6, hour, 1ms)));
    times.push_back(time_view(hour));
  }
  fmt::print("zoom {:.2f}\n", fmt::join(times, " "));
  // Every thread gets a row.
  for (int level = 0; level < 2; ++level) {
    for (const TrackRow& row : document.timeline().rows()) {
      if (!row.is_track()) document.timeline().change_choices().open[row.key] = true;
    }
    window.settle();
  }
  fmt::print("rows {}\n", document.timeline().rows().size());
  time_zooming(window);
}

}  // namespace
}  // namespace corescope

int main(int argc, char** argv) {
  using namespace corescope;
  if (argc != 5 && argc != 6) return 2;
  ScreenlessWindow window({std::stof(argv[2]), std::stof(argv[3])}, std::stof(argv[4]));
  window.open(argv[1]);
  if (argc == 6) {
    time_timeline(window, argv[5] == kTrackOwnersNames[0] ? TrackOwners::threads : TrackOwners::cpus);
    return 0;
  }
  time_clicks(window);
  time_zooming(window);
  window.settle();
  time_an_hour(window);
}
