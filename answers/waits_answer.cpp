#include "answers/waits_answer.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "analysis/recording/code_owners.h"
#include "analysis/waits/wait_walk.h"
#include "answers/words/wait_words.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

Json thread_at_json(const ThreadAt& thread, size_t frames) {
  Json stack = Json::array();
  for (const FlameName& name : std::span(thread.stack).last(std::min(frames, thread.stack.size())))
    stack.push_back(name.text);
  const FlameName* own = own_function_of(thread.stack);
  return joined_objects(
      {{{"pid", pid_json(thread.pid)},
        {"tid", pid_json(thread.tid)},
        {"comm", thread.comm},
        {"process", text_or_null(thread.process)}},
       cgroup_json(thread.cgroup, thread.workload),
       {{"function", own != nullptr ? Json(own->text) : Json()}, {"stack", std::move(stack)}}});
}

Json waker_json(const std::optional<ThreadAt>& waker, size_t frames) {
  return waker ? thread_at_json(*waker, frames) : Json();
}

Json link_json(const ChainLink& link, size_t frames) {
  const bool is_known = link.time != 0ns;
  Json result = thread_at_json(link.thread, frames);
  result.update({{"state", is_known ? Json(link.reason ? "waiting" : "running") : Json()},
                 {"reason", reason_json(link.reason)},
                 {"seconds", is_known ? Json(to_seconds(link.time)) : Json()},
                 {"passed", link.passed},
                 {"waker", waker_json(link.waker, frames)}});
  return result;
}

}  // namespace

WaitsAnswer answer_waits(const AnswerScope& scope, const WaitsRequest& request) {
  WaitList list = list_waits(scope.inquiry, scope.query, {request.groups, request.of_each_group});
  WaitsAnswer answer{answer_about(scope, scope.query), std::move(list)};
  answer.caveats.waits = answer.list.caveats;
  if (const auto lack = lack_of_waits(scope.recording, scope.query.span))
    answer.notes.push_back(scope.words.of(*lack));
  if (answer.list.has_only_usual) {
    answer.choice = "these threads were stuck nowhere, so their idle waits are listed too";
  } else if (answer.list.idle != 0 && scope.query.idle_waits == IdleWaits::automatic) {
    answer.choice = fmt::format("{} of threads that had nothing to do {} put aside; {} shown lists them last",
                                counted(answer.list.idle, "wait"), answer.list.idle == 1 ? "is" : "are",
                                scope.words.parameter("idle-waits"));
  }
  return answer;
}

Json listed_waits_json(std::span<const ListedWait> waits, size_t frames) {
  Json list = Json::array();
  for (const ListedWait& wait : waits) {
    Json entry{{"start", unix_seconds(wait.span.start)}, {"end", unix_seconds(wait.span.end)}};
    entry.update(thread_at_json(wait.thread, frames));
    Json chain = Json::array();
    for (const ChainLink& link : wait.chain) chain.push_back(link_json(link, frames));
    entry.update({{"reason", reason_json(wait.reason)},
                  {"waker", waker_json(wait.waker, frames)},
                  {"chain", std::move(chain)},
                  {"cpu", cpu_json(wait.cpu)},
                  {"seconds", to_seconds(wait.inside)},
                  {"queued_seconds", to_seconds(wait.queued)},
                  {"weight_seconds", to_seconds(wait.weight)},
                  {"usual_seconds", wait.usual == 0ns ? Json() : Json(to_seconds(wait.usual))},
                  {"verdict", kWaitVerdictNames[index_of(wait.verdict)]},
                  {"still_waiting", wait.is_open},
                  {"began_earlier", wait.began_earlier},
                  {"group", wait.group},
                  {"together", wait.group_size}});
    list.push_back(std::move(entry));
  }
  return list;
}

Json waits_json(const WaitsAnswer& answer, size_t frames) {
  Json result = times_json(answer);
  result.update({{"waits", listed_waits_json(answer.list.waits, frames)},
                 {"unlisted", answer.list.unlisted},
                 {"idle_aside", answer.list.idle}});
  result.update(caveats_json(answer.caveats));
  result.update(wait_caveats_json(answer.caveats.waits));
  return result;
}

}  // namespace corescope
