#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "formats/model/dictionary.h"
#include "symbolizer/offline/file_search.h"

namespace corescope {

struct SourcePlace {
  std::string function;  ///< Mangled, where it has such a name.
  std::string file;
  uint32_t line = 0;
};

/// The lines and inlined calls of one build of a program or library, through libdw.
class LineTable {
 public:
  /// Null if no file of the module's build id is found. `server` is asked last, unless it is empty.
  static std::unique_ptr<LineTable> find(const Module& module, const FileSearch& search,
                                         const std::string& server);
  ~LineTable();

  /// False if there are only symbols.
  bool has_lines() const;
  /// The function at a frame's address, and then each that is inlined there. Empty if nothing is known.
  std::vector<SourcePlace> places_at(uint64_t frame_address);

 private:
  class State;
  explicit LineTable(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace corescope
