#include "answers/json/values.h"

#include <nlohmann/json.hpp>

#include <cmath>

#include "analysis/recording/labels.h"

namespace corescope {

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

Json workload_json(const Workload& workload) {
  Json keys;
  for (const WorkloadFilter& part : kWorkloadFilters)
    keys[std::string(part.key())] = text_or_null(workload.*part.name);
  return keys;
}

Json cgroup_json(const std::string& path, const Workload& workload) {
  Json keys{{"cgroup", text_or_null(path)}, {"cgroup_label", text_or_null(cgroup_label(path, workload))}};
  keys.update(workload_json(workload));
  return keys;
}

Json joined_objects(std::initializer_list<Json> objects) {
  Json all = Json::object();
  for (const Json& object : objects) all.update(object);
  return all;
}

Json times_json(const Answer& answer) {
  const auto time = [&answer](WallTime known) {
    return answer.has_times ? Json(unix_seconds(known)) : Json();
  };
  return {{"start", time(answer.query.span.start)},
          {"end", time(answer.query.span.end)},
          {"wall_clock", answer.has_wall_clock}};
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
  return {{"has_loss", caveats.has_loss()}, {"degraded", std::move(degraded)}};
}

Json wait_caveats_json(const WaitCaveats& caveats) {
  return {{"lost_wait_seconds", to_seconds(caveats.lost)},
          {"estimated_wait_seconds", to_seconds(caveats.estimated)},
          {"seconds_without_waits", to_seconds(caveats.unrecorded)},
          {"waiting_threads_left_out", caveats.left_out}};
}

void forget_wait_caveats(Json& object) {
  Json keys = wait_caveats_json({});
  keys["idle_seconds_aside"] = nullptr;
  for (const auto& [key, value] : keys.items()) {
    if (object.contains(key)) object[key] = nullptr;
  }
}

Json with_host(const Answer& answer, const Json& row) {
  return answer.host.empty() ? row : joined_objects({{{"host", answer.host}}, row});
}

Json cpu_json(CpuId cpu) { return cpu == kUnknownCpu ? Json() : Json(cpu); }

Json reason_json(std::optional<WaitReason> reason) {
  return reason && reason != WaitReason::unknown ? Json(kWaitReasonNames[index_of(*reason)]) : Json();
}

Json pid_json(Pid pid) { return pid < 0 ? Json() : Json(pid); }

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json rows_json(const Table& table) {
  Json rows = Json::array();
  for (const std::vector<TableValue>& values : table.rows) {
    Json& row = rows.emplace_back(Json::object());
    for (size_t place = 0; place < values.size(); ++place) {
      const TableColumn& column = table.columns[place];
      Json& out = row[column.key];
      const double scale = std::pow(10.0, std::max(column.decimals, 2));
      if (const auto* whole = std::get_if<int64_t>(&values[place])) out = *whole;
      if (const auto* number = std::get_if<double>(&values[place]))
        out = column.decimals < 0 ? *number : std::round(*number * scale) / scale;
      if (const auto* text = std::get_if<std::string>(&values[place])) out = *text;
      if (const auto* time = std::get_if<WallTime>(&values[place])) out = unix_seconds(*time);
    }
  }
  return rows;
}

Json marks_json(std::span<const WallMark> marks) {
  Json list = Json::array();
  for (const WallMark& mark : marks)
    list.push_back({{"time", unix_seconds(mark.time)},
                    {"source", kMarkSourceNames[index_of(mark.source)]},
                    {"level", mark.level},
                    {"text", mark.text}});
  return list;
}

}  // namespace corescope
