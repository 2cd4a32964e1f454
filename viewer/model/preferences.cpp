#include "viewer/model/preferences.h"

#include <fmt/format.h>

#include <filesystem>

#include "formats/bytes/file.h"
#include "formats/bytes/output_file.h"
#include "formats/error.h"
#include "formats/text/console.h"
#include "formats/text/scanning.h"

namespace corescope {

Preferences::Preferences(std::string folder) : folder_(std::move(folder)) {
  if (folder_.empty()) return;
  is_light_ = read_value(folder_ + "/theme") == "light";
  const std::string lines = read_file(folder_ + "/recent").value_or("");
  for (std::string_view rest = lines; !rest.empty();) {
    if (const std::string_view line = take_until(rest, '\n'); !line.empty()) recent_.emplace_back(line);
  }
}

std::string Preferences::users_folder() {
  const char* const state = std::getenv("XDG_STATE_HOME");
  const char* const home = std::getenv("HOME");
  if (state != nullptr && *state == '/') return fmt::format("{}/corescope", state);
  return home != nullptr ? fmt::format("{}/.local/state/corescope", home) : "";
}

void Preferences::add_recent(const std::string& path) {
  constexpr size_t kMostRecent = 10;
  std::error_code error;
  const std::string whole = std::filesystem::canonical(path, error);
  if (path == "-" || error || whole.find('\n') != std::string::npos) return;
  std::erase(recent_, whole);
  recent_.insert(recent_.begin(), whole);
  recent_.resize(std::min(recent_.size(), kMostRecent));
  store("recent", fmt::format("{}\n", fmt::join(recent_, "\n")));
}

void Preferences::set_light(bool is_light) {
  is_light_ = is_light;
  store("theme", is_light ? "light\n" : "dark\n");
}

void Preferences::store(const std::string& name, const std::string& text) const {
  if (folder_.empty()) return;
  std::error_code ignored;
  std::filesystem::create_directories(folder_, ignored);
  try {
    write_file(folder_ + "/" + name, text, 0600);
  } catch (const Error& error) {
    print_warning(error.what());
  }
}

}  // namespace corescope
