#include "symbolizer/code/lookahead.h"

namespace corescope {
namespace {

template <class Lane, class Step>
void advance_each(std::vector<Lane>& lanes, const Step& step) {
  for (size_t place = 0; place < lanes.size();) {
    if (step(lanes[place])) {
      ++place;
    } else {
      lanes[place] = lanes.back();
      lanes.pop_back();
    }
  }
}

}  // namespace

void Lookahead::add(const AddressSpace& code, const Registers& registers, MemoryCopy stack) {
  lanes_.push_back({registers.values[kIp], registers.values[kSp], registers.values[kBp], stack, &code});
}

bool Lookahead::fetch_site(Lane& lane, const OpenDictionary& names) {
  if (lane.address - lane.start >= lane.length) {
    const auto* range = lane.code->find(lane.address);
    if (range == nullptr || range->value->owner.expired()) return false;
    const Mapping& mapping = *range->value;
    lane.start = range->start;
    lane.length = range->end - range->start;
    lane.to_file_offset = mapping.record.file_offset - mapping.record.start;
    lane.module = mapping.module;
    lane.module->begin_use(names, {});
  }
  const uint64_t offset = lane.address + lane.to_file_offset;
  if (offset >= SiteTable::kOffsetLimit) return false;
  lane.module->prefetch_site(static_cast<uint32_t>(offset));
  return true;
}

bool Lookahead::fetch_caller(Lane& lane) {
  const auto offset = static_cast<uint32_t>(lane.address + lane.to_file_offset);
  const CodeSite* site = lane.module->known_site(offset);
  if (site == nullptr) {
    if (lane.steps_to_new_site <= index_of(LookupStep::contents))
      return lane.module->prefetch_new_site(offset, LookupStep{lane.steps_to_new_site++});
    site = lane.module->add_rule(offset);
  }
  lane.steps_to_new_site = 0;
  const UnwindRule rule = site->rule;
  if (rule.kind != UnwindRule::Kind::offset || (rule.base != kSp && rule.base != kBp)) return false;
  const uint64_t cfa = (rule.base == kSp ? lane.sp : lane.bp) + static_cast<uint64_t>(int64_t{rule.value});
  // From the registers that a function saves up to its return address.
  constexpr uint64_t kSavedBytes = 56;
  const uint64_t end = cfa - lane.stack.base;
  if (cfa <= lane.sp || end > lane.stack.bytes.size()) return false;
  __builtin_prefetch(&lane.stack.bytes[end - 1]);
  __builtin_prefetch(&lane.stack.bytes[end - std::min(end, kSavedBytes)]);
  lane.sp = cfa;
  lane.bp_slot = rule.bp_slot;
  return true;
}

bool Lookahead::go_to_caller(Lane& lane, const OpenDictionary& names) {
  if (lane.steps_to_new_site != 0) return true;
  if (!lane.stack.read(lane.sp - sizeof(uint64_t), lane.address)) return false;
  --lane.address;
  if (lane.bp_slot != 0) lane.stack.read(lane.sp + static_cast<uint64_t>(int64_t{lane.bp_slot} * 8), lane.bp);
  return fetch_site(lane, names);
}

void Lookahead::run(const OpenDictionary& names) {
  advance_each(lanes_, [&names](Lane& lane) { return fetch_site(lane, names); });
  for (size_t depth = 0; !lanes_.empty() && depth < kMaxUserFrames; ++depth) {
    advance_each(lanes_, [](Lane& lane) { return fetch_caller(lane); });
    advance_each(lanes_, [&names](Lane& lane) { return go_to_caller(lane, names); });
  }
  lanes_.clear();
}

}  // namespace corescope
