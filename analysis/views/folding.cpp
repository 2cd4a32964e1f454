#include "analysis/views/folding.h"

#include <re2/re2.h>

#include <map>

#include "analysis/views/stack_merger.h"
#include "formats/text/scanning.h"

namespace corescope {
namespace {

/// "worker-*" for "worker-3" and "worker-12". A name that has no like stays, such as "python3".
std::vector<FlameName> with_pools_merged(std::vector<FlameName> names) {
  static const RE2 number("[0-9]+");
  std::map<std::string, std::vector<FlameName*>> pools;
  for (FlameName& name : names) {
    if (name.role != FrameRole::thread) continue;
    std::string pool = name.text;
    RE2::GlobalReplace(&pool, number, "*");
    pools[pool].push_back(&name);
  }
  for (const auto& [pool, members] : pools) {
    if (members.size() == 1) continue;
    for (FlameName* member : members) member->text = pool;
  }
  return names;
}

}  // namespace

size_t FrameFolder::library_of(uint32_t name) const {
  if (folding_.libraries.empty()) return 0;
  const auto found = std::ranges::find(folding_.libraries, base_name(names_[name].module));
  return found == folding_.libraries.end() ? 0 : 1 + static_cast<size_t>(found - folding_.libraries.begin());
}

std::span<const uint32_t> FrameFolder::fold(std::span<const uint32_t> path) {
  if (!folding_.folds_frames()) return path;
  folded_.clear();
  places_.resize(names_.size());
  size_t library = 0;
  // A waker's stack follows a note, and is no recursion of the stack before it.
  size_t first_of_stack = 0;
  for (const uint32_t name : path) {
    const size_t callers_library = std::exchange(library, library_of(name));
    if (library != 0 && library == callers_library) continue;
    if (names_[name].role <= FrameRole::thread) first_of_stack = folded_.size() + 1;
    size_t& place = places_[name];
    // Two frames with no name, such as "[libc.so.6]", need not be one function.
    const bool recurs = folding_.recursion && place >= first_of_stack && place < folded_.size() &&
                        folded_[place] == name && !names_[name].text.starts_with('[');
    if (recurs) folded_.resize(place);
    place = folded_.size();
    folded_.push_back(name);
  }
  return folded_;
}

StackTree folded(StackTree stacks, const Folding& folding) {
  if (folding == Folding()) return stacks;
  const std::vector<FlameName> names = folding.pools ? with_pools_merged(stacks.names) : stacks.names;
  FrameFolder folder(folding, names);
  StackMerger merger;
  // A name that is folded away everywhere gets no number, and so is in no table of functions.
  std::vector<uint32_t> numbers(names.size());
  stacks.visit_stacks([&](std::span<const uint32_t> path, size_t /*shared*/, const FlameValue& value) {
    uint32_t node = 0;
    for (const uint32_t name : folder.fold(path)) {
      if (numbers[name] == 0) numbers[name] = merger.name_id(names[name]);
      node = merger.child(node, numbers[name]);
    }
    merger.add_self(node, value);
  });
  return merger.tree();
}

}  // namespace corescope
