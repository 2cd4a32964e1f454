#include "recorder/marks/mark_thread.h"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>

#include "formats/error.h"
#include "formats/text/quantities.h"
#include "recorder/control/own_process.h"
#include "recorder/host/host_facts.h"

namespace corescope {

MarkThread::MarkThread(const std::string& recording, bool reads_kernel_log, SideInbox& inbox)
    : inbox_(inbox), stop_(::eventfd(0, EFD_CLOEXEC)) {
  try {
    if (!recording.empty()) socket_.emplace(recording);
  } catch (const Error& error) {
    unavailable_["marks"] = error.what();
  }
  try {
    if (reads_kernel_log) log_.emplace();
  } catch (const Error& error) {
    unavailable_["kernel log"] = error.what();
  }
  thread_ = std::jthread([this] { run(); });
}

MarkThread::~MarkThread() { ::eventfd_write(stop_.descriptor(), 1); }

std::vector<Mark> MarkThread::kernel_lines(MonoTime now, bool is_last) {
  // A flood would otherwise push the samples off the disk.
  constexpr size_t kLinesInTenSeconds = 500;
  std::vector<Mark> lines = log_->receive(now);
  const bool renews = now - allowance_renewed_ >= 10s;
  if (renews) {
    allowance_renewed_ = now;
    allowance_ = kLinesInTenSeconds;
  }
  skipped_ += lines.size() - std::min(lines.size(), allowance_);
  lines.resize(std::min(lines.size(), allowance_));
  allowance_ -= lines.size();
  if (skipped_ != 0 && (renews || is_last))
    lines.push_back({now, MarkSource::recorder, 4,
                     counted(std::exchange(skipped_, 0), "kernel log line") + " of a flood left out"});
  return lines;
}

void MarkThread::run() {
  ::pthread_setname_np(::pthread_self(), "corescope-marks");
  favour_this_thread();
  std::array<pollfd, 3> watched = {{{stop_.descriptor(), POLLIN, 0},
                                    {socket_ ? socket_->descriptor() : -1, POLLIN, 0},
                                    {log_ ? log_->descriptor() : -1, POLLIN, 0}}};
  while (watched[0].revents == 0) {
    ::poll(watched.data(), watched.size(), skipped_ == 0 ? -1 : 1000);
    const MonoTime now = sample_clock_now();
    if (socket_) inbox_.add({{}, socket_->receive(now), {}});
    if (log_) inbox_.add({{}, kernel_lines(now, watched[0].revents != 0), {}});
    // A flood is then read in batches.
    if (skipped_ != 0) ::poll(watched.data(), 1, 100);
  }
}

}  // namespace corescope
