#include "analysis/views/caveats.h"

#include <fmt/format.h>

#include <set>

#include "formats/text/quantities.h"

namespace corescope {
namespace {

/// The parts of a selection that some stretches cover.
class CoveredTime {
 public:
  CoveredTime(WallInterval span, WallInterval except)
      : selected_(except.empty() ? std::vector{span}
                                 : std::vector{span.clipped_to({span.start, except.start}),
                                               span.clipped_to({except.end, span.end})}) {}

  /// Returns how much of `stretch` is selected.
  Nanos add(WallInterval stretch) {
    Nanos inside{};
    for (const WallInterval selected : selected_) {
      if (stretch.overlaps(selected)) inside += parts_.emplace_back(stretch.clipped_to(selected)).length();
    }
    return inside;
  }

  /// From the first part to the last, and the length of their union.
  std::pair<WallInterval, Nanos> measure() {
    if (parts_.empty()) return {};
    std::ranges::sort(parts_, {}, &WallInterval::start);
    WallTime reached = parts_.front().start;
    Nanos length{};
    for (const WallInterval part : parts_) {
      length += std::max(0ns, part.end - std::max(part.start, reached));
      reached = std::max(reached, part.end);
    }
    return {{parts_.front().start, reached}, length};
  }

 private:
  std::vector<WallInterval> selected_;
  std::vector<WallInterval> parts_;
};

DegradedTime degraded_by(DegradationCause cause, std::span<const WallDegradation> stretches,
                         const Query& query, WallInterval except) {
  DegradedTime time{cause};
  CoveredTime covered(query.span, except);
  for (const WallDegradation& stretch : stretches) {
    if (stretch.cause != cause || !query.has_cpu(stretch.cpu)) continue;
    const Nanos inside = covered.add(stretch.span);
    if (inside == 0ns) continue;
    if (inside == stretch.span.length()) time.least_samples += stretch.samples;
    if (stretch.samples == 0) time.most_samples.reset();
    if (time.most_samples) *time.most_samples += stretch.samples;
  }
  std::tie(time.span, time.length) = covered.measure();
  return time;
}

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
     " a user stack: unwinding had fallen behind; record with a lower -F, or with --unwind fp"},
    {"names or frames late", " lacks", " lack", " names or frames: a file or process did not answer in time"},
    {"names or frames given up for memory", " lacks", " lack",
     " names or frames, to keep --max-memory; raise that limit"},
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

Caveats caveats_in(const Recording& recording, const Query& query, WallInterval except) {
  Caveats caveats;
  CoveredTime paused(query.span, except);
  for (const WallGap& gap : recording.gaps(query.span)) {
    if (!query.has_cpu(gap.cpu)) continue;
    if (gap.reason == GapReason::paused) paused.add(gap.span);
    const WallInterval inside = gap.span.clipped_to(query.span);
    if (is_loss(gap.reason) && inside.clipped_to(except) != inside) caveats.losses.push_back(gap);
  }
  caveats.paused = paused.measure().second;
  const std::vector<WallDegradation> stretches = recording.degradations(query.span);
  for (size_t cause = 0; cause < kDegradationCauseNames.size(); ++cause) {
    const DegradedTime time = degraded_by(id_at<DegradationCause>(cause), stretches, query, except);
    if (time.length != 0ns) caveats.degraded.push_back(time);
  }
  return caveats;
}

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
  return sentences;
}

std::vector<std::string> describe_caveats(const Caveats& caveats, std::string_view whole) {
  std::vector<std::string> sentences = describe_all_but_losses(caveats, whole);
  if (!caveats.losses.empty())
    sentences.insert(sentences.begin(),
                     fmt::format("{} in or around {}", describe_losses(caveats.losses), whole));
  return sentences;
}

std::vector<std::string> label_caveats(const Caveats& caveats) {
  std::vector<std::string> labels;
  if (!caveats.losses.empty()) labels.push_back(describe_losses(caveats.losses));
  if (caveats.paused != 0ns) labels.push_back("paused for " + format_duration(caveats.paused));
  for (const DegradedTime& time : caveats.degraded)
    labels.push_back(
        fmt::format("{} for {}", kCauseWords[index_of(time.cause)].label, format_duration(time.length)));
  return labels;
}

}  // namespace corescope
