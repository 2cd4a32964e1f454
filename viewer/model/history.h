#pragma once

#include <optional>
#include <vector>

namespace corescope {

/// Back and forward, as in a browser.
template <class Place>
class History {
 public:
  /// The place that is being shown; null before the first.
  Place* current() { return places_.empty() ? nullptr : &places_[position_]; }

  /// Forgets what lay ahead.
  void visit(Place place) {
    if (!places_.empty()) places_.resize(++position_);
    places_.push_back(std::move(place));
  }

  bool can_go(int steps) const { return position_ + static_cast<size_t>(steps) < places_.size(); }
  std::optional<Place> go(int steps) {
    return can_go(steps) ? std::optional(places_[position_ += static_cast<size_t>(steps)]) : std::nullopt;
  }

 private:
  std::vector<Place> places_;
  size_t position_ = 0;
};

}  // namespace corescope
