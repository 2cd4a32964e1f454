#include "answers/words/stack_fault_words.h"

#include <nlohmann/json.hpp>

#include "formats/text/quantities.h"
#include "formats/text/scanning.h"

namespace corescope {
namespace {

struct FaultWords {
  std::string_view key;
  std::string reason;
  std::string remedy;
};

FaultWords words_for(const StackFault& fault, bool had_bpf) {
  using Kind = StackFault::Kind;
  switch (fault.kind) {
    case Kind::deeper_than_copy:
      if (!had_bpf)
        return {"deeper_than_copy",
                "they are deeper than the copy of the stack, which ends early at a page that was never used",
                "record with BPF and without --stack-size, which copies stacks of 256 KB"};
      return {"deeper_than_copy", "they are deeper than the copy of the stack",
              "a thread's copy ends at 288 KB, or sooner if the recorder falls behind, which a lower -F "
              "prevents; a fiber's ends at --stack-size, which can be up to 63K"};
    case Kind::lost_in_file:
      return {"lost_in_file", fmt::format("the way to the caller was lost in {}", fault.subject),
              "build it with -fasynchronous-unwind-tables or -fno-omit-frame-pointer"};
    case Kind::lost_in_generated_code:
      return {"lost_in_generated_code", "the way to the caller was lost in generated code",
              "have its runtime keep frame pointers"};
    case Kind::lost_in_language:
      return {"lost_in_language", fmt::format("the way on was lost among their {} frames", fault.subject),
              "their inner frames are right, and nothing mends the rest"};
    case Kind::too_many_frames:
      return {"too_many_frames", "they have more frames than are kept",
              "their inner frames are right, and nothing mends the rest"};
    case Kind::shed:
      return {"shed", "the recorder had no room or time for them",
              "record with a lower -F or a higher --max-memory"};
    case Kind::stripped_file:
      return {"stripped_file", fmt::format("{} is stripped", fault.subject),
              "install its debug file, and run `corescope symbolize` for what is recorded already"};
    case Kind::unread_file:
      if (fault.subject.empty())
        return {
            "unread_file", "the recorder did not know what code was mapped there",
            "record with sudo; if you did, the process ended or mapped code too fast for its map to be read"};
      return {"unread_file", fmt::format("{} could not be read", fault.subject),
              "record with sudo, and keep the file until the process has run for a second"};
    case Kind::nameless_generated_code:
      return {"nameless_generated_code", "their generated code has no names",
              "have its runtime write a perf map or a jitdump file, as `node --perf-basic-prof` does for "
              "WebAssembly"};
    case Kind::code_gone:
      return {"code_gone", "their code was freed, or the process had exited, before its names were read",
              "only code that lasts for a third of a second is sure to have its name"};
    case Kind::no_language: break;
  }
  std::string_view rest = fault.subject;
  const std::string_view reason = take_until(rest, ';');
  return {"no_language", std::string(reason), std::string(trimmed(rest))};
}

}  // namespace

std::vector<std::string> describe_poor_stacks(const PoorStacks& stacks) {
  std::vector<std::string> lines;
  for (const PoorProcess& process : stacks.processes) {
    for (const StackFault& fault : process.faults) {
      const FaultWords words = words_for(fault, stacks.had_bpf);
      const std::string extent =
          fault.samples == 0
              ? "only native frames"
              : fmt::format("{:.0f}% of {} {}", percent_of(fault.samples, process.samples),
                            counted(process.samples, "stack"), fault.cuts() ? "cut" : "nameless");
      lines.push_back(fmt::format("{}: {}, since {}; {}", process.name, extent, words.reason, words.remedy));
    }
  }
  return lines;
}

Json poor_stacks_json(const PoorStacks& stacks) {
  Json list = Json::array();
  for (const PoorProcess& process : stacks.processes) {
    Json faults = Json::array();
    for (const StackFault& fault : process.faults) {
      const FaultWords words = words_for(fault, stacks.had_bpf);
      faults.push_back({{"fault", words.key},
                        {"samples", fault.samples == 0 ? Json() : Json(fault.samples)},
                        {"reason", words.reason},
                        {"remedy", words.remedy}});
    }
    const auto known = [&process](uint64_t count) { return process.samples == 0 ? Json() : Json(count); };
    list.push_back({{"comm", process.name},
                    {"pid", process.pid ? Json(*process.pid) : Json()},
                    {"samples", known(process.samples)},
                    {"cut", known(process.cut)},
                    {"nameless", known(process.nameless)},
                    {"faults", std::move(faults)}});
  }
  return list;
}

}  // namespace corescope
