// A flame tree as rows that open and close.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "formats/model/flame_tree.h"

namespace corescope {

struct CallRow {
  uint32_t node = 0;
  bool has_callees = false;
  bool is_open = false;
};

/// Remembers its rows by the names on the way to them, so that they stay as they are in the next selection.
class CallTree {
 public:
  /// The heaviest of some siblings first. Until the user says otherwise, the heaviest way is open for as long
  /// as it has a quarter of the time.
  std::vector<CallRow> rows_of(const FlameTree& tree) const;

  void set_open(const FlameTree& tree, uint32_t node, bool is_open);
  /// Opens it, its heaviest callee, and so on to the end.
  void open_heaviest_way(const FlameTree& tree, uint32_t node);

 private:
  absl::flat_hash_map<uint64_t, bool> open_;
};

}  // namespace corescope
