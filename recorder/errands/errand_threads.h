#pragma once

#include <absl/container/flat_hash_map.h>

#include "symbolizer/errands.h"

namespace corescope {

/// Runs errands on one thread, and on further ones while those that are running take long. A thread that
/// hangs is left to its fate, also at the end.
class ErrandThreads final : public Errands {
 public:
  /// Those that read tables may use `cores` on average; 0 is no limit. `on_news` is called on their thread
  /// when one has ended.
  ErrandThreads(std::shared_ptr<Machine> machine, double cores, std::function<void()> on_news);
  ErrandThreads(const ErrandThreads&) = delete;
  ~ErrandThreads() override;

  bool start(Errand errand) override;
  bool collect() override;
  bool has_time() const override;

  /// True while an errand has yet to be collected.
  bool is_busy() const { return !endings_.empty(); }

  /// Starts threads for errands that are held up by slow ones. Call it again within the time that it returns.
  std::optional<Nanos> look_after();

  /// True as soon as `collect` has something to do; false after `patience`.
  bool await_news(Nanos patience);

 private:
  class Shared;

  std::shared_ptr<Shared> shared_;
  /// These stay with the sender, so that no other thread ever frees what they hold.
  absl::flat_hash_map<uint64_t, std::function<void(Nanos)>> endings_;
  uint64_t next_number_ = 0;
};

}  // namespace corescope
