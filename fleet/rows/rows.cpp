#include "fleet/rows/rows.h"

#include "analysis/spikes/spike_key.h"
#include "formats/bytes/hashing.h"
#include "formats/model/stack_key.h"
#include "formats/text/printable.h"

namespace corescope {
namespace {

/// A later release may have shipped a name that this one does not know.
template <class Enum>
Enum named_or(std::span<const std::string_view> names, std::string_view name, Enum otherwise) {
  const auto found = std::ranges::find(names, name);
  return found == names.end() ? otherwise : id_at<Enum>(static_cast<size_t>(found - names.begin()));
}

}  // namespace

Actor Actor::of(const NamedThread& thread) {
  const auto& [pod, name_space, container, unit] = thread.workload;
  Actor actor{0, thread.process, thread.comm, thread.cgroup, pod, name_space, container, unit};
  ByteWriter names;
  write_value(names, actor);
  actor.actor = stable_hash(names.view());
  return actor;
}

NamedThread Actor::thread() const {
  return {-1,
          -1,
          printable(comm),
          printable(process),
          cgroup,
          {printable(pod), printable(name_space), printable(container), printable(unit)}};
}

SpikeRow SpikeRow::of(const Spike& spike) {
  SpikeRow row{Actor::of(spike.thread()), spike.span.start, spike.span.end};
  row.score = spike.score;
  row.stack = spike_key(spike).value_or(0);
  row.function = spike.function;
  row.leaf = spike.leaf;
  row.pattern = kSpikePatternNames[index_of(spike.pattern)];
  row.kind = kSampleKindNames[index_of(spike.kind)];
  row.reason = kWaitReasonNames[index_of(spike.reason)];
  row.mechanism = kMechanismNames[index_of(spike.mechanism)];
  row.cpu = spike.cpu;
  row.cpus = spike.cpus;
  row.pid = spike.pid;
  row.tid = spike.tid;
  row.threads = spike.threads;
  row.occasions = static_cast<uint32_t>(spike.occasions);
  row.share = spike.share;
  row.usual = spike.usual;
  row.others_busy = spike.others_busy.value_or(-1);
  row.load = spike.load;
  row.usual_load = spike.usual_load;
  row.is_unusual = spike.is_unusual;
  row.is_constant = spike.is_constant;
  return row;
}

Spike SpikeRow::spike() const {
  Spike spike{{pid, tid, printable(process), printable(comm), printable(cgroup), printable(function),
               printable(leaf)},
              named_or(kSpikePatternNames, pattern, SpikePattern::burst),
              span(),
              cpu,
              cpus,
              share,
              usual};
  spike.workload = thread().workload;
  if (others_busy >= 0) spike.others_busy = others_busy;
  spike.kind = named_or(kSampleKindNames, kind, SampleKind::user);
  spike.reason = named_or(kWaitReasonNames, reason, WaitReason::unknown);
  spike.mechanism = named_or(kMechanismNames, mechanism, Mechanism::none);
  spike.load = load;
  spike.usual_load = usual_load;
  spike.threads = threads;
  spike.occasions = occasions;
  spike.is_unusual = is_unusual;
  spike.is_constant = is_constant;
  spike.score = score;
  return spike;
}

uint64_t StackNames::add_name(FlameName name) {
  const uint64_t key = name_key(name.text, name.role);
  names.try_emplace(key, std::move(name));
  return key;
}

uint64_t StackNames::add_stack(std::vector<uint64_t> frames) {
  const uint64_t key = stack_key(frames);
  stacks.try_emplace(key, std::move(frames));
  return key;
}

const FlameName& StackNames::name(uint64_t key) const {
  static const FlameName missing{"[names not stored]", "", FrameRole::note};
  const auto found = names.find(key);
  return found == names.end() ? missing : found->second;
}

std::span<const uint64_t> StackNames::frames(uint64_t stack) const {
  static constexpr std::array<uint64_t, 1> kMissing{};
  const auto found = stacks.find(stack);
  return found == stacks.end() || found->second.empty() ? std::span<const uint64_t>(kMissing) : found->second;
}

}  // namespace corescope
