#pragma once

#include <map>
#include <string>

#include "recorder/host/host_paths.h"

namespace corescope {

/// Where tracefs is mounted. Throws if it is not.
std::string find_tracefs(const HostPaths& paths);

/// The layout of one tracepoint's records, which differs between kernels.
class Tracepoint {
 public:
  /// `name` is as "sched/sched_switch". Throws if the kernel has no such tracepoint.
  Tracepoint(const std::string& tracefs, const std::string& name);

  uint64_t id() const { return id_; }

  /// Both throw `MalformedData` if there is no such field, or the record ends before it.
  int64_t number(std::string_view record, std::string_view field) const;
  std::string text(std::string_view record, std::string_view field) const;

 private:
  struct Field {
    size_t offset = 0;
    size_t size = 0;
    bool is_dynamic = false;  ///< It holds the place of its text.
  };

  const Field& field_named(std::string_view name) const;

  uint64_t id_ = 0;
  std::map<std::string, Field, std::less<>> fields_;
};

}  // namespace corescope
