#include "answers/words/wording.h"

#include <fmt/format.h>

namespace corescope {
namespace {

std::string joined_clauses(const std::string& first, const std::string& second) {
  if (first.empty() || second.empty()) return first + second;
  return first + (first.ends_with(':') ? " " : "; ") + second;
}

}  // namespace

std::string Wording::advice_for(Remedy remedy, const std::string& subject) const {
  using enum Remedy;
  switch (remedy) {
    case none: break;
    case list_recorded_times:
      return name_of(AnswerKind::times) + " shows the times that were recorded, and the gaps";
    case select_fewer_ticks: return "choose fewer CPUs or a shorter time";
    case select_part_or_base: return "select a part of the recording, or something else to compare with";
    case select_more_samples: return "choose a longer time, or record with a higher -F";
    case select_fewer_hosts:
      return fmt::format("choose a shorter time, or fewer hosts with {} or {}", parameter("host"),
                         parameter("label"));
    case list_hosts: return name_of(AnswerKind::hosts) + " lists the hosts, with their times and labels";
    case record_stacks: return "`corescope record` also takes stacks";
    case record_whole_machine: return "`corescope record -a` samples all programs";
    case record_cpu_numbers: return "`corescope record` and `perf record --sample-cpu` keep them";
    case record_counters: return "that takes `corescope record` without --no-counters";
    case record_with_ours: return "`corescope record` would record that";
    case record_numa_maps: return "`corescope record --also-read numa_maps` reads it";
    case record_waits: return "`corescope record` keeps them, unless it is given --waits off";
    case allow_waits: return "`corescope doctor` on that host says how to mend that";
    case trace_scheduler:
      return fmt::format("that takes `corescope record --sched {}`", subject.empty() ? "CPUS" : subject);
    case trace_interrupts: return "that takes `corescope record --irq CPUS`";
    case trace_disks: return "that takes `corescope record --block`";
    case count_usual_events: return "that takes `corescope record --count cycles,instructions,cache-misses`";
    case count_any_event: return "that takes `corescope record --count EVENTS`";
    case import_series: return "that takes `corescope import --series FILE.csv`";
    case give_recording: return "give what `corescope record` or `perf record` wrote";
    case give_segments: return "give a folder that `corescope record` wrote, or one of its .cseg files";
    case give_start_time: return "give --start-time, or keep them apart";
    case give_day: return "--start-time gives the day";
    case give_zone: return "--tz names the zone of its times";
    case give_kallsyms: return "give --kallsyms a copy of the host's /proc/kallsyms";
    case give_symfs_folder: return "give --symfs one that holds the host's files at their paths";
    case give_programs:
      return "give --symfs a copy of the host's files, or unpack `perf archive` into ~/.debug";
    case give_other_folder: return "give -o another folder";
    case give_writable_folder: return "give -o a folder that you may write to";
    case import_first: return "`corescope import` it, and symbolize that";
  }
  return {};
}

std::string Wording::of(const Note& note) const {
  return joined_clauses(note.text, advice_for(note.remedy, note.subject));
}

std::vector<std::string> Wording::of_each(std::span<const Note> notes) const {
  std::vector<std::string> texts;
  texts.reserve(notes.size());
  for (const Note& note : notes) texts.push_back(of(note));
  return texts;
}

std::string summary_text(const Finding& finding, const Wording& words) {
  return words.of(finding.summary) + ".";
}

std::string next_step_text(const NextStep& next, const Recording& recording, const Wording& words) {
  const auto& [advice, look] = next;
  if (next.empty()) return {};
  return joined_clauses(words.of(advice),
                        look ? fmt::format("{} {}", words.call_for(*look, recording), look->purpose) : "") +
         ".";
}

}  // namespace corescope
