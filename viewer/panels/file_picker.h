#pragma once

#include <optional>

#include "viewer/model/files.h"
#include "viewer/panels/drawing.h"

namespace corescope {

/// Asks for a file or a folder to open, or for a file to write.
class FilePicker {
 public:
  /// With a `suggestion`, it is for writing.
  FilePicker(std::string title, std::string suggestion, std::vector<std::string> recent);

  struct Outcome {
    bool is_over = false;
    std::string path;  ///< Empty if the user gave up.
  };
  Outcome draw();

 private:
  void enter(const std::string& folder);
  void accept(const std::string& typed);
  void draw_entries(Rect rect);
  void draw_card_contents(Rect room);

  std::string title_;
  bool is_saving_;
  std::vector<std::string> recent_;
  std::string folder_;
  std::vector<FolderEntry> entries_;
  std::string typed_;
  std::string remark_;
  /// The file that the user has been told would be replaced.
  std::string doomed_;
  int frames_to_focus_ = 2;
  bool is_new_folder_ = false;
  Outcome outcome_;
};

}  // namespace corescope
