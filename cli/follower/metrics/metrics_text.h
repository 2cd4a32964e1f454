#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

namespace corescope {

/// Writes Prometheus's text format. A metric that gets no value is left out: what is unknown is absent.
class MetricsText {
 public:
  using Labels = std::initializer_list<std::pair<std::string_view, std::string_view>>;

  /// Each begins a metric. `name` is without "corescope_", and a counter's is without "_total".
  MetricsText& gauge(std::string_view name, std::string_view help);
  MetricsText& counter(std::string_view name, std::string_view help);
  /// The labels' values may be any bytes.
  MetricsText& add(double value, Labels labels = {});

  const std::string& text() const { return text_; }

 private:
  MetricsText& begin(std::string name, std::string_view type, std::string_view help);

  std::string text_;
  std::string name_;
  std::string unwritten_heading_;
};

}  // namespace corescope
