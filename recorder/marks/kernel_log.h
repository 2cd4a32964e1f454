#pragma once

#include "formats/bytes/file.h"
#include "formats/model/readings.h"

namespace corescope {

/// One record of /dev/kmsg, with its time on the kernel's own clock.
std::optional<Mark> parse_kernel_record(std::string_view record);

/// The lines that the kernel logs from now on.
class KernelLog {
 public:
  /// Throws if it cannot be read.
  KernelLog();

  int descriptor() const { return file_.descriptor(); }
  /// Never waits. Call as soon as there is something: the log's clock drifts from that of the samples, so
  /// lines are dated by their arrival.
  std::vector<Mark> receive(MonoTime now);

 private:
  File file_;
};

}  // namespace corescope
