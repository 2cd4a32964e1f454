#include <linux/perf_event.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "symbolizer/elf/elf_module.h"
#include "symbolizer/process/process_table.h"
#include "symbolizer/symbolizer.h"
#include "tests/support/catch.h"
#include "tests/support/fake_machine.h"
#include "tests/support/held_errands.h"
#include "tests/support/scratch.h"
#include "tests/support/staged_recording.h"

namespace corescope {
namespace {

constexpr const char* kLargeProgram = CORESCOPE_PROGRAMS "/spin-old";
constexpr const char* kSymbolWriter = CORESCOPE_PROGRAMS "/many-symbols";
constexpr uint64_t kHungDevice = 7;

/// The file offset and the address of a byte in the program's function of that name.
std::pair<uint64_t, uint64_t> place_of_function(const std::string& path, std::string_view name) {
  const auto module =
      ElfModule::load(File::open_regular(path), path, [](const std::string&) { return File(); });
  for (uint64_t offset = 0; offset < (1 << 20); offset += 8) {
    if (const auto address = module->address_of(offset);
        address && module->function_at(*address).name == name)
      return {offset, *address};
  }
  throw Error("{} has no function {}", path, name);
}

void write_program_with_symbols(std::string path, int symbols) {
  std::string program = kSymbolWriter;
  std::string mode = "write";
  std::string count = std::to_string(symbols);
  const auto arguments =
      std::to_array<char*>({program.data(), mode.data(), count.data(), path.data(), nullptr});
  pid_t child = 0;
  int status = -1;
  REQUIRE(::posix_spawn(&child, kSymbolWriter, nullptr, nullptr, arguments.data(), environ) == 0);
  ::waitpid(child, &status, 0);
  REQUIRE(status == 0);
}

class MachineWithPrograms final : public FakeMachine {
 public:
  File open_mapped(const MmapRecord& mapping, MonoTime /*mapped_at*/,
                   std::span<const Pid> /*lineage*/) override {
    return File::open_regular(mapping.path);
  }
};

/// Processes that each run a copy of one program, and errands that end when the test says so.
class HostWithErrands {
 public:
  explicit HostWithErrands(const SymbolizerLimits& limits = {}) : symbolizer(machine, errands, limits) {
    machine.time = MonoTime(100s);
  }

  void run_copy(Pid pid, uint32_t device = 1) {
    run(pid, scratch.write(std::to_string(pid), read_file(kLargeProgram).value()), device);
  }

  void run(Pid pid, const std::string& path, uint32_t device = 1) {
    const FileIdentity identity{0, device, static_cast<uint64_t>(pid)};
    symbolizer.add_running({pid, 0, {{pid, pid, false, "app"}}, {{pid, kBase, 1 << 20, 0, identity, path}}});
  }

  Naming begin(Pid pid, uint64_t address = 0) {
    // It is gone before the sample is done, as a ring's bytes are.
    const std::vector<uint64_t> chain{PERF_CONTEXT_USER, address != 0 ? address : kBase + main_offset};
    return symbolizer.begin(
        {.pid = pid, .tid = pid, .callchain = {reinterpret_cast<const char*>(chain.data()), 16}}, CpuId{0},
        machine.time);
  }

  /// "waits" if it does, and otherwise its stack and what that lacks.
  std::string outcome(Naming& naming) {
    do {
      symbolizer.resume(naming, true);
    } while (symbolizer.collect());
    if (!naming.is_done()) return "waits";
    std::string text = stack_text(symbolizer.names().dictionary(), naming.sample);
    if (const size_t folder = text.find(scratch.path()); folder != std::string::npos)
      text.erase(folder, scratch.path().size());
    return naming.attempt.lack
               ? fmt::format("{}, {}", text, kDegradationCauseNames[index_of(*naming.attempt.lack)])
               : text;
  }
  std::string outcome_of(Pid pid, uint64_t address = 0) {
    Naming naming = begin(pid, address);
    return outcome(naming);
  }

  static constexpr uint64_t kBase = 0x400000;
  const uint64_t main_offset = place_of_function(kLargeProgram, "main").first;
  Scratch scratch;
  MachineWithPrograms machine;
  HeldErrands errands{machine};
  Symbolizer symbolizer;
};

TEST_CASE_METHOD(HostWithErrands, "a sample waits for its file alone, and is named as its process was then") {
  run_copy(1, kHungDevice);
  run_copy(2);
  errands.hanging = {kHungDevice};
  Naming held = begin(1);
  CHECK(outcome(held) == "waits");
  CHECK(outcome_of(2) == "app;main");
  symbolizer.observe({machine.time, CpuId{0}, MmapRecord{1, kBase, 1 << 20, 0, {}, "/other"}});
  symbolizer.observe({machine.time, CpuId{0}, CommRecord{1, 1, true, "next"}});
  machine.time += 2s;
  errands.hanging.clear();
  CHECK(outcome(held) == "app;main");
}

TEST_CASE_METHOD(HostWithErrands, "past the deadline samples go without, and later ones get what comes") {
  run_copy(1, kHungDevice);
  errands.hanging = {kHungDevice};
  Naming held = begin(1);
  CHECK(outcome(held) == "waits");
  machine.time += kErrandDeadline;
  CHECK(outcome(held) == "app;?/1, late");
  CHECK(begin(1).is_done());
  const size_t started = errands.started;
  CHECK(begin(1).is_done());
  CHECK(errands.started == started);
  errands.hanging.clear();
  symbolizer.collect();
  CHECK(outcome_of(1) == "app;main");
}

TEST_CASE_METHOD(HostWithErrands,
                 "a debug file, a map file or a /proc that hangs costs only what it would give") {
  run_copy(1);
  symbolizer.observe({machine.time, CpuId{0}, MmapRecord{1, 0x9000, 0x1000, 0, {}, "//anon"}});
  machine.jit_map_path = scratch.write("map", "9000 20 generated\n");
  const auto [place, text] = GENERATE(table<uint64_t, std::string>({{Errand::kDebugFiles, "app;generated"},
                                                                    {Errand::kJitMaps, "app;?[jit], late"},
                                                                    {Errand::kProc, "app;generated, late"}}));
  errands.hanging = {place};
  Naming held = begin(1, 0x9010);
  outcome(held);
  machine.time += kErrandDeadline;
  CHECK(outcome(held) == text);
  CHECK_THAT(outcome_of(1), Catch::StartsWith("app;main"));
}

TEST_CASE_METHOD(HostWithErrands, "skipped mappings are read again only when code runs in them") {
  run_copy(1);
  symbolizer.observe({machine.time, CpuId{0}, MmapRecord{1, 0x9000, 0x1000, 0, {}, "/old"}});
  symbolizer.observe({machine.time, CpuId{0}, SkippedMappingsRecord{1, 0x8000, 0xa000}});
  CHECK(outcome_of(1) == "app;main");
  machine.processes[1] = {1, 0, {{1, 1, false, "app"}}, {{1, 0x9000, 0x1000, 0, {}, "/new"}}};
  CHECK(outcome_of(1, 0x9010) == "app;?/new");
}

TEST_CASE_METHOD(HostWithErrands,
                 "where skipped mappings swapped code, nothing names it until they have ended") {
  run_copy(1);
  symbolizer.observe(
      {machine.time, CpuId{0}, SkippedMappingsRecord{1, 0x8000, 0xa000, machine.time + 1ms, 0x9000, 0xb000}});
  machine.processes[1] = {1,
                          0,
                          {{1, 1, false, "app"}},
                          {{1, 0x8000, 0x1000, 0, {}, "/steady"}, {1, 0x9000, 0x1000, 0, {}, "/new"}}};
  SECTION("not a reading of the map") {}
  SECTION("not a reading after a loss") { symbolizer.observe({machine.time, CpuId{0}, LostRecord{}}); }
  SECTION("not a mapping that was kept, on another CPU") {
    symbolizer.observe({machine.time, CpuId{1}, MmapRecord{1, 0x9000, 0x1000, 0, {}, "/kept"}});
  }
  CHECK_THAT(outcome_of(1, 0x9010), !Catch::Contains("/") && Catch::EndsWith("memory"));
  CHECK_THAT(outcome_of(1, 0x8010), Catch::StartsWith("app;?/steady"));
  machine.time += 2s;
  CHECK(outcome_of(1, 0x9010) == "app;?/new");
}

TEST_CASE("names that do not fit are read page by page, and a stream of programs keeps within the share") {
  HostWithErrands host({.tables = 400 << 10});
  for (Pid pid = 1; pid < 30; ++pid) {
    host.run_copy(pid);
    host.machine.time += 2s;
    CHECK(host.outcome_of(pid) == "app;main");
    CHECK(host.outcome_of(1) == "app;main");
  }
}

TEST_CASE("a page of names that finds the share crowded gets room, and its samples wait for that") {
  const uint64_t main = HostWithErrands::kBase + place_of_function(kSymbolWriter, "main").first;
  // The names of the last program fit only page by page. Those of the others leave less room than one page
  // takes.
  const std::array symbols{1900, 1900, 1900, 1900, 20'000};
  const Scratch files;
  const auto path_of = [&](size_t place) { return fmt::format("{}/{}", files.path(), place); };
  for (size_t place = 0; place < symbols.size(); ++place)
    write_program_with_symbols(path_of(place), symbols[place]);
  for (size_t kilobytes = 2000; kilobytes < 2800; kilobytes += 100) {
    HostWithErrands host({.tables = kilobytes << 10});
    for (Pid pid = 1; pid <= std::ssize(symbols); ++pid) {
      host.run(pid, path_of(pid - 1));
      CHECK(host.outcome_of(pid, main) == "app;main");
    }
  }
}

TEST_CASE("a table that there is no room for is said to be missing") {
  HostWithErrands host({.tables = 40 << 10});
  host.run_copy(1);
  CHECK_THAT(host.outcome_of(1), Catch::EndsWith(", memory"));
}

TEST_CASE("pages of symbols give the names that the whole table gives") {
  const auto elf = ElfFile::open(File::open_regular(kLargeProgram));
  const auto plenty = std::make_shared<MemoryShare>();
  const ElfSymbols whole(*elf, plenty);
  ElfSymbols paged(*elf, std::make_shared<MemoryShare>(1000));
  const ElfSegment& code = elf->code_segments().front();
  size_t named = 0;
  size_t wrong = 0;
  for (uint64_t address = code.address; address < code.address + code.size; address += 61) {
    if (const std::vector page{address >> ElfSymbols::kPageShift}; !paged.covers(address))
      paged.add_pages(page, ElfSymbols::read_pages(*elf, page, plenty));
    const std::string_view name = paged.find(address).value_or(Symbol{}).name;
    named += name.empty() ? 0 : 1;
    wrong += name == whole.find(address).value_or(Symbol{}).name ? 0 : 1;
  }
  CHECK(named > 5000);
  CHECK(wrong == 0);
  const size_t used = plenty->used();
  paged.forget();
  CHECK(plenty->used() == whole.memory());
  CHECK(used > whole.memory());
}

TEST_CASE("a full dictionary takes no more stacks, and says so") {
  HostWithErrands host({.dictionary = 1});
  host.run_copy(1);
  CHECK(host.outcome_of(1) == "app, memory");
}

TEST_CASE("the process table keeps its budget, at the cost of the smallest mappings of one that fills it") {
  constexpr size_t kBudget = 2 << 20;
  FakeMachine machine;
  InlineErrands errands(machine);
  ProcessTable table(machine, errands, kBudget);
  for (const Pid pid : {1, 2})
    table.add_running({pid, 0, {{pid, pid, false, "app"}}, {{pid, 0x1000, 0x2000, 0, {}, "/app"}}});
  const std::string path = GENERATE("//anon", "/plugin");
  for (uint64_t page = 0; page < 50'000; ++page) {
    table.apply(MmapRecord{2, 0x100000 + (page << 13), 0x1000, 0, {}, path}, {});
    if (page % 5000 == 0) REQUIRE(table.memory() <= kBudget);
  }
  CHECK(table.knows(*table.sampled_task(1, 1, {}).process, {}));
  const Process& churning = *table.sampled_task(2, 2, {}).process;
  CHECK(table.knows(churning, {}));
  CHECK(churning.name == "app");
  CHECK(churning.code->find(0x1000) != nullptr);
  CHECK((churning.holes == 0) == (path == "//anon"));
}

TEST_CASE("the process table forgets idle processes when there are too many") {
  constexpr size_t kBudget = 1 << 20;
  FakeMachine machine;
  InlineErrands errands(machine);
  ProcessTable table(machine, errands, kBudget);
  table.add_running({1, 0, {{1, 1, false, "app"}}, {{1, 0x1000, 0x1000, 0, {}, "/app"}}});
  MonoTime now;
  for (Pid pid = 2; pid < 10'000; ++pid, now += 1ms) {
    table.sampled_task(1, 1, now);
    table.apply(ForkRecord{pid, pid, 1, 1}, now);
  }
  CHECK(table.memory() <= kBudget);
  CHECK(table.sampled_task(1, 1, now).comm == "app");
  CHECK_FALSE(table.knows(*table.sampled_task(2, 2, now).process, now));
}

}  // namespace
}  // namespace corescope
