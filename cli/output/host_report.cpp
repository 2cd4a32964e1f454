#include "cli/output/host_report.h"

#include <nlohmann/json.hpp>

namespace corescope {

Json host_json(const EventProbes& probes, const std::vector<HostCheck>& checks) {
  const char* const own = probes.own_user_code == 0 ? "own" : "nothing";
  Json result{{"can_record", probes.whole_machine == 0 ? "machine" : own}, {"checks", Json::array()}};
  for (const HostCheck& check : checks)
    result["checks"].push_back({{"check", check.name},
                                {"ok", check.ok},
                                {"found", check.found},
                                {"cost", check.ok ? Json() : Json(check.cost)},
                                {"remedy", check.ok ? Json() : Json(check.remedy)}});
  return result;
}

}  // namespace corescope
