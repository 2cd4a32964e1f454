#include "symbolizer/offline/file_search.h"

#include <absl/strings/escaping.h>

#include <cstdlib>

#include "formats/text/scanning.h"
#include "symbolizer/elf/elf_file.h"

namespace corescope {
namespace {

std::string build_id_path(const std::string& build_id) {
  return "/.build-id/" + absl::BytesToHexString(build_id).insert(std::min<size_t>(2, build_id.size()), "/");
}

}  // namespace

std::string perf_cache_of(const std::string& build_id) {
  const char* home = std::getenv("HOME");
  return std::string(home != nullptr ? home : "") + "/.debug" + build_id_path(build_id);
}

bool is_same_build(std::string_view recorded, std::string_view found) {
  // perf keeps at most 20 bytes.
  found = found.substr(0, std::max<size_t>(recorded.size(), 20));
  return !found.empty() && recorded.starts_with(found) &&
         recorded.find_first_not_of('\0', found.size()) == std::string_view::npos;
}

std::vector<std::string> FileSearch::places_of(const std::string& path, const std::string& build_id) const {
  const std::string cache = perf_cache_of(build_id);
  const std::string debug = "/usr/lib/debug" + build_id_path(build_id) + ".debug";
  std::vector<std::string> places = {cache + "/elf", cache, path, cache + "/debug", debug};
  if (!symfs.empty()) {
    places.insert(places.begin(), {symfs + "/" + path, symfs + "/" + std::string(base_name(path))});
    places.push_back(symfs + debug);
  }
  return places;
}

File FileSearch::open(const std::string& path, const std::string& build_id) const {
  for (const std::string& place : places_of(path, build_id)) {
    const auto elf = ElfFile::open(File::open_regular(place));
    // A debug file has no code, and so no offsets.
    if (elf && is_same_build(build_id, elf->build_id()) && elf->section(".text") != nullptr)
      return elf->file().reopen_regular();
  }
  return {};
}

File FileSearch::open_any(const std::string& path) const {
  File file = symfs.empty() ? File() : File::open_regular(symfs + "/" + path);
  return file ? std::move(file) : File::open_regular(path);
}

}  // namespace corescope
