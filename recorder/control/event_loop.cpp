#include "recorder/control/event_loop.h"

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <fcntl.h>

#include <csignal>
#include <map>

namespace corescope {

namespace asio = boost::asio;
using boost::system::error_code;

class EventLoop::State {
 public:
  struct Watch {
    asio::posix::stream_descriptor descriptor;
    std::function<void()> ready;
  };

  void await_ring(const std::shared_ptr<Watch>& watch) {
    watch->descriptor.async_wait(asio::posix::descriptor_base::wait_read,
                                 [this, weak = std::weak_ptr(watch)](error_code error) {
                                   const auto alive = weak.lock();
                                   if (error || !alive) return;
                                   await_ring(alive);
                                   alive->ready();
                                 });
  }

  void await_timer(Nanos delay) {
    timer.expires_after(delay);
    timer.async_wait([this](error_code error) {
      if (!error) await_timer(tick());
    });
  }

  void await_signal() {
    signals.async_wait([this](error_code error, int number) {
      if (error) return;
      if (number != SIGCHLD) {
        context.stop();
        return;
      }
      await_signal();
      await_timer(0ns);
    });
  }

  asio::io_context context{1};
  asio::steady_timer timer{context};
  asio::signal_set signals{context};
  std::map<CpuId, std::shared_ptr<Watch>> watches;
  std::function<Nanos()> tick;
};

EventLoop::EventLoop(bool takes_signals) : state_(std::make_unique<State>()) {
  if (!takes_signals) return;
  for (const int number : {SIGINT, SIGTERM, SIGCHLD}) state_->signals.add(number);
  // Under nohup, a hang-up is to be ignored.
  struct sigaction hang_up{};
  if (::sigaction(SIGHUP, nullptr, &hang_up) == 0 && hang_up.sa_handler != SIG_IGN)
    state_->signals.add(SIGHUP);
}

EventLoop::~EventLoop() = default;

void EventLoop::watch_ring(CpuId cpu, int descriptor, std::function<void()> ready) {
  // Asio closes what it watches, so it gets a duplicate.
  const int duplicate = ::fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
  // With no descriptor to spare, the timer alone drains this ring.
  if (duplicate < 0) return;
  state_->await_ring(state_->watches[cpu] = std::make_shared<State::Watch>(
                         State::Watch{{state_->context, duplicate}, std::move(ready)}));
}

void EventLoop::watch_wakeups(int descriptor, std::function<void()> ready) {
  watch_ring(kUnknownCpu, descriptor, std::move(ready));
}

void EventLoop::hasten(Nanos delay) {
  asio::post(state_->context, [this, delay] {
    if (state_->timer.expiry() > asio::steady_timer::clock_type::now() + delay) state_->await_timer(delay);
  });
}

void EventLoop::run(Nanos first, std::function<Nanos()> tick) {
  state_->tick = std::move(tick);
  state_->await_signal();
  state_->await_timer(first);
  state_->context.run();
}

void EventLoop::stop() { state_->context.stop(); }

}  // namespace corescope
