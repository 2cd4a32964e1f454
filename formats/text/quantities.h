#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/model/ids.h"
#include "formats/model/time.h"

namespace corescope {

/// "3,8-11", as the kernel and taskset write it. Ascending, without repeats.
std::optional<std::vector<CpuId>> parse_cpu_list(std::string_view text);
/// The unknown CPU is "?" in both.
std::string format_cpu_list(std::span<const CpuId> ascending);

/// "CPU 3".
std::string cpu_label(CpuId cpu);

/// "90s", "1.5h", "1h30m", "250ms", "7d"; a bare number is seconds. Never negative.
std::optional<Nanos> parse_duration(std::string_view text);
/// "400 ms", "2.1 s", "5 min 3 s".
std::string format_duration(Nanos length);

inline constexpr uint64_t kSizeLimit = uint64_t{1} << 62;

/// "10G", "1.5GiB", "500MB", "4096". Every unit is a power of 1024. Empty from `kSizeLimit` on.
std::optional<uint64_t> parse_size(std::string_view text);
std::string format_size(uint64_t bytes);

/// "1,234,567".
std::string format_count(uint64_t count);
/// "1 sample", "2 samples".
std::string counted(uint64_t count, std::string_view noun);

inline double percent_of(uint64_t part, uint64_t whole) {
  return whole == 0 ? 0 : 100 * static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace corescope
