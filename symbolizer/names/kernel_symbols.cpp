#include "symbolizer/names/kernel_symbols.h"

#include "formats/text/scanning.h"

namespace corescope {

void KernelSymbols::load(const File& kallsyms) {
  table_ = {};
  modules_.assign(1, std::string(kKernelModule));
  std::string text;
  kallsyms.read_pieces([&](std::string_view piece) {
    text += piece;
    const size_t whole = text.rfind('\n') + 1;
    add_lines(std::string_view(text).substr(0, whole));
    text.erase(0, text.size() - whole > kMaxNameBytes ? text.size() : whole);
  });
  add_lines(text);
  table_.finish();
}

void KernelSymbols::add_lines(std::string_view lines) {
  // kallsyms gives no sizes. This bound keeps the last function of a region from naming all that follows.
  constexpr uint64_t kLargestFunction = uint64_t{128} << 10;
  while (!lines.empty()) {
    std::string_view line = trimmed(take_until(lines, '\n'));
    const uint64_t address = parse_number<uint64_t>(take_until(line, ' '), 16).value_or(0);
    const std::string_view type = take_until(line, ' ');
    const std::string_view name = take_until(line, '\t');
    // Padding, and per-CPU variables, whose addresses are small offsets.
    if (address <= UINT32_MAX / 2 || name.starts_with("__pfx_") || name.starts_with("__cfi_")) continue;
    // Modules list the assembler's labels, such as arm64's $x where code begins and $d where data does.
    if (name.starts_with('$') || name.starts_with(".L")) continue;
    if (!line.empty() && line != modules_.back() && modules_.size() < UINT16_MAX) modules_.emplace_back(line);
    const auto module = static_cast<uint16_t>(line.empty() ? 0 : modules_.size() - 1);
    const bool is_code = (type == "t" || type == "T" || type == "w" || type == "W") && name != "_etext" &&
                         name != "_einittext";
    const bool is_section_mark =
        name.starts_with('_') &&
        (name.ends_with("text") || name.ends_with("text_start") || name.ends_with("text_end"));
    table_.add(address, is_code ? kLargestFunction : 0, is_code ? name : "",
               {.local = is_section_mark, .until_next = true, .tag = module});
  }
}

void KernelSymbols::apply(const KernelSymbolRecord& record) {
  auto overlapped = announced_.lower_bound(record.start);
  if (overlapped != announced_.begin()) {
    const auto& [start, before] = *std::prev(overlapped);
    if (record.start - start < before.length) --overlapped;
  }
  while (overlapped != announced_.end() && overlapped->first < record.start + record.length) {
    overlapped = announced_.erase(overlapped);
  }
  // A removal needs remembering only where the table would go on giving a name.
  if (record.removed && !table_.find(record.start)) return;
  announced_[record.start] = {record.length, record.removed ? std::string() : record.name};
}

std::optional<KernelSymbol> KernelSymbols::find(uint64_t address) const {
  if (const auto after = announced_.upper_bound(address); after != announced_.begin()) {
    const auto& [start, code] = *std::prev(after);
    if (address - start < code.length) {
      if (code.name.empty()) return std::nullopt;
      return KernelSymbol{start, code.name, code.name.starts_with("bpf_") ? "[bpf]" : "[trampoline]"};
    }
  }
  const auto symbol = table_.find(address);
  if (!symbol) return std::nullopt;
  return KernelSymbol{symbol->start, symbol->name, modules_[symbol->tag]};
}

}  // namespace corescope
