#pragma once

#include <cstddef>
#include <cstdint>

// The limits that hold for every format that is imported.

namespace corescope {

/// Far more than a thread's stack can hold of real frames.
inline constexpr size_t kMaxImportedFrames = 100'000;

/// The most that a file's counts or weights may add up to, so that no sum of them overflows unnoticed.
inline constexpr uint64_t kMaxImportedAmount = uint64_t{1} << 60;

}  // namespace corescope
