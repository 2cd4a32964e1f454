#include "recorder/counters/kernel_file.h"

#include <fcntl.h>
#include <unistd.h>

#include "formats/error.h"
#include "formats/text/scanning.h"

namespace corescope {

KernelFile::KernelFile(std::string path) : path_(std::move(path)), file_(File::open(path_, O_RDONLY)) {
  if (!file_) throw Error("{}: {}", path_, errno_text(errno));
}

std::string_view KernelFile::read() {
  constexpr size_t kLargest = size_t{64} << 20;
  for (size_t used = 0;;) {
    if (used > kLargest) malformed();
    if (used == buffer_.size()) buffer_.resize(std::max<size_t>(64, 2 * used));
    const ssize_t got = TEMP_FAILURE_RETRY(
        ::pread(file_.descriptor(), &buffer_[used], buffer_.size() - used, static_cast<off_t>(used)));
    if (got < 0) throw Error("{}: {}", path_, errno_text(errno));
    if (got == 0) return {buffer_.data(), used};
    used += static_cast<size_t>(got);
  }
}

uint64_t KernelFile::read_number() {
  std::array<char, 32> digits{};
  const ssize_t got = ::pread(file_.descriptor(), digits.data(), digits.size(), 0);
  if (got < 0) throw Error("{}: {}", path_, errno_text(errno));
  std::string_view text(digits.data(), static_cast<size_t>(got));
  return take_number(text);
}

void KernelFile::malformed() const { throw Error("{}: its content is not as the kernel writes it", path_); }

uint64_t KernelFile::take_number(std::string_view& rest) const {
  const auto number = parse_number<uint64_t>(take_word(rest));
  if (!number) malformed();
  return *number;
}

std::optional<uint64_t> number_after(std::string_view text, std::string_view key) {
  while (!text.empty()) {
    std::string_view line = take_until(text, '\n');
    if (!line.starts_with(key) || line.find_first_of(" :", key.size()) != key.size()) continue;
    line.remove_prefix(key.size() + 1);
    return parse_number<uint64_t>(take_word(line));
  }
  return std::nullopt;
}

std::vector<uint32_t> numbered_entries(const std::string& folder, std::string_view prefix) {
  std::vector<uint32_t> numbers;
  for (const std::string_view name : list_folder(folder)) {
    if (!name.starts_with(prefix)) continue;
    if (const auto number = parse_number<uint32_t>(name.substr(prefix.size()))) numbers.push_back(*number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

std::optional<uint64_t> Growth::to(uint64_t value, Width width) {
  const auto last = std::exchange(last_, value);
  if (!last) return std::nullopt;
  if (value >= *last) return value - *last;
  // A reset looks the same as a wrap, but from anywhere.
  constexpr uint64_t kPlausible = uint64_t{1} << 24;
  const uint64_t around = value + (uint64_t{1} << 32) - *last;
  return width == Width::bits32 && *last <= UINT32_MAX && around < kPlausible ? std::optional(around)
                                                                              : std::nullopt;
}

}  // namespace corescope
