#include "cli/follower/metrics/metrics_text.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <utility>

#include "formats/text/printable.h"

namespace corescope {

MetricsText& MetricsText::begin(std::string name, std::string_view type, std::string_view help) {
  name_ = std::move(name);
  unwritten_heading_ = fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help, type);
  return *this;
}

MetricsText& MetricsText::gauge(std::string_view name, std::string_view help) {
  return begin(fmt::format("corescope_{}", name), "gauge", help);
}

MetricsText& MetricsText::counter(std::string_view name, std::string_view help) {
  return begin(fmt::format("corescope_{}_total", name), "counter", help);
}

MetricsText& MetricsText::add(double value, Labels labels) {
  text_ += std::exchange(unwritten_heading_, {}) + name_;
  char separator = '{';
  for (const auto& [name, bytes] : labels) {
    // What is printable is valid UTF-8, and has no line ends.
    text_ += fmt::format("{}{}=\"{}\"", std::exchange(separator, ','), name,
                         absl::StrReplaceAll(printable(bytes), {{"\\", "\\\\"}, {"\"", "\\\""}}));
  }
  text_ += fmt::format("{} {}\n", separator == ',' ? "}" : "", value);
  return *this;
}

}  // namespace corescope
