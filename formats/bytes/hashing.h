#pragma once

#include <cstdint>
#include <string_view>

namespace corescope {

/// The same in every process and on every host, unlike Abseil's. `seed` may be the hash of earlier bytes.
uint64_t stable_hash(std::string_view bytes, uint64_t seed = 0);

}  // namespace corescope
