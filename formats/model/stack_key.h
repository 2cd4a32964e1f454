// Keys that are the same in every process and on every host. Databases hold them, so they must never change.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "formats/model/flame_tree.h"

namespace corescope {

/// The role counts, since a thread, a function of the kernel and one of a program may share a name.
uint64_t name_key(std::string_view text, FrameRole role);
/// Of the keys of its names, from the thread to the leaf.
uint64_t stack_key(std::span<const uint64_t> names);

/// Sixteen hexadecimal digits. Many readers of JSON would round a number of 64 bits.
std::string key_text(uint64_t key);
std::optional<uint64_t> parse_key(std::string_view text);

}  // namespace corescope
