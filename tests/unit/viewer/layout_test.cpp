#include <catch2/catch.hpp>

#include "analysis/views/profile.h"
#include "formats/picture/heat_layout.h"
#include "tests/unit/analysis/opened_recording.h"
#include "viewer/model/flame_layout.h"
#include "viewer/model/navigation.h"

namespace corescope {
namespace {

WallInterval between(Nanos from, Nanos to) { return {kStagedStart + from, kStagedStart + to}; }

TEST_CASE("zooming keeps the time under the pointer, and the view inside the recording") {
  const WallInterval bounds = between(0s, 100s);
  CHECK(zoomed(bounds, kStagedStart + 25s, 0.5, bounds) == between(12500ms, 62500ms));
  CHECK(zoomed(between(90s, 100s), kStagedStart + 91s, 1e9, bounds) == bounds);
  CHECK(zoomed(bounds, kStagedStart, 1e-9, bounds).length() == 100ms);
  CHECK(panned(between(10s, 20s), 1h, bounds) == between(90s, 100s));
}

TEST_CASE("a drag in the subsecond heatmap selects a continuous interval") {
  const FoldedScale scale{kStagedStart, 10, 100, 1000};
  const WallInterval dragged = dragged_cells(scale.time_at(55, 790), scale.time_at(25, 290), 20ms);
  CHECK(dragged == between(2700ms, 5220ms));
  using Corners = std::vector<std::pair<int, int>>;
  CHECK(scale.outline_of(dragged) ==
        Corners{{20, 300}, {20, 0}, {50, 0}, {50, 780}, {60, 780}, {60, 1000}, {30, 1000}, {30, 300}});
  CHECK(scale.outline_of(between(2100ms, 2500ms)) == Corners{{20, 900}, {20, 500}, {30, 500}, {30, 900}});
}

TEST_CASE("every lane can be hit, however many there are") {
  for (const size_t cpus : {1U, 2U, 96U, 256U}) {
    const LaneLayout layout = LaneLayout::fit(cpus, 380, 26);
    CHECK(layout.height() <= 380);
    for (size_t lane = 0; lane <= cpus; ++lane) CHECK(layout.lane_at(layout.top_of(lane) + 0.5F) == lane);
  }
}

TEST_CASE_METHOD(OpenedRecording,
                 "flame boxes are as wide as their share, and a search counts a stack once") {
  const FlameTree tree = build_profile(recording, query({.comm = {"shop"}})).tree;
  const auto widths = [&tree](uint32_t zoom) {
    std::map<std::string, float> result;
    for (const FlameBox& box : lay_out_flame(tree, zoom, 400))
      result[tree.name_of(box.node).text] = box.right - box.left;
    return result;
  };
  CHECK(widths(0).at("hash") == Approx(300));
  CHECK(widths(0).at("write") == Approx(100));
  const auto zoomed_in = widths(static_cast<uint32_t>(tree.nodes.size() - 1));
  CHECK(zoomed_in.at("write") == Approx(400));
  CHECK_FALSE(zoomed_in.contains("hash"));
  CHECK(search_flame(tree, "serve|hash").matched.samples == 40);
  CHECK(search_flame(tree, "wri").matched.samples == 10);
  CHECK_FALSE(search_flame(tree, "(").error.empty());
}

}  // namespace
}  // namespace corescope
