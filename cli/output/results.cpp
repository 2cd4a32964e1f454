#include "cli/output/results.h"

#include <nlohmann/json.hpp>

#include <cerrno>

#include "formats/bytes/output_file.h"
#include "formats/text/console.h"

namespace corescope {

void write_result(std::string_view bytes, const std::optional<std::string>& path) {
  end_progress();
  write_file(path.value_or("-"), bytes);
}

std::string notes_for_file(std::span<const std::string> notes, const std::optional<std::string>& path) {
  if (notes.empty() || path.value_or("-") == "-") return {};
  std::string text = "\n";
  for (const std::string& note : notes) text += "Note: " + note + "\n";
  return text;
}

std::string json_text(const Json& value) {
  return value.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

std::string json_line(const Json& value) { return value.dump(-1, ' ', true, Json::error_handler_t::replace); }

double unix_seconds(WallTime time) {
  return static_cast<double>(floor_to(time, 1us).time_since_epoch() / 1us) / 1e6;
}

Json span_json(WallInterval span, const Recording& recording) {
  if (!recording.has_times()) return {{"start", nullptr}, {"end", nullptr}};
  return {{"start", unix_seconds(span.start)}, {"end", unix_seconds(span.end)}};
}

Json caveats_json(const Caveats& caveats) {
  Json degraded = Json::array();
  for (const DegradedTime& time : caveats.degraded) {
    const std::optional<uint64_t> samples = time.samples();
    degraded.push_back({{"cause", kDegradationCauseNames[index_of(time.cause)]},
                        {"start", unix_seconds(time.span.start)},
                        {"end", unix_seconds(time.span.end)},
                        {"seconds", to_seconds(time.length)},
                        {"samples", samples ? Json(*samples) : Json()}});
  }
  return {{"has_loss", !caveats.losses.empty()}, {"degraded", std::move(degraded)}};
}

Json cpu_json(CpuId cpu) { return cpu == kUnknownCpu ? Json() : Json(cpu); }

Json pid_json(Pid pid) { return pid < 0 ? Json() : Json(pid); }

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

}  // namespace corescope
