#pragma once

#include <optional>

#include "formats/bytes/file.h"
#include "formats/model/readings.h"
// Each recorder listens on a datagram socket that is named after its folder, in a folder of its user's.

namespace corescope {

class MarkSocket {
 public:
  /// Throws if it cannot listen. `recording` must exist.
  explicit MarkSocket(const std::string& recording);
  MarkSocket(const MarkSocket&) = delete;
  ~MarkSocket();

  int descriptor() const { return socket_.descriptor(); }
  /// Never waits.
  std::vector<Mark> receive(MonoTime now) const;

 private:
  std::string path_;
  File socket_;
};

/// To the recorder that writes to `recording`, or to all that this user can reach. Returns how many took it.
size_t send_mark(const std::string& text, const std::optional<std::string>& recording);

}  // namespace corescope
