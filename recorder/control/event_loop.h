#pragma once

#include <functional>
#include <memory>

#include "formats/model/ids.h"
#include "formats/model/time.h"

namespace corescope {

/// The draining thread's timer, signals and rings, on Boost.Asio.
class EventLoop {
 public:
  /// With `takes_signals`, from now until its end SIGINT, SIGTERM and SIGHUP stop the loop instead of the
  /// process.
  explicit EventLoop(bool takes_signals);
  ~EventLoop();

  /// Calls `ready` when the kernel has filled another quarter of the ring. Replaces the CPU's earlier watch.
  void watch_ring(CpuId cpu, int descriptor, std::function<void()> ready);

  /// Calls `ready` whenever the descriptor is readable. There is one such watch.
  void watch_wakeups(int descriptor, std::function<void()> ready);

  /// Has `tick` called within `delay`. Any thread may call it.
  void hasten(Nanos delay);

  /// Calls `tick` after `first`, again after each time that it returns, and whenever a child exits.
  /// Returns after `stop` or a signal.
  void run(Nanos first, std::function<Nanos()> tick);

  void stop();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace corescope
