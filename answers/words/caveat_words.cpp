#include "answers/words/caveat_words.h"

#include <fmt/format.h>

#include <set>

#include "analysis/views/flame_frames.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

struct CauseWords {
  std::string_view label;
  /// What follows the number of samples, if that is one and if it is not. Empty if all samples are affected.
  std::string_view of_one, of_many;
  std::string_view rest;
};

constexpr std::array<CauseWords, kDegradationCauseNames.size()> kCauseWords = {{
    {"stacks by frame pointers only", "", "",
     "stacks were walked by frame pointers only, to keep --max-overhead, so most are cut; record with a "
     "higher "
     "--max-overhead or a lower -F"},
    {"a lower sampling rate", "", "",
     "the sampling rate was lowered, to keep --max-overhead, so there are fewer samples and each weighs "
     "more; "
     "record with a higher --max-overhead"},
    {"user stacks shed", " lacks", " lack",
     " a user stack: unwinding had fallen behind, or a CPU had stalled; record with a lower -F, or with "
     "--unwind fp"},
    {"names or frames late", " lacks", " lack", " names or frames: a file or process did not answer in time"},
    {"names or frames given up for memory", " lacks", " lack",
     " names or frames, to keep --max-memory or since code was mapped too fast to follow; raising that limit "
     "helps with the former"},
    {"tasks outside the pid namespace", " is of a task outside the recorder's pid namespace, and has",
     " are of tasks outside the recorder's pid namespace, and have",
     " no pid, name or user stack; record in the host's pid namespace"},
    {"degraded samples", " is", " are",
     " degraded for a cause that this release does not know; a later corescope names it"},
}};

std::string counted_subject(const DegradedTime& time, const CauseWords& words) {
  if (words.of_many.empty()) return {};
  const uint64_t number = time.most_samples.value_or(time.least_samples);
  if (number == 0) return fmt::format("some samples{}", words.of_many);
  const std::string_view bound = time.samples() ? "" : (time.most_samples ? "up to " : "at least ");
  return fmt::format("{}{}{}", bound, counted(number, "sample"), number == 1 ? words.of_one : words.of_many);
}

}  // namespace

std::string describe_losses(std::span<const WallGap> gaps) {
  uint64_t samples = 0;
  bool uncounted = false;
  std::set<std::string_view> reasons;
  for (const WallGap& gap : gaps) {
    if (!is_loss(gap.reason)) continue;
    samples += gap.samples;
    uncounted = uncounted || gap.samples == 0;
    reasons.insert(kGapReasonNames[index_of(gap.reason)]);
  }
  if (reasons.empty()) return {};
  const std::string amount = samples == 0 ? "an unknown number of samples"
                                          : (uncounted ? "at least " : "") + counted(samples, "sample");
  return fmt::format("{} lost ({})", amount, fmt::join(reasons, ", "));
}

std::string describe_degraded(const DegradedTime& time, std::string_view whole) {
  const CauseWords& words = kCauseWords[index_of(time.cause)];
  return fmt::format("for {} of {}, {}{}", format_duration(time.length), whole, counted_subject(time, words),
                     words.rest);
}

std::vector<std::string> describe_all_but_losses(const Caveats& caveats, std::string_view whole) {
  std::vector<std::string> sentences;
  if (caveats.paused != 0ns)
    sentences.push_back(fmt::format("for {} of {}, sampling was paused, so what ran then is unknown",
                                    format_duration(caveats.paused), whole));
  for (const DegradedTime& time : caveats.degraded) sentences.push_back(describe_degraded(time, whole));
  const WaitCaveats& waits = caveats.waits;
  if (waits.lost != 0ns)
    sentences.push_back(
        fmt::format("{} of waiting time was lost in or around {}, since the recorder could not keep up",
                    format_duration(waits.lost), whole));
  if (waits.is_damaged) sentences.push_back(fmt::format("some waits of {} are lost to damage", whole));
  if (waits.unrecorded != 0ns)
    sentences.push_back(
        fmt::format("for {} of {}, waits were not recorded", format_duration(waits.unrecorded), whole));
  if (waits.estimated != 0ns)
    sentences.push_back(
        fmt::format("{} of the waiting time in {} is a rough estimate: common waits were thinned out, and a "
                    "kept one also counts for other threads that wait alike",
                    format_duration(waits.estimated), whole));
  if (waits.left_out != 0)
    sentences.push_back(
        fmt::format("{} lacks the unfinished waits of up to {}, since many others wait at the same places; "
                    "such a wait counts if it ended within an hour",
                    whole, counted(waits.left_out, "thread")));
  return sentences;
}

std::vector<std::string> describe_caveats(const Caveats& caveats, std::string_view whole) {
  std::vector<std::string> sentences = describe_all_but_losses(caveats, whole);
  if (!caveats.losses.empty())
    sentences.insert(sentences.begin(),
                     fmt::format("{} in or around {}", describe_losses(caveats.losses), whole));
  return sentences;
}

std::vector<std::string> describe_shortening(const FlameTree& tree) {
  if (tree.shortened == 0) return {};
  return {
      fmt::format("the stacks of {} are drawn without their middle, since a graph holds at most {} frames; "
                  "select less to see them",
                  counted(tree.shortened, "sample"), format_count(kMostFlameFrames))};
}

std::vector<std::string> label_caveats(const Caveats& caveats) {
  std::vector<std::string> labels;
  if (!caveats.losses.empty()) labels.push_back(describe_losses(caveats.losses));
  if (caveats.paused != 0ns) labels.push_back("paused for " + format_duration(caveats.paused));
  for (const DegradedTime& time : caveats.degraded)
    labels.push_back(
        fmt::format("{} for {}", kCauseWords[index_of(time.cause)].label, format_duration(time.length)));
  if (caveats.waits.has_loss()) labels.emplace_back("some waits lost");
  return labels;
}

}  // namespace corescope
