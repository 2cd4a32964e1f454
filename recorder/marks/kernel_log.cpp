#include "recorder/marks/kernel_log.h"

#include <fcntl.h>
#include <unistd.h>

#include "formats/error.h"
#include "formats/text/scanning.h"

namespace corescope {

std::optional<Mark> parse_kernel_record(std::string_view record) {
  std::string_view prefix = take_until(record, ';');
  const auto priority = parse_number<uint32_t>(take_until(prefix, ','));
  take_until(prefix, ',');
  const auto microseconds = parse_number<int64_t>(take_until(prefix, ','));
  if (!priority || !microseconds || *microseconds < 0 || *microseconds >= kMaxTime / 1us) return std::nullopt;
  return Mark{MonoTime(*microseconds * 1us), MarkSource::kernel, static_cast<uint8_t>(*priority & 7),
              std::string(take_until(record, '\n').substr(0, kMaxMarkBytes))};
}

KernelLog::KernelLog() : file_(File::open("/dev/kmsg", O_RDONLY | O_NONBLOCK)) {
  if (!file_ || ::lseek(descriptor(), 0, SEEK_END) < 0) throw Error("/dev/kmsg: {}", errno_text(errno));
}

std::vector<Mark> KernelLog::receive(MonoTime now) {
  constexpr size_t kMostAtOnce = 5000;
  std::vector<Mark> marks;
  bool overrun = false;
  std::array<char, 8192> record{};
  for (size_t read = 0; read < kMostAtOnce; ++read) {
    const ssize_t got = ::read(descriptor(), record.data(), record.size());
    overrun = overrun || (got < 0 && errno == EPIPE);
    if (got <= 0 && errno != EPIPE) break;
    if (auto mark = parse_kernel_record({record.data(), static_cast<size_t>(std::max<ssize_t>(got, 0))}))
      marks.push_back(std::move(*mark));
  }
  const MonoTime newest = marks.empty() ? now : marks.back().time;
  for (Mark& mark : marks) mark.time = std::clamp(now - (newest - mark.time), MonoTime(), now);
  if (overrun)
    marks.push_back(
        {now, MarkSource::recorder, 4, "kernel log lines were overwritten before they were read"});
  return marks;
}

}  // namespace corescope
