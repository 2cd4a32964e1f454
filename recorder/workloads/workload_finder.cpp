#include "recorder/workloads/workload_finder.h"

namespace corescope {
namespace {

/// A container's files may appear after its first sample. The pause doubles, so the last try is after 32 s.
constexpr int kTriesForNewCgroup = 8;
constexpr Nanos kFirstSearchPause = 250ms;

bool has_all_names(const CgroupIds& ids, const Workload& names) {
  return (ids.pod_uid.empty() || !names.pod.empty()) &&
         (ids.container_id.empty() || !names.container.empty());
}

std::vector<NameQuestion> answered(std::vector<NameQuestion> questions, NameSource source,
                                   const std::vector<std::string>& roots) {
  const NodeFolder first(roots.front());
  if (first) source(first, questions);
  for (const std::string& root : std::span(roots).subspan(1)) {
    if (const NodeFolder node(root); node && !node.is_same_as(first)) source(node, questions);
  }
  return questions;
}

}  // namespace

void WorkloadFinder::note_cgroups(std::span<const std::string> of_dictionary) {
  for (; known_of_dictionary_ < of_dictionary.size(); ++known_of_dictionary_)
    note_cgroup(of_dictionary[known_of_dictionary_]);
}

void WorkloadFinder::note_cgroups(const std::vector<Reading>& readings) {
  for_each_cgroup(readings, [this](const std::string& cgroup) { note_cgroup(cgroup); });
}

void WorkloadFinder::note_cgroup(const std::string& cgroup) {
  // About 2,500 pods and containers in a segment, of which the recorder then has several copies.
  constexpr size_t kMostBytes = size_t{1} << 20;
  constexpr size_t kBytesBesidePath = 200;
  if (present_bytes_ > kMostBytes || present_.contains(cgroup)) return;
  CgroupIds ids = ids_in_cgroup(cgroup);
  if (ids.pod_uid.empty() && ids.container_id.empty()) return;
  present_bytes_ += cgroup.size() + kBytesBesidePath;
  const auto known = earlier_.find(cgroup);
  const bool is_new = known == earlier_.end();
  const Workload& names = present_[cgroup] = is_new ? Workload() : known->second;
  if (names != Workload()) news_[cgroup] = names;
  // One more try in each segment finds what was missed, and a container's new name.
  searches_.try_emplace(cgroup, Search{std::move(ids), is_new ? kTriesForNewCgroup : 1, kFirstSearchPause});
}

void WorkloadFinder::look(MonoTime now) {
  std::erase_if(searches_, [now](const auto& entry) {
    return entry.second.tries_left == 0 && entry.second.due <= now && entry.second.unasked.none();
  });
  for (auto& [cgroup, search] : searches_) {
    if (search.due > now || search.tries_left == 0) continue;
    --search.tries_left;
    search.due = now + std::exchange(search.pause, 2 * search.pause);
    search.unasked.set();
  }
  for (size_t source = 0; source < kNameSources.size(); ++source) {
    if (!is_running(errand_of_source_[source])) send_to(source, now);
  }
}

void WorkloadFinder::send_to(size_t source, MonoTime now) {
  // An errand is then over in some milliseconds, and holds up none that a sample waits for.
  constexpr size_t kMostQuestions = 256;
  std::vector<NameQuestion> questions;
  for (auto& [cgroup, search] : searches_) {
    if (!search.unasked[source] || questions.size() == kMostQuestions) continue;
    search.unasked.reset(source);
    questions.push_back({cgroup, search.ids, {}});
  }
  if (questions.empty()) return;
  errand_of_source_[source] = send_errand(
      errands_, Errand::kNodeFiles, now,
      [questions = std::move(questions), source, roots = roots_](Machine& /*machine*/) {
        return answered(questions, kNameSources[source], roots);
      },
      [this](const std::vector<NameQuestion>& answers) {
        for (const NameQuestion& answer : answers) take(answer);
      });
}

void WorkloadFinder::take(const NameQuestion& question) {
  const bool is_present = present_.contains(question.cgroup);
  StoredWorkloads& table = is_present ? present_ : earlier_;
  const auto entry = table.find(question.cgroup);
  if (entry == table.end()) return;
  const Workload before = entry->second;
  add_names(entry->second, question.answer);
  if (is_present && entry->second != before) news_[question.cgroup] = entry->second;
  if (has_all_names(question.ids, entry->second)) searches_.erase(question.cgroup);
}

bool WorkloadFinder::expects_news(MonoTime now) const {
  constexpr Nanos kLongestExpected = 1s;
  return std::ranges::any_of(errand_of_source_, [&](const WaitPointer& errand) {
    return is_running(errand) && now - errand->since < kLongestExpected;
  });
}

void WorkloadFinder::end_segment() {
  earlier_ = std::exchange(present_, {});
  present_bytes_ = known_of_dictionary_ = 0;
  // Or a source that hangs would keep every search alive.
  std::erase_if(searches_, [this](const auto& entry) { return !earlier_.contains(entry.first); });
}

}  // namespace corescope
