#include "formats/text/console.h"

#include <re2/re2.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>

#include "formats/error.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"

namespace corescope {

namespace {

std::atomic<bool> progress_is_shown = false;

}  // namespace

void show_progress(const std::string& subject, uint64_t done, uint64_t total) {
  static const bool on_terminal = ::isatty(STDERR_FILENO) != 0;
  static MonoTime due = std::chrono::steady_clock::now() + 300ms;
  if (!on_terminal || std::chrono::steady_clock::now() < due) return;
  due = std::chrono::steady_clock::now() + 100ms;
  const std::string amount = total == 0 ? format_size(done) : fmt::format("{:.0f}%", percent_of(done, total));
  std::fputs(fmt::format("\rcorescope: {}: {}\x1b[K", shortened(printable(subject), 50), amount).c_str(),
             stderr);
  progress_is_shown = true;
}

void end_progress() {
  if (progress_is_shown.exchange(false)) std::fputs("\r\x1b[K", stderr);
}

void print_notice(const std::string& message) {
  end_progress();
  // A message may repeat an argument, and an address that was given by mistake may hold a password.
  static const RE2 user(R"((\w://)\S*@|(^|\s)[^\s:/]+:[^\s/]+@)");
  static const RE2 query(R"((?i)(https?://[^\s?]*\?)\S*[^\s:;])");
  std::string text = printable(message);
  RE2::GlobalReplace(&text, user, "\\1\\2...@");
  RE2::GlobalReplace(&text, query, "\\1...");
  std::fputs(("corescope: " + text + "\n").c_str(), stderr);
}

void print_warning(const std::string& message) { print_notice("warning: " + message); }

int run_reporting_errors(const std::function<int()>& program) {
  try {
    return program();
  } catch (const UsageError& error) {
    print_notice(error.what());
    return 2;
  } catch (const std::bad_alloc&) {
    print_notice("out of memory; choose a smaller selection");
  } catch (const std::exception& error) {
    print_notice(error.what());
  }
  return 1;
}

}  // namespace corescope
