#pragma once

#include <string>
#include <vector>

namespace corescope {

/// What the window remembers from one run to the next, in files of one folder. It does without if they
/// cannot be written.
class Preferences {
 public:
  /// With no folder, it remembers nothing.
  explicit Preferences(std::string folder = {});
  /// corescope, in $XDG_STATE_HOME or ~/.local/state.
  static std::string users_folder();

  /// The latest first.
  const std::vector<std::string>& recent() const { return recent_; }
  void add_recent(const std::string& path);
  bool is_light() const { return is_light_; }
  void set_light(bool is_light);

 private:
  void store(const std::string& name, const std::string& text) const;

  std::string folder_;
  std::vector<std::string> recent_;
  bool is_light_ = false;
};

}  // namespace corescope
