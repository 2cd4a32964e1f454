#include "symbolizer/code/moved_text.h"

#include "symbolizer/elf/elf_file.h"

namespace corescope {
namespace {

/// Compares a few places, since breakpoints and patches may have changed others. Empty if the memory cannot
/// be read.
std::optional<bool> has_same_code(const MmapRecord& guess, const ElfFile& elf, const ElfSegment& code,
                                  Machine& machine, Pid pid) {
  constexpr uint64_t kPlaces = 8;
  constexpr uint64_t kBytes = 64;
  const uint64_t first = std::max(guess.file_offset, code.file_offset);
  const uint64_t end = std::min(guess.file_offset + guess.length, code.file_offset + code.size);
  if (first + kBytes > end) return false;
  uint64_t same = 0;
  for (uint64_t place = 0; place < kPlaces; ++place) {
    const uint64_t offset = first + ((end - kBytes - first) / kPlaces * place);
    std::string bytes(kBytes, '\0');
    if (machine.read_memory(pid, guess.start + (offset - guess.file_offset), bytes) > MemoryAccess::unmapped)
      return std::nullopt;
    if (bytes == elf.file().read_at(offset, kBytes)) ++same;
  }
  return same > kPlaces / 4 * 3;
}

/// Null if the memory is no copy of that file.
std::shared_ptr<MmapRecord> checked_origin(const Mapping& origin, const std::vector<Pid>& lineage,
                                           Machine& machine) {
  const auto elf = ElfFile::open(machine.open_mapped(origin.record, origin.mapped_at, lineage));
  if (!elf) return nullptr;
  for (const ElfSegment& code : elf->code_segments()) {
    // An offset that was guessed from a neighbouring mapping is off by the difference of their segments.
    std::vector<uint64_t> shifts{0};
    for (const ElfSegment& neighbour : elf->segments())
      shifts.push_back((neighbour.address - neighbour.file_offset) - (code.address - code.file_offset));
    shifts.erase(std::unique(shifts.begin(), shifts.end()), shifts.end());
    for (const uint64_t shift : shifts) {
      MmapRecord guess = origin.record;
      guess.file_offset += shift;
      // A library may have been unloaded, and its place given to a JIT. A program cannot be.
      const bool is_program = origin.record.path.find(".so") == std::string::npos;
      if (has_same_code(guess, *elf, code, machine, lineage.front()).value_or(is_program))
        return std::make_shared<MmapRecord>(guess);
    }
  }
  return nullptr;
}

}  // namespace

bool await_origin(const std::shared_ptr<Mapping>& mapping, const std::vector<Pid>& lineage, Machine& machine,
                  Errands& errands, Attempt& attempt) {
  // Some programs map the memory first, and then take a while to fill it.
  constexpr Nanos kLongestMove = 1s;
  constexpr Nanos kBetweenChecks = 50ms;
  const MonoTime now = machine.now();
  if (!is_running(mapping->search)) {
    if (mapping->search && now - mapping->search->since < kBetweenChecks)
      return attempt.await(nullptr, 0ns, mapping->origin->record.path);
    const auto check = [origin = Mapping{mapping->origin->record, mapping->origin->mapped_at},
                        lineage](Machine& host) { return checked_origin(origin, lineage, host); };
    const bool may_be_moving = machine.is_running() && now < mapping->mapped_at + kLongestMove;
    mapping->search = send_errand(errands, Errand::kMemory, now, check,
                                  [mapping, may_be_moving](const std::shared_ptr<MmapRecord>& found) {
                                    if (!found && may_be_moving) return;
                                    if (found) mapping->record = std::move(*found);
                                    if (found) mapping->mapped_at = mapping->origin->mapped_at;
                                    mapping->origin.reset();
                                    mapping->search.reset();
                                  });
  }
  return attempt.await(mapping->search, now, mapping->origin->record.path);
}

}  // namespace corescope
