#pragma once

#include <map>
#include <thread>

#include "recorder/marks/kernel_log.h"
#include "recorder/marks/mark_socket.h"
#include "recorder/pipeline/side_inbox.h"

namespace corescope {

/// Waits for the kernel's log lines and the user's marks, on a thread that sleeps while there are none.
class MarkThread {
 public:
  /// With no `recording`, it takes no marks.
  MarkThread(const std::string& recording, bool reads_kernel_log, SideInbox& inbox);
  ~MarkThread();

  /// The reason, for each of the two that cannot be had.
  const std::map<std::string, std::string>& unavailable() const { return unavailable_; }

 private:
  void run();
  std::vector<Mark> kernel_lines(MonoTime now, bool is_last);

  SideInbox& inbox_;
  std::optional<MarkSocket> socket_;
  std::optional<KernelLog> log_;
  std::map<std::string, std::string> unavailable_;
  MonoTime allowance_renewed_{-1h};  ///< Before the boot, since a service may start in its first seconds.
  size_t allowance_ = 0;
  uint64_t skipped_ = 0;
  File stop_;
  std::jthread thread_;
};

}  // namespace corescope
