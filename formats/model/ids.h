#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace corescope {

/// The kernel's number for a CPU. Numbers may have gaps.
enum class CpuId : uint32_t {};
inline constexpr uint32_t kMaxCpus = 8192;
/// For imported samples that do not say where they were taken.
inline constexpr CpuId kUnknownCpu{kMaxCpus - 1};

/// A process or thread number, as the recorder's pid namespace sees it.
using Pid = int32_t;

// Positions in the tables of one segment. They mean nothing in another segment.
enum class EventId : uint32_t {};
enum class ModuleId : uint32_t {};
enum class FunctionId : uint32_t {};
enum class FrameId : uint32_t {};
enum class NodeId : uint32_t {};
enum class StackId : uint32_t {};
enum class ThreadId : uint32_t {};
enum class CgroupId : uint32_t {};

template <class Id>
  requires std::is_enum_v<Id>
constexpr size_t index_of(Id id) {
  return static_cast<size_t>(id);
}

template <class Id>
  requires std::is_enum_v<Id>
constexpr Id id_at(size_t index) {
  return static_cast<Id>(index);
}

}  // namespace corescope
