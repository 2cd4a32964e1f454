#include "symbolizer/runtimes/hotspot/java_methods.h"

#include <absl/hash/hash.h>
#include <re2/re2.h>

#include "symbolizer/runtimes/characters.h"

namespace corescope {
namespace {

/// "java/util/Map" as "java.util.Map". A class that the JVM has made has its address in its name, and a
/// lambda's has a serial number, and both differ from run to run.
std::string dotted_class_name(std::string name) {
  static const RE2 made_up(R"((\$\$Lambda)?(?:\$\d+)?[+/]0x[0-9a-f]+$)");
  RE2::Replace(&name, made_up, "\\1");
  std::ranges::replace(name, '/', '.');
  return name;
}

}  // namespace

RuntimeFrame JavaMethod::frame_at(uint64_t index) const {
  const auto after =
      std::ranges::upper_bound(lines, index, {}, [](const auto& line) { return uint64_t{line.first}; });
  return {function, index < bytecode_bytes && after != lines.begin() ? after[-1].second : uint64_t{0}};
}

uint64_t JavaMethods::symbol_in(uint64_t pool, uint16_t index, ProcessMemory& memory) const {
  constexpr uint8_t kUtf8Tag = 1;
  // The tags follow their number.
  const bool is_symbol =
      index < memory.get<uint32_t>(pool + layout_.pool_length) &&
      memory.get<uint8_t>(memory.word(pool + layout_.pool_tags) + sizeof(int32_t) + index) == kUtf8Tag;
  return is_symbol ? memory.word(pool + layout_.pool_bytes + (index * sizeof(uint64_t))) : 0;
}

std::pair<std::string, std::string> JavaMethods::names_of(uint64_t constant_part,
                                                          ProcessMemory& memory) const {
  const uint64_t pool = memory.word(constant_part + layout_.constant_pool);
  std::string name =
      text_of(symbol_in(pool, memory.get<uint16_t>(constant_part + layout_.constant_name), memory), memory);
  if (name.empty()) return {};
  return {text_of(memory.word(memory.word(pool + layout_.pool_holder) + layout_.class_name), memory),
          std::move(name)};
}

std::string JavaMethods::text_of(uint64_t symbol, ProcessMemory& memory) const {
  constexpr uint16_t kLongestName = 1024;
  const auto length = memory.get<uint16_t>(symbol + layout_.symbol_length);
  std::string text = memory.bytes(symbol + layout_.symbol_body, length <= kLongestName ? length : 0);
  if (std::ranges::any_of(text, [](unsigned char byte) { return byte < ' '; })) text.clear();
  return text;
}

void JavaMethods::read_lines(JavaMethod& method, ProcessMemory& memory) const {
  constexpr uint8_t kHasLines = 1;
  constexpr uint8_t kLongPair = 0xff;
  constexpr uint64_t kMostBytes = uint64_t{16} << 10;
  if ((memory.get<uint8_t>(method.constant_part + layout_.constant_flags) & kHasLines) == 0) return;
  // The table follows the bytecode.
  const uint64_t start = method.bytecode + method.bytecode_bytes;
  const uint64_t end =
      method.constant_part +
      (memory.get<uint32_t>(method.constant_part + layout_.constant_words) * sizeof(uint64_t));
  const std::string table = memory.bytes(start, std::min(end - start, kMostBytes));
  VmNumbers in(table, layout_);
  uint32_t index = 0;
  uint32_t line = 0;
  for (uint8_t pair = in.byte(); pair != 0; pair = in.byte()) {
    index += pair == kLongPair ? static_cast<uint32_t>(in.signed_number()) : pair >> 3;
    line += pair == kLongPair ? static_cast<uint32_t>(in.signed_number()) : pair & 7;
    method.lines.emplace_back(index, line);
  }
  std::ranges::sort(method.lines);
}

std::optional<JavaMethod> JavaMethods::read(uint64_t address, ProcessMemory& memory) {
  JavaMethod method{LastCheck(memory), nullptr, memory.word(address + layout_.method_constant)};
  const auto names = names_of(method.constant_part, memory);
  const auto& [holder, name] = names;
  if (holder.empty()) return std::nullopt;
  method.name_hash = absl::HashOf(names);
  const uint64_t pool = memory.word(method.constant_part + layout_.constant_pool);
  method.bytecode = method.constant_part + layout_.constant_bytes;
  method.bytecode_bytes = memory.get<uint16_t>(method.constant_part + layout_.constant_code_bytes);
  read_lines(method, memory);
  std::string file =
      text_of(symbol_in(pool, memory.get<uint16_t>(pool + layout_.pool_source_file), memory), memory);
  if (!file.empty()) file.insert(0, holder, 0, holder.rfind('/') + 1);
  if (memory.is_closed()) return std::nullopt;
  method.function =
      counted_.keep({ModuleKind::java, utf8_of_modified(dotted_class_name(holder) + "." + name),
                     utf8_of_modified(file), method.lines.empty() ? 0U : method.lines.front().second});
  return method;
}

const JavaMethod* JavaMethods::find(uint64_t address, Nanos trust, ProcessMemory& memory) {
  const auto known = known_.find(address);
  if (known != known_.end()) {
    JavaMethod& method = known->second;
    // Its class may have been unloaded. The next one of that shape gets the same addresses, even for its
    // name.
    const auto is_same = [&] {
      return memory.word(address + layout_.method_constant) == method.constant_part &&
             memory.get<uint16_t>(method.constant_part + layout_.constant_code_bytes) ==
                 method.bytecode_bytes &&
             absl::HashOf(names_of(method.constant_part, memory)) == method.name_hash;
    };
    if (method.check.holds(memory, trust, is_same)) return &method;
  }
  auto method = address % sizeof address == 0 ? read(address, memory) : std::nullopt;
  if (!method) return nullptr;
  if (known != known_.end())
    known->second.check.compare(known->second.function, method->function, LastCheck::kForSamePlace, memory);
  counted_.add((2 * sizeof(JavaMethod)) + (method->lines.capacity() * sizeof(uint32_t)));
  return &known_.insert_or_assign(address, std::move(*method)).first->second;
}

}  // namespace corescope
