#include "symbolizer/code/moved_text.h"

#include "symbolizer/code/code_module.h"
#include "symbolizer/elf/elf_file.h"

namespace corescope {
namespace {

constexpr uint64_t kComparedBytes = 64;
constexpr uint64_t kPlaces = 8;

/// At how many of `kPlaces` the memory has the file's code. Empty if the memory cannot be read.
std::optional<uint64_t> same_places(const MmapRecord& guess, const ElfFile& elf, const ElfSegment& code,
                                    Machine& machine, Pid pid) {
  const uint64_t first = std::max(guess.file_offset, code.file_offset);
  const uint64_t end = std::min(guess.file_offset + guess.length, code.file_offset + code.size);
  if (first + kComparedBytes > end) return 0;
  uint64_t same = 0;
  for (uint64_t place = 0; place < kPlaces; ++place) {
    const uint64_t offset = first + ((end - kComparedBytes - first) / kPlaces * place);
    std::string bytes(kComparedBytes, '\0');
    if (machine.read_memory(pid, guess.start + (offset - guess.file_offset), bytes) > MemoryAccess::unmapped)
      return std::nullopt;
    if (bytes == elf.file().read_at(offset, kComparedBytes)) ++same;
  }
  return same;
}

/// Null if the memory is no copy of that file. If it cannot be read, `is_presumed` decides.
std::shared_ptr<MmapRecord> checked_origin(const Mapping& origin, bool is_presumed,
                                           const std::vector<Pid>& lineage, Machine& machine) {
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
      const auto same = same_places(guess, *elf, code, machine, lineage.front());
      // Breakpoints and patches may have changed one.
      if (same ? *same >= kPlaces - 1 : is_presumed) return std::make_shared<MmapRecord>(guess);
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
        same_places(guess, *elf, code, machine, lineage.front()) == kPlaces)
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
  const bool may_be_moving =
      machine.is_running() && !is_suspected && now < mapping->origin->replaced_at + kLongestMove;
  // A library may have been unloaded, and its place given to a JIT. A program cannot be.
  const bool is_presumed = !mapping->search && mapping->origin->record.path.find(".so") == std::string::npos;
  const auto check = [origin = Mapping{mapping->origin->record, mapping->origin->mapped_at},
                      copy = mapping->record, lineage, is_suspected, is_presumed](Machine& host) {
    return is_suspected ? searched_origin(origin, copy, lineage, host)
                        : checked_origin(origin, is_presumed, lineage, host);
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

void suspect_copy(const AddressSpace::Range& range, const AddressSpace& code, ProcessRuntimes& runtimes) {
  // A search takes milliseconds. Each of Node's workers has a copy, but WebAssembly's code only looks like
  // one.
  constexpr size_t kMostSuspected = 128;
  Mapping& mapping = *range.value;
  // A range that was joined to its neighbours holds other code too.
  if (range.end - range.start != mapping.record.length) return;
  if (mapping.origin || mapping.is_suspected_copy || !runtimes.walked ||
      runtimes.suspected_copies == kMostSuspected ||
      !runtimes.walked->runtime->may_copy_own_code(mapping.record.length))
    return;
  mapping.is_suspected_copy = true;
  ++runtimes.suspected_copies;
  code.for_each([&](const AddressSpace::Range& other) {
    const auto module = mapping.origin ? nullptr : other.value->owner.lock();
    if (module && module->elf() != nullptr && module->elf()->runtime() == runtimes.walked->runtime)
      mapping.origin = other.value;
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
