#include "fleet/digests/sample_sums.h"

#include "analysis/recording/labels.h"

namespace corescope {

std::optional<Nanos> time_of_sample(const EventInfo& event) {
  if (event.is_clock) return 0ns;
  return event.period > 0ns ? std::optional(event.period) : std::nullopt;
}

SampleSums::SampleSums(const Inquiry& inquiry, const Segment& segment)
    : event_(segment.header().events.front()), each_(time_of_sample(event_).value_or(0ns)) {
  const auto dictionary = inquiry.dictionary(segment, segment.span.end, false);
  of_stack_.resize(dictionary->leaf.size());
  absl::flat_hash_map<std::tuple<std::string, std::string, CgroupId>, ThreadId> firsts;
  for (const Thread& thread : dictionary->threads) {
    namesakes_.push_back(firsts
                             .try_emplace({thread_label(thread), thread.process, thread.cgroup},
                                          id_at<ThreadId>(namesakes_.size()))
                             .first->second);
  }
}

void SampleSums::add(const Track& track) {
  busy_.resize(std::max(busy_.size(), track.samples.size() + 1));
  size_t count = 0;
  // With no branch on whether it is busy, which nothing predicts.
  for (const Sample& sample : track.samples) {
    busy_[count] = &sample;
    count += is_busy(sample.kind) ? 1 : 0;
  }
  for (const Sample* sample : std::span(busy_).first(count)) {
    const uint64_t samples = event_.samples_in(sample->weight);
    const FlameValue value{samples, each_ == 0ns ? sample->weight : samples * each_.count()};
    const ThreadId thread =
        index_of(sample->thread) < namesakes_.size() ? namesakes_[index_of(sample->thread)] : sample->thread;
    Sum* const sum =
        index_of(sample->stack) < of_stack_.size() ? &of_stack_[index_of(sample->stack)] : nullptr;
    if (sum != nullptr && (sum->thread == thread || sum->value.samples == 0)) {
      sum->thread = thread;
      sum->value += value;
    } else {
      others_[{thread, sample->stack}] += value;
    }
  }
}

SumsByTask SampleSums::take() && {
  others_.reserve(others_.size() + of_stack_.size());
  for (size_t stack = 0; stack < of_stack_.size(); ++stack) {
    const auto& [thread, value] = of_stack_[stack];
    if (value.samples != 0) others_[{thread, id_at<StackId>(stack)}] += value;
  }
  return std::move(others_);
}

}  // namespace corescope
