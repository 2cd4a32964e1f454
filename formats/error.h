#pragma once

#include <fmt/core.h>

#include <functional>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

namespace corescope {

/// The project's one way to fail. The message is a single line: the subject, the cause and the remedy.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

/// The command line is wrong whatever the files and the host hold.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// Bytes do not follow their format. The caller knows the file's name and what can still be saved.
class MalformedData : public Error {
 public:
  using Error::Error;
};

/// Receives one-line reports of trouble that does not stop the work. May be called on any thread.
using WarningSink = std::function<void(const std::string&)>;

inline std::string errno_text(int code) { return std::generic_category().message(code); }

}  // namespace corescope
