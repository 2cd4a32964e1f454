#include "analysis/views/difference.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/views/baseline.h"
#include "analysis/waits/wait_walk.h"
#include "formats/error.h"
#include "formats/model/busy_rates.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

/// Both have their siblings in the order of their names, so one walk pairs them.
class TreeUnion {
 public:
  TreeUnion(const ScaledProfile& before, const ScaledProfile& after) : sides_{&before, &after} {
    for (size_t side = 0; side < 2; ++side) names_[side].resize(sides_[side]->profile.tree.names.size());
    std::map<std::pair<std::string_view, FrameRole>, uint32_t> numbers;
    result_.tree.names.clear();
    for (size_t side = 0; side < 2; ++side) {
      std::ranges::transform(
          sides_[side]->profile.tree.names, names_[side].begin(), [&](const FlameName& name) {
            const auto [entry, added] = numbers.try_emplace({name.text, name.role}, numbers.size());
            if (added) result_.tree.names.push_back(name);
            return entry->second;
          });
    }
  }

  /// In the union's names.
  uint32_t name_of(size_t side, uint32_t name) const { return names_[side][name]; }

  FlameDifference build() {
    result_.tree.nodes.reserve(sides_[0]->profile.tree.nodes.size() + sides_[1]->profile.tree.nodes.size());
    result_.self.reserve(result_.tree.nodes.capacity());
    result_.tree.shortened = sides_[0]->profile.tree.shortened + sides_[1]->profile.tree.shortened;
    result_.self.emplace_back();
    std::vector<Level> open{
        {0,
         {1, 1},
         {sides_[0]->profile.tree.nodes[0].subtree_end, sides_[1]->profile.tree.nodes[0].subtree_end}}};
    while (!open.empty()) {
      if (open.back().next != open.back().end) {
        open.push_back(add_child(open.back()));
      } else {
        result_.tree.nodes[open.back().node].subtree_end = static_cast<uint32_t>(result_.tree.nodes.size());
        open.pop_back();
      }
    }
    lay_out();
    return std::move(result_);
  }

 private:
  /// A node of the union, and the children of its two sources that are still to come.
  struct Level {
    uint32_t node = 0;
    std::array<uint32_t, 2> next{}, end{};
  };

  Level add_child(Level& parent) {
    std::array<bool, 2> takes{parent.next[0] != parent.end[0], parent.next[1] != parent.end[1]};
    if (takes[0] && takes[1]) {
      const FlameName& one = sides_[0]->profile.tree.name_of(parent.next[0]);
      const FlameName& other = sides_[1]->profile.tree.name_of(parent.next[1]);
      const auto order = std::tie(one.text, one.role) <=> std::tie(other.text, other.role);
      takes = {std::is_lteq(order), std::is_gteq(order)};
    }
    std::vector<FlameNode>& nodes = result_.tree.nodes;
    Level child{static_cast<uint32_t>(nodes.size())};
    nodes.push_back({0, parent.node, nodes[parent.node].depth + 1});
    BeforeAndAfter& self = result_.self.emplace_back();
    for (size_t side = 0; side < 2; ++side) {
      if (!takes[side]) continue;
      const FlameNode& source = sides_[side]->profile.tree.nodes[parent.next[side]];
      nodes.back().name = names_[side][source.name];
      nodes.back().self.samples += source.self.samples;
      (side == 0 ? self.before : self.after) = sides_[side]->value_of(source.self);
      child.next[side] = parent.next[side] + 1;
      child.end[side] = parent.next[side] = source.subtree_end;
    }
    return child;
  }

  void lay_out() {
    std::vector<FlameNode>& nodes = result_.tree.nodes;
    result_.total = result_.self;
    for (size_t node = nodes.size() - 1; node > 0; --node)
      result_.total[nodes[node].parent] += result_.total[node];
    const double scale = 1e12 / std::max(result_.total[0].before + result_.total[0].after, 1e-12);
    for (size_t node = nodes.size() - 1; node > 0; --node) {
      nodes[node].self.weight = std::llround((result_.self[node].before + result_.self[node].after) * scale);
      nodes[nodes[node].parent].total += nodes[node].total += nodes[node].self;
    }
    std::vector<uint64_t> filled(nodes.size());
    for (size_t node = 1; node < nodes.size(); ++node) {
      filled[node] = nodes[node].left = filled[nodes[node].parent];
      filled[nodes[node].parent] += nodes[node].total.weight;
    }
  }

  std::array<const ScaledProfile*, 2> sides_;
  std::array<std::vector<uint32_t>, 2> names_;
  FlameDifference result_;
};

EventInfo event_of(const ComparedSide& side) { return side.inquiry.recording.event_named(side.query.event); }

/// How long the profiles with no times say that they ran together; nothing unless all do.
std::optional<Nanos> stated_length(const Recording& recording) {
  std::map<std::pair<std::string, std::string>, Nanos> by_profile;
  for (const Segment& segment : recording.segments()) {
    const SegmentHeader& header = segment.header();
    const auto length = parse_duration(header.fact("profile_seconds"));
    if (!length) return std::nullopt;
    by_profile[{header.fact("source"), header.fact("profile_start")}] = *length;
  }
  Nanos sum{};
  for (const auto& [profile, length] : by_profile) sum = std::min(sum + length, kMaxTime);
  return sum;
}

bool has_length(const ComparedSide& side) {
  return side.inquiry.recording.has_times() || stated_length(side.inquiry.recording) > 0ns;
}

DifferenceUnit unit_for(const ComparedSide& before, const ComparedSide& after) {
  if (after.query.wants_waits()) return DifferenceUnit::cpu_time;
  if (!has_length(before) || !has_length(after)) return DifferenceUnit::percent;
  const auto tells_time = [](const EventInfo& event) { return event.is_clock || event.period > 0ns; };
  if (tells_time(event_of(before)) && tells_time(event_of(after))) return DifferenceUnit::cpu_time;
  return before.query.event == after.query.event ? DifferenceUnit::events : DifferenceUnit::percent;
}

/// How much of its event a fully busy CPU of the side has in a second; 0 if load does not go by weight.
double busy_rate_of(const ComparedSide& side) {
  double highest = 0;
  for (const Segment& segment : side.inquiry.recording.segments()) {
    const auto event = std::ranges::find(segment.header().events, side.query.event, &EventInfo::name);
    if (event != segment.header().events.end())
      highest = std::max(highest, mean_busy_rate(*event, side.query.cpus));
  }
  return highest;
}

ScaledProfile scaled_profile(const Profile& profile, const EventInfo& event, double busy_rate,
                             DifferenceUnit unit, double seconds) {
  const FlameTree& tree = profile.tree;
  if (unit == DifferenceUnit::percent)
    return {profile, 0, 100 / static_cast<double>(std::max<uint64_t>(1, tree.total().weight))};
  if (unit == DifferenceUnit::events) return {profile, 0, 1 / seconds};
  if (tree.weight_is_time && !event.is_clock) return {profile, 0, 1e-6 / seconds};
  if (busy_rate > 0) return {profile, 0, 1000 / busy_rate / seconds};
  return event.is_clock ? ScaledProfile{profile, 0, 1e-6 / seconds}
                        : ScaledProfile{profile, 1000 * to_seconds(event.period) / seconds, 0};
}

/// Fills in one side of each. They come from its whole stacks, of which its tree may have lost frames.
void add_functions(const ScaledProfile& scale, const TreeUnion& both, size_t side,
                   std::vector<NamedChange>& changes) {
  const auto part = side == 0 ? &BeforeAndAfter::before : &BeforeAndAfter::after;
  for (const FunctionShare& function : scale.profile.functions) {
    NamedChange& change = changes[both.name_of(side, function.name)];
    change.self.*part = scale.value_of(function.self);
    change.total.*part = scale.value_of(function.total);
  }
}

/// `changes` has an entry for each name. Names are numbered in no fixed order, so equal changes go by their
/// text.
std::vector<NamedChange> largest_changes_first(std::vector<NamedChange> changes, const FlameTree& tree) {
  for (uint32_t name = 0; name < changes.size(); ++name) changes[name].name = name;
  std::erase_if(changes,
                [&](const NamedChange& one) { return tree.names[one.name].role <= FrameRole::thread; });
  std::ranges::sort(changes, {}, [&](const NamedChange& one) {
    return std::tie(tree.names[one.name].text, tree.names[one.name].role);
  });
  std::ranges::stable_sort(changes, std::greater(), [](const NamedChange& one) {
    return std::pair(std::abs(one.self.change()), std::abs(one.total.change()));
  });
  return changes;
}

}  // namespace

ComparedSide usual_side(const Inquiry& inquiry, Query query) {
  const WallInterval own = std::exchange(query.span, around(inquiry.recording, query.span));
  return {inquiry, std::move(query), own};
}

Nanos sampled_time(const ComparedSide& side) {
  if (!side.inquiry.recording.has_times()) {
    if (const auto stated = stated_length(side.inquiry.recording)) return *stated;
  }
  const auto counted_part = [&side](WallInterval span) {
    span = span.clipped_to(side.query.span);
    return std::max(0ns, span.length()) - std::max(0ns, span.clipped_to(side.except).length());
  };
  Nanos time{};
  for (const Segment& segment : side.inquiry.recording.segments()) {
    if (side.query.wants_waits() && !segment.header().has_waits()) continue;
    if (std::ranges::count(segment.header().events, side.query.event, &EventInfo::name) != 0)
      time += counted_part(segment.span);
  }
  const auto cpus = std::ssize(side.query.cpus.empty() ? side.inquiry.recording.cpus() : side.query.cpus);
  for (const WallGap& gap : side.inquiry.gaps(side.query.span)) {
    if (side.query.has_cpu(gap.cpu) && is_blind(gap.reason)) time -= counted_part(gap.span) / cpus;
  }
  return std::max(time, 0ns);
}

std::vector<uint32_t> Difference::grown_path() const {
  std::vector<uint32_t> path;
  for (uint32_t node = 0;;) {
    const std::vector<uint32_t> children = flame.tree.children_of(node);
    const auto most = std::ranges::max_element(
        children, {}, [this](uint32_t child) { return flame.total[child].change(); });
    if (most == children.end() || flame.total[*most].change() <= std::max(0.0, flame.self[node].change()) ||
        (node != 0 && flame.total[*most].change() < flame.total[node].change() / 4))
      return path;
    path.push_back(node = *most);
  }
}

ComparedSide treated_alike(ComparedSide before, const ComparedSide& after) {
  if (before.query.wants_waits())
    before.query.idle_waits =
        shows_idle_waits(after.inquiry.recording, after.query) ? IdleWaits::shown : IdleWaits::aside;
  return before;
}

Difference compare_profiles(const ScaledProfile& before, const ScaledProfile& after, DifferenceUnit unit,
                            ThreadState state) {
  TreeUnion both(before, after);
  Difference result{both.build()};
  result.flame.unit = unit;
  result.flame.tree.counted_noun = after.profile.tree.counted_noun;
  std::vector<NamedChange> changes(result.flame.tree.names.size());
  add_functions(before, both, 0, changes);
  add_functions(after, both, 1, changes);
  result.functions = largest_changes_first(std::move(changes), result.flame.tree);
  for (const uint32_t node : result.flame.tree.children_of(0))
    result.threads.push_back(
        {result.flame.tree.nodes[node].name, result.flame.total[node], result.flame.total[node]});
  std::ranges::stable_sort(result.threads, std::greater(),
                           [](const NamedChange& thread) { return std::abs(thread.self.change()); });
  result.samples = {static_cast<double>(before.profile.tree.total().samples),
                    static_cast<double>(after.profile.tree.total().samples)};
  if (unit == DifferenceUnit::percent)
    result.notes.emplace_back("the two have no common clock, so each is in shares of its own samples");
  result.caveats_before = before.profile.caveats;
  result.caveats_after = after.profile.caveats;
  if (const double most = std::max(result.samples.before, result.samples.after);
      most < 30 && state == ThreadState::running)
    result.notes.emplace_back(most == 0 ? "no sample matches either selection"
                                        : "with so few samples, much of the difference is chance");
  return result;
}

Difference build_difference(const ComparedSide& before, const ComparedSide& after, const Folding& folding) {
  const DifferenceUnit unit = unit_for(before, after);
  Profile one = build_profile(before.inquiry, treated_alike(before, after).query, before.except, {}, folding);
  one.stacks = {};
  Profile other = build_profile(after.inquiry, after.query, after.except, {}, folding);
  other.stacks = {};
  // Only now, when reading has found the damage, is it known for how long each side was sampled.
  const BeforeAndAfter seconds{to_seconds(sampled_time(before)), to_seconds(sampled_time(after))};
  if (!before.except.empty() && (seconds.before < 0.1 || !before.inquiry.recording.has_times()))
    throw Refusal(Remedy::select_part_or_base,
                  "nothing was sampled around the selection, so there is no usual behaviour");
  if (unit != DifferenceUnit::percent && std::min(seconds.before, seconds.after) == 0)
    throw Refusal(Remedy::list_recorded_times, "nothing was sampled in one of the two selections");

  std::array rates{busy_rate_of(before), busy_rate_of(after)};
  // One measure for both recordings, since the busiest core of the quieter one may not have been full.
  if (&before.inquiry.recording != &after.inquiry.recording && before.query.event == after.query.event &&
      std::ranges::min(rates) > 0)
    rates.fill(std::ranges::max(rates));
  Difference result = compare_profiles(scaled_profile(one, event_of(before), rates[0], unit, seconds.before),
                                       scaled_profile(other, event_of(after), rates[1], unit, seconds.after),
                                       unit, after.query.state);
  result.seconds = seconds;
  return result;
}

}  // namespace corescope
