#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>

#include "formats/model/degradation.h"
#include "symbolizer/machine.h"

namespace corescope {

/// How long samples wait for an errand. They hold their block back meanwhile, and a crash would lose it.
inline constexpr Nanos kErrandDeadline = 3s;

/// A question to the machine that may never be answered, because it touches what belongs to another program.
struct Errand {
  /// The places that are no device.
  static constexpr uint64_t kProc = ~uint64_t{0};
  static constexpr uint64_t kJitMaps = kProc - 1;
  static constexpr uint64_t kMemory = kProc - 2;
  static constexpr uint64_t kDebugFiles = kProc - 3;
  static constexpr uint64_t kNodeFiles = kProc - 4;

  /// Where it reads. Errands to one place tend to hang together, and must not hold up those to others.
  uint64_t place = kProc;
  /// Runs on any thread, and perhaps after its sender has gone. It may use only what it owns.
  std::function<void(Machine&)> work;
  /// Runs in `Errands::collect`, with the CPU time that the work took.
  std::function<void(Nanos)> done;
};

/// CPU time that is earned at a steady rate, and saved up to a limit.
class TimeAllowance {
 public:
  TimeAllowance(double cores, Nanos most_saved) : cores_(cores), most_saved_(most_saved) {}

  bool has_time(MonoTime now) const { return paid_until_ <= now; }

  void charge(Nanos cost, MonoTime now) {
    // However much was overdrawn, it is not made up for minutes later.
    constexpr Nanos kLongestDebt = 2s;
    paid_until_ = std::max(paid_until_, now - scaled(most_saved_, 1 / cores_)) + scaled(cost, 1 / cores_);
    paid_until_ = std::min(paid_until_, now + kLongestDebt);
  }

 private:
  double cores_;
  Nanos most_saved_;
  MonoTime paid_until_ = MonoTime::min();
};

/// What reading one process's map, or its JIT's, again and again may take.
inline constexpr double kCoresForOneProcess = 0.02;
inline constexpr Nanos kSavedForOneProcess = 1s;

/// Runs errands for one thread.
class Errands {
 public:
  virtual ~Errands() = default;

  /// Never waits. False if the errand is refused, because too many others hang.
  [[nodiscard]] virtual bool start(Errand errand) = 0;

  /// Calls `done` of the errands that have ended. False if there were none.
  virtual bool collect() = 0;

  /// False while the errands that read tables have used up their CPU time. Costly ones should then not be
  /// started.
  virtual bool has_time() const { return true; }
};

/// For those who can wait: does the work in `collect`.
class InlineErrands final : public Errands {
 public:
  explicit InlineErrands(Machine& machine) : machine_(machine) {}

  bool start(Errand errand) override {
    waiting_.push_back(std::move(errand));
    return true;
  }

  bool collect() override {
    const std::deque<Errand> errands = std::exchange(waiting_, {});
    for (const Errand& errand : errands) {
      errand.work(machine_);
      errand.done(0ns);
    }
    return !errands.empty();
  }

 private:
  Machine& machine_;
  std::deque<Errand> waiting_;
};

/// An errand as those who wait for it see it.
struct Wait {
  MonoTime since;
  bool is_over = false;
  Nanos cost{};
};
using WaitPointer = std::shared_ptr<Wait>;

inline bool is_running(const WaitPointer& wait) { return wait && !wait->is_over; }

/// Sends `work` to `place`, and later gives its result to `done`. That is the type's default value if the
/// work threw. Null if the errand was refused.
template <class Work, class Done>
WaitPointer send_errand(Errands& errands, uint64_t place, MonoTime now, Work work, Done done) {
  const auto result = std::make_shared<std::invoke_result_t<Work, Machine&>>();
  auto wait = std::make_shared<Wait>(Wait{now});
  const bool started =
      errands.start({place, [result, work = std::move(work)](Machine& machine) { *result = work(machine); },
                     [result, wait, done = std::move(done)](Nanos cost) {
                       wait->cost = cost;
                       wait->is_over = true;
                       done(std::exchange(*result, {}));
                     }});
  return started ? wait : nullptr;
}

/// One try at naming a sample, and what stood in its way.
struct Attempt {
  bool may_wait = true;
  bool waits = false;
  /// The sample is worth another try when this is over. Null if it waits for no errand in particular.
  WaitPointer wait;
  std::optional<DegradationCause> lack;
  /// The file that `lack` is about; empty if it is about the process.
  std::string lacking_file;

  /// True if the sample is to wait for something that was first asked for `waited` ago. Otherwise the
  /// caller must do without.
  bool await(const WaitPointer& errand, Nanos waited, std::string_view file = {}) {
    if (!may_wait || waited >= kErrandDeadline) {
      note(DegradationCause::late, file);
      return false;
    }
    if (!std::exchange(waits, true)) wait = errand;
    return true;
  }

  /// The same for an errand that is running, or null for one that was refused.
  bool await(const WaitPointer& errand, MonoTime now, std::string_view file = {}) {
    return await(errand, errand ? now - errand->since : kErrandDeadline, file);
  }

  void note(DegradationCause cause, std::string_view file = {}) {
    if (lack) return;
    lack = cause;
    lacking_file = file;
  }
};

}  // namespace corescope
