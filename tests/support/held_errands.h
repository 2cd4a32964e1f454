#pragma once

#include <set>

#include "symbolizer/errands.h"

namespace corescope {

/// Does errands in `collect`, but not those to the places that a test says hang.
class HeldErrands final : public Errands {
 public:
  explicit HeldErrands(Machine& machine) : machine_(machine) {}

  bool start(Errand errand) override {
    ++started;
    waiting_.push_back(std::move(errand));
    return true;
  }

  bool collect() override {
    bool has_news = false;
    for (Errand& errand : std::exchange(waiting_, {})) {
      if (hanging.contains(errand.place)) {
        waiting_.push_back(std::move(errand));
        continue;
      }
      errand.work(machine_);
      errand.done(0ns);
      has_news = true;
    }
    return has_news;
  }

  bool has_time() const override { return is_in_time; }

  std::set<uint64_t> hanging;
  bool is_in_time = true;
  size_t started = 0;

 private:
  Machine& machine_;
  std::vector<Errand> waiting_;
};

}  // namespace corescope
