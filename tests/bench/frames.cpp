//   frames REC WIDTH HEIGHT SCALE    prints what the window's own work takes, in milliseconds, as "NAME
//   TIME..." lines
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
    ImGui::GetIO().MousePos = {size.x * (frame < 320 ? 0.3F : 0.6F), size.y * 0.2F};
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

}  // namespace
}  // namespace corescope

int main(int argc, char** argv) {
  using namespace corescope;
  if (argc != 5) return 2;
  ScreenlessWindow window({std::stof(argv[2]), std::stof(argv[3])}, std::stof(argv[4]));
  window.open(argv[1]);
  time_clicks(window);
  time_zooming(window);
  window.settle();
  time_an_hour(window);
}
