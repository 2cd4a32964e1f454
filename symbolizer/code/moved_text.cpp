#include "symbolizer/code/moved_text.h"

#include "symbolizer/elf/elf_file.h"

namespace corescope {
namespace {

constexpr uint64_t kComparedBytes = 64;

/// Compares a few places, since breakpoints and patches may have changed others. Empty if the memory cannot
/// be read.
std::optional<bool> has_same_code(const MmapRecord& guess, const ElfFile& elf, const ElfSegment& code,
                                  Machine& machine, Pid pid) {
  constexpr uint64_t kPlaces = 8;
  const uint64_t first = std::max(guess.file_offset, code.file_offset);
  const uint64_t end = std::min(guess.file_offset + guess.length, code.file_offset + code.size);
  if (first + kComparedBytes > end) return false;
  uint64_t same = 0;
  for (uint64_t place = 0; place < kPlaces; ++place) {
    const uint64_t offset = first + ((end - kComparedBytes - first) / kPlaces * place);
    std::string bytes(kComparedBytes, '\0');
    if (machine.read_memory(pid, guess.start + (offset - guess.file_offset), bytes) > MemoryAccess::unmapped)
      return std::nullopt;
    if (bytes == elf.file().read_at(offset, kComparedBytes)) ++same;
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

/// The same for a copy that may begin at any page of the file's code.
std::shared_ptr<MmapRecord> searched_origin(const Mapping& origin, const MmapRecord& copy,
                                            const std::vector<Pid>& lineage, Machine& machine) {
  constexpr uint64_t kPageBytes = 4096;
  constexpr uint64_t kMostSearched = uint64_t{128} << 20;
  const auto elf = ElfFile::open(machine.open_mapped(origin.record, origin.mapped_at, lineage));
  std::string first(kComparedBytes, '\0');
  if (!elf || elf->code_segments().empty() ||
      machine.read_memory(lineage.front(), copy.start, first) != MemoryAccess::read)
    return nullptr;
  const ElfSegment code = std::ranges::max(elf->code_segments(), {}, &ElfSegment::size);
  MmapRecord guess = origin.record;
  guess.start = copy.start;
  guess.length = copy.length;
  for (uint64_t place = 0; place < std::min(code.size, kMostSearched); place += kPageBytes) {
    guess.file_offset = (code.file_offset / kPageBytes * kPageBytes) + place;
    if (elf->file().read_at(guess.file_offset, kComparedBytes) == first &&
        has_same_code(guess, *elf, code, machine, lineage.front()).value_or(false))
      return std::make_shared<MmapRecord>(guess);
  }
  return nullptr;
}

void start_check(const std::shared_ptr<Mapping>& mapping, const std::vector<Pid>& lineage, Machine& machine,
                 Errands& errands) {
  // Some programs map the memory first, and then take a while to fill it.
  constexpr Nanos kLongestMove = 1s;
  const MonoTime now = machine.now();
  const bool is_suspected = mapping->is_suspected_copy;
  const bool may_be_moving = machine.is_running() && !is_suspected && now < mapping->mapped_at + kLongestMove;
  const auto check = [origin = Mapping{mapping->origin->record, mapping->origin->mapped_at},
                      copy = mapping->record, lineage, is_suspected](Machine& host) {
    return is_suspected ? searched_origin(origin, copy, lineage, host)
                        : checked_origin(origin, lineage, host);
  };
  const auto take = [mapping, may_be_moving](const std::shared_ptr<MmapRecord>& found) {
    if (!found && may_be_moving) return;
    const auto origin = std::exchange(mapping->origin, nullptr);
    mapping->search.reset();
    if (found) *mapping = {std::move(*found), origin->mapped_at, origin->owner, origin->module};
  };
  mapping->search = send_errand(errands, Errand::kMemory, now, check, take);
}

}  // namespace

void suspect_copy(Mapping& mapping, const AddressSpace& code, ProcessRuntimes& runtimes) {
  // A search takes milliseconds. Each of Node's workers has a copy, but WebAssembly's code only looks like
  // one.
  constexpr size_t kMostSuspected = 128;
  if (mapping.origin || mapping.is_suspected_copy || !runtimes.walked ||
      runtimes.suspected_copies == kMostSuspected ||
      !runtimes.walked->runtime->may_copy_own_code(mapping.record.length))
    return;
  mapping.is_suspected_copy = true;
  ++runtimes.suspected_copies;
  code.for_each([&](const AddressSpace::Range& range) {
    if (!mapping.origin && range.value->record.path == runtimes.walked->path) mapping.origin = range.value;
  });
}

bool await_origin(const std::shared_ptr<Mapping>& mapping, const std::vector<Pid>& lineage, Machine& machine,
                  Errands& errands, Attempt& attempt) {
  constexpr Nanos kBetweenChecks = 50ms;
  const MonoTime now = machine.now();
  const std::string& path = mapping->origin->record.path;
  if (!is_running(mapping->search)) {
    if (mapping->search && now - mapping->search->since < kBetweenChecks)
      return attempt.await(nullptr, 0ns, path);
    start_check(mapping, lineage, machine, errands);
  }
  return attempt.await(mapping->search, now, path);
}

}  // namespace corescope
