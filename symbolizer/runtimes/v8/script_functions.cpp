#include "symbolizer/runtimes/v8/script_functions.h"

namespace corescope {
namespace {

// The fields that V8 does not publish have been the same in all the versions that we know.
constexpr uint64_t kScriptSource = 8;
constexpr uint64_t kScriptName = 16;
constexpr uint64_t kScriptLineOffset = 24;
constexpr uint64_t kScriptId = 64;
constexpr uint64_t kScriptFunctions = 88;
constexpr uint64_t kSharedData = 8;
constexpr uint64_t kFeedbackShared = 16;

Tagged script_of(Tagged shared, V8Heap& heap) {
  const Tagged script = heap.field(shared, heap.layout.shared_script);
  if (heap.type_of(script) == heap.layout.script_type) return script;
  // Up to V8 11, a function that is being debugged has its script in the debugger's record.
  constexpr uint64_t kDebugInfoScript = 24;
  const Tagged debugged = heap.field(script, kDebugInfoScript);
  return heap.type_of(debugged) == heap.layout.script_type ? debugged : 0;
}

Tagged bytecode_of(Tagged shared, V8Heap& heap) {
  const V8Layout& layout = heap.layout;
  if (heap.type_of(shared) != layout.shared_type) return 0;
  Tagged data = heap.field(shared, kSharedData);
  if (heap.type_of(data) == layout.code_type) data = heap.field(data, layout.code_data);
  return heap.type_of(data) == layout.interpreter_data_type ? heap.field(data, 8) : data;
}

struct ScopeNaming {
  std::string name;
  std::optional<uint32_t> position;
};

/// A ScopeInfo has the names and then the details of its variables, and after those a few optional fields:
/// the function's name and its slot, the name that was inferred for it, and its place in the source.
ScopeNaming naming_in_scope(Tagged scope, V8Heap& heap) {
  constexpr uint64_t kLocalCount = 2;
  constexpr uint64_t kEarlyPosition = 3;
  // From this many on, their names are in one hash table.
  constexpr uint64_t kManyLocals = 75;
  const auto slot = [&](uint64_t index) { return heap.field(scope, (index + 1) * sizeof(Tagged)); };
  const uint64_t locals = static_cast<uint32_t>(small_integer(slot(kLocalCount)));
  const uint64_t first = heap.layout.scope_first_local + (locals < kManyLocals ? locals : 1) + locals;
  const bool has_inferred = !is_small_integer(slot(first + 2));
  ScopeNaming result{heap.text_of(slot(first))};
  if (result.name.empty() && has_inferred) result.name = heap.text_of(slot(first + 2));
  const Tagged position =
      slot(heap.layout.scope_first_local > kEarlyPosition ? kEarlyPosition : first + (has_inferred ? 3 : 2));
  if (is_small_integer(position) && small_integer(position) >= 0) result.position = small_integer(position);
  return result;
}

/// Only the places of its line ends are kept of a source.
std::vector<uint32_t> line_starts_of(const V8Heap::Characters& source, ProcessMemory& memory) {
  constexpr uint32_t kPiece = 64 << 10;
  constexpr size_t kLongestSource = size_t{32} << 20;
  constexpr size_t kMostLines = 500'000;
  std::vector<uint32_t> starts;
  for (uint32_t first = 0; first < source.count && source.count <= kLongestSource; first += kPiece) {
    const std::string piece = memory.bytes(source.address + (uint64_t{first} * source.width),
                                           uint64_t{std::min(kPiece, source.count - first)} * source.width);
    if (piece.empty() || starts.size() > kMostLines) return {};
    for (size_t place = piece.find('\n'); place != std::string::npos; place = piece.find('\n', place + 1)) {
      if (source.width == 1 || (place % 2 == 0 && piece[place + 1] == 0))
        starts.push_back(first + static_cast<uint32_t>(place / source.width) + 1);
    }
  }
  if (source.address != 0 && source.count <= kLongestSource) starts.push_back(UINT32_MAX);
  starts.shrink_to_fit();
  return starts;
}

}  // namespace

const ScriptFunctions::Script& ScriptFunctions::script_at(Tagged script, V8Heap& heap) {
  constexpr std::string_view kFileScheme = "file://";
  const int32_t id = small_integer(heap.field(script, kScriptId));
  const auto [entry, is_new] = scripts_.try_emplace(script);
  Script& known = entry->second;
  const bool is_same = !is_new && known.id == id;
  const bool is_same_look = std::exchange(known.used_at, heap.memory.now()) == heap.memory.now();
  if (is_same && (known.tries_left == 0 || is_same_look)) return known;
  constexpr int kMostTries = 3;
  const int tries_left = is_same ? known.tries_left - 1 : kMostTries;
  const Tagged name = heap.field(script, kScriptName);
  known = {id, heap.text_of(name),
           line_starts_of(heap.characters_of(heap.field(script, kScriptSource)), heap.memory),
           static_cast<uint32_t>(small_integer(heap.field(script, kScriptLineOffset))) + 1,
           heap.memory.now()};
  // A new script's name is young, and the collector may just be moving its parts.
  if (known.path.empty() && heap.may_have_text(name)) known.tries_left = tries_left;
  if (known.path.starts_with(kFileScheme)) known.path.erase(0, kFileScheme.size());
  // The name of such a script is all of its source.
  if (known.path.starts_with("data:")) known.path = "data:";
  counted_.add((2 * sizeof known) + known.path.size() + (known.line_starts.size() * sizeof(uint32_t)));
  return known;
}

const SourceFunction* ScriptFunctions::read_function(Tagged shared, Tagged script, V8Heap& heap) {
  const Tagged name = heap.field(shared, heap.layout.shared_name);
  ScopeNaming naming = heap.type_of(name) == heap.layout.scope_type ? naming_in_scope(name, heap)
                                                                    : ScopeNaming{heap.text_of(name)};
  const Script& source = script_at(script, heap);
  if (heap.memory.is_closed() || source.tries_left != 0) return nullptr;
  SourceFunction function{ModuleKind::javascript,
                          naming.name.empty() ? "(anonymous)" : std::move(naming.name), source.path};
  if (naming.position && !source.line_starts.empty()) {
    function.first_line =
        source.first_line +
        static_cast<uint32_t>(std::ranges::upper_bound(source.line_starts, *naming.position) -
                              source.line_starts.begin());
  }
  counted_.add(2 * sizeof(Known));
  return counted_.keep(std::move(function));
}

const SourceFunction* ScriptFunctions::of_shared(Tagged shared, V8Heap& heap) {
  shared = address_of(shared) + (shared & 1);
  const Tagged script = heap.type_of(shared) == heap.layout.shared_type ? script_of(shared, heap) : 0;
  if (script == 0) return nullptr;
  // A script and all of its parts may get the addresses of one that was collected, but never its id.
  const std::array identity{script, heap.field(script, kScriptId),
                            heap.field(shared, heap.layout.shared_name)};
  Known& known = by_shared_[shared];
  if (known.identity != identity || !known.function) known = {identity, read_function(shared, script, heap)};
  return known.function;
}

Tagged ScriptFunctions::shared_of_closure(Tagged closure, V8Heap& heap) {
  // The collector leaves the rest of an object as it was when it moves it, and this field is all that we
  // need.
  const Tagged shared = heap.field(closure, heap.layout.function_shared);
  return heap.type_of(shared) == heap.layout.shared_type ? shared : 0;
}

void ScriptFunctions::list_functions(Tagged script, V8Heap& heap) {
  constexpr int32_t kMostFunctions = 100'000;
  constexpr Nanos kTimeForOne = 500ns;
  if (heap.type_of(script) != heap.layout.script_type) return;
  const Tagged functions = heap.field(script, kScriptFunctions);
  const int32_t count = std::clamp(small_integer(heap.field(functions, 8)), 0, kMostFunctions);
  listing_time_.charge((count + 1) * kTimeForOne, heap.memory.now());
  for (int32_t place = 0; place < count && !heap.memory.is_closed(); ++place) {
    const Tagged shared = address_of(heap.element(functions, place)) + 1;
    const Tagged bytecode = bytecode_of(shared, heap);
    if (heap.type_of(bytecode) == heap.layout.bytecode_type &&
        listed_.insert_or_assign(bytecode, shared).second)
      counted_.add(4 * sizeof(Tagged));
  }
}

Tagged ScriptFunctions::search_owner(Tagged bytecode, V8Heap& heap) {
  const auto listed_owner = [&] {
    const auto listed = listed_.find(bytecode);
    return listed != listed_.end() && bytecode_of(listed->second, heap) == bytecode ? listed->second : 0;
  };
  // Nothing shows that the bytecode is still the one that was sampled. So this is not for a process that has
  // lately replaced code, nor for the nameless scripts of `eval`, which come and go.
  if (heap.memory.longest_trust < LastCheck::kForCode) return 0;
  const MonoTime now = heap.memory.now();
  while (listed_owner() == 0 && !heap.memory.is_closed() && listing_time_.has_time(now)) {
    const auto next = std::ranges::max_element(scripts_, {}, [now](const auto& entry) {
      return std::pair(entry.second.listed_at < now, entry.second.used_at);
    });
    if (next == scripts_.end() || std::exchange(next->second.listed_at, now) == now) break;
    constexpr Nanos kTimeToPassOne = 10ns;
    listing_time_.charge(std::ssize(scripts_) * kTimeToPassOne, now);
    if (!next->second.path.empty()) list_functions(next->first, heap);
  }
  return listed_owner();
}

const SourceFunction* ScriptFunctions::of_bytecode(Tagged bytecode, Tagged closure, Tagged feedback,
                                                   V8Heap& heap) {
  const auto known = by_bytecode_.find(bytecode);
  // It stands in if its objects have gone, and no others are found.
  const SourceFunction* former = nullptr;
  if (known != by_bytecode_.end()) {
    const size_t vanished = heap.memory.vanished;
    Owner& owner = known->second;
    const auto is_same = [&] {
      // The first comparison saves a read.
      return (heap.field(owner.shared, kSharedData) == bytecode ||
              bytecode_of(owner.shared, heap) == bytecode) &&
             of_shared(owner.shared, heap) == owner.function;
    };
    if (owner.check.holds(heap.memory, LastCheck::kForSamePlace, is_same)) former = owner.function;
    if (former && heap.memory.vanished == vanished) return former;
  }
  if (heap.type_of(bytecode) != heap.layout.bytecode_type) return former;
  Tagged shared = shared_of_closure(closure, heap);
  if (bytecode_of(shared, heap) != bytecode && heap.type_of(feedback) == heap.layout.feedback_type)
    shared = heap.field(feedback, kFeedbackShared);
  if (bytecode_of(shared, heap) != bytecode) shared = search_owner(bytecode, heap);
  const SourceFunction* function = of_shared(shared, heap);
  if (!function) return former;
  if (known != by_bytecode_.end())
    known->second.check.compare(known->second.function, function, LastCheck::kForSamePlace, heap.memory);
  counted_.add(2 * sizeof(Owner));
  by_bytecode_.insert_or_assign(bytecode, Owner{LastCheck(heap.memory), shared, function});
  return function;
}

}  // namespace corescope
