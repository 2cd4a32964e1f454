#include "cli/output/results.h"

#include <nlohmann/json.hpp>

#include <cerrno>
#include <cstdio>

#include "formats/bytes/file.h"
#include "formats/error.h"

namespace corescope {

void write_result(std::string_view bytes, const std::optional<std::string>& path) {
  if (path && *path != "-") {
    write_file(*path, bytes);
  } else if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) != bytes.size() || std::fflush(stdout) != 0) {
    throw Error("cannot write to standard output: {}; make room, or send it elsewhere", errno_text(errno));
  }
}

std::string json_text(const Json& value) {
  return value.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

double unix_seconds(WallTime time) {
  return static_cast<double>(floor_to(time, 1us).time_since_epoch() / 1us) / 1e6;
}

}  // namespace corescope
