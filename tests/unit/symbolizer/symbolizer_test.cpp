#include "symbolizer/symbolizer.h"

#include <linux/perf_event.h>

#include "symbolizer/process/process_table.h"
#include "tests/support/catch.h"
#include "tests/support/fake_machine.h"
#include "tests/support/scratch.h"
#include "tests/support/staged_recording.h"

namespace corescope {
namespace {

constexpr uint64_t kKernel = 0xffffffff81000000;
constexpr std::string_view kKallsyms =
    "ffffffff81000000 T _stext\nffffffff81000000 T do_idle\nffffffff81000100 t handle_softirqs\n"
    "ffffffff81000200 t vcpu_enter_guest.constprop.0\nffffffff81000300 T do_syscall_64\nffffffff81000400 T "
    "_etext\n";

class StagedHost {
 public:
  StagedHost() {
    machine.kallsyms_path = scratch.write("kallsyms", kKallsyms);
    symbolizer.emplace(machine);
    symbolizer->add_running({1, 0, {{1, 1, false, "init"}}, {mapping(1, "/init")}});
  }

  static MmapRecord mapping(Pid pid, const std::string& path, uint64_t start = 0x1000,
                            uint64_t length = 0x1000) {
    return {pid, start, length, 0, {}, path};
  }

  template <class Body>
  void happens(const Body& body) {
    symbolizer->observe({machine.time, CpuId{0}, body});
  }

  Sample sample(Pid pid, Pid tid, const std::vector<uint64_t>& chain) {
    const SampleRecord record{.pid = pid,
                              .tid = tid,
                              .mode = chain.front() == PERF_CONTEXT_USER ? CpuMode::user : CpuMode::kernel,
                              .callchain = {reinterpret_cast<const char*>(chain.data()), chain.size() * 8}};
    return symbolizer->name(record, CpuId{0}, machine.time);
  }

  std::string text(const Sample& named) const { return stack_text(symbolizer->names().dictionary(), named); }
  std::string user(Pid pid, Pid tid, uint64_t address = 0x1010) {
    return text(sample(pid, tid, {PERF_CONTEXT_USER, address}));
  }
  std::string kernel(uint64_t address) { return text(sample(1, 1, {PERF_CONTEXT_KERNEL, address})); }

  Scratch scratch;
  FakeMachine machine;
  std::optional<Symbolizer> symbolizer;
};

TEST_CASE_METHOD(StagedHost, "a fork copies the maps, a rename keeps them and an exec drops them") {
  happens(ForkRecord{2, 2, 1, 1});
  CHECK(user(2, 2) == "init;?/init");
  happens(mapping(2, "/plugin", 0x1800, 0x100));
  CHECK(user(2, 2, 0x1810) == "init;?/plugin");
  CHECK(user(2, 2, 0x1910) == "init;?/init");
  CHECK(user(1, 1, 0x1810) == "init;?/init");
  happens(CommRecord{2, 2, false, "worker"});
  CHECK(user(2, 2) == "worker;?/init");
  happens(CommRecord{2, 2, true, "sh"});
  CHECK(user(2, 2) == "sh");
  happens(mapping(2, "/sh"));
  CHECK(user(2, 2) == "sh;?/sh");
}

TEST_CASE_METHOD(StagedHost,
                 "the leaf of a precise event is where the processor says, and not where it skidded") {
  happens(mapping(1, "/caller", 0x2000));
  happens(mapping(1, "/callee", 0x3000));
  const auto precise = [this](uint64_t ip, const std::vector<uint64_t>& chain) {
    const SampleRecord record{.pid = 1,
                              .tid = 1,
                              .mode = ip >= kKernel ? CpuMode::kernel : CpuMode::user,
                              .ip = ip,
                              .callchain = {reinterpret_cast<const char*>(chain.data()), chain.size() * 8},
                              .has_exact_ip = true};
    return text(symbolizer->name(record, CpuId{0}, machine.time));
  };
  CHECK(precise(0x3010, {PERF_CONTEXT_USER, 0x2010, 0x1010}) == "init;?/init;?/callee");
  CHECK(precise(0x2010, {PERF_CONTEXT_USER, 0x3010, 0x2020, 0x1010}) == "init;?/init;?/caller");
  CHECK(precise(0x2010, {PERF_CONTEXT_USER, 0x2018, 0x2020, 0x1010}) == "init;?/init;?/caller;?/caller");
  CHECK(precise(0x2010, {PERF_CONTEXT_KERNEL, kKernel + 0x310, PERF_CONTEXT_USER, 0x2018}) ==
        "init;?/caller");
  CHECK(precise(kKernel + 0x310, {PERF_CONTEXT_USER, 0x2018}) == "init;?/caller;do_syscall_64");
  CHECK(precise(kKernel + 0x110, {PERF_CONTEXT_KERNEL, kKernel + 0x310}) == "init;handle_softirqs");
}

TEST_CASE_METHOD(StagedHost, "a reused pid has nothing of its last owner") {
  happens(ForkRecord{2, 2, 1, 1});
  happens(CommRecord{2, 2, true, "old"});
  happens(mapping(2, "/old"));
  happens(ExitRecord{2, 2});
  CHECK(user(2, 2) == "old;?/old");
  happens(ForkRecord{2, 2, 1, 1});
  symbolizer->tidy(machine.time += 1min);
  CHECK(user(2, 2) == "init;?/init");
}

TEST_CASE_METHOD(StagedHost, "threads outlive their main thread") {
  happens(ForkRecord{1, 5, 1, 1});
  happens(ExitRecord{1, 1});
  symbolizer->tidy(machine.time += 1min);
  happens(mapping(1, "/late", 0x5000));
  CHECK(user(1, 5) == "init;?/init");
  CHECK(user(1, 5, 0x5010) == "init;?/late");
}

TEST_CASE_METHOD(StagedHost, "a thread that has given up its number costs its process no names") {
  happens(ForkRecord{2, 2, 1, 1});
  happens(ForkRecord{2, 3, 2, 2});
  happens(ExitRecord{2, 3});
  const auto process_of_last_instructions = [this] {
    const Sample last = sample(2, -1, {PERF_CONTEXT_KERNEL, kKernel + 0x310});
    return symbolizer->names().dictionary().threads[index_of(last.thread)].process;
  };
  CHECK(process_of_last_instructions() == "init");
  // The machine no longer has that process, so reading it again would lose its code.
  CHECK(user(2, 2) == "init;?/init");
  happens(CommRecord{2, 2, true, "sh"});
  CHECK(process_of_last_instructions() == "sh");
}

TEST_CASE_METHOD(StagedHost, "after lost records a process is read again, or has no names") {
  happens(ForkRecord{2, 2, 1, 1});
  happens(LostRecord{9});
  machine.processes[1] = {1, 0, {{1, 1, false, "other"}}, {mapping(1, "/other")}};
  CHECK(user(1, 1) == "other;?/other");
  CHECK(user(2, 2) == "init");
}

TEST_CASE_METHOD(StagedHost, "a sample's kind follows from its stack") {
  CHECK(sample(0, 0, {PERF_CONTEXT_KERNEL, kKernel + 8}).kind == SampleKind::idle);
  CHECK(sample(0, 0, {PERF_CONTEXT_KERNEL, kKernel + 0x108, kKernel + 8}).kind == SampleKind::softirq);
  CHECK(sample(1, 1, {PERF_CONTEXT_KERNEL, kKernel + 0x208, kKernel + 0x308}).kind == SampleKind::guest);
  CHECK(sample(1, 1, {PERF_CONTEXT_KERNEL, kKernel + 0x308, PERF_CONTEXT_USER, 0x1010}).kind ==
        SampleKind::kernel);
  CHECK(sample(1, 1, {PERF_CONTEXT_USER, 0x1010}).kind == SampleKind::user);
}

TEST_CASE_METHOD(StagedHost, "kernel modules and BPF programs come and go") {
  constexpr uint64_t kModule = 0xffffffffc0000000;
  CHECK(kernel(kKernel + 0x500) == "init;?[kernel]");
  for (const std::string name : {"first", "second"}) {
    scratch.write("kallsyms", fmt::format("{}ffffffffc0000000 t {}\t[{}]\n", kKallsyms, name, name));
    machine.module_state = name;
    machine.time += 1s;
    CHECK(kernel(kModule + 8) == "init;" + name);
  }
  happens(KernelSymbolRecord{kModule + 0x1000, 0x40, false, "bpf_prog_1_a"});
  CHECK(kernel(kModule + 0x1008) == "init;bpf_prog_1_a");
  happens(KernelSymbolRecord{kModule + 0x1000, 0x40, true, "bpf_prog_1_a"});
  CHECK(kernel(kModule + 0x1008) == "init;?[kernel]");
}

TEST_CASE_METHOD(StagedHost, "generated code takes its latest name from the map file") {
  happens(mapping(1, "//anon", 0x9000));
  machine.jit_map_path = scratch.write("map", "9000 20 first\n");
  CHECK(user(1, 1, 0x9010) == "init;first");
  CHECK(user(1, 1, 0x9020) == "init;?[jit]");
  scratch.write("map", "9000 20 first\n0x9010 0x8 second one\r\n9000 100 unfini");
  machine.time += 1s;
  CHECK(user(1, 1, 0x9010) == "init;second one");
  CHECK(user(1, 1, 0x9018) == "init;first");
}

TEST_CASE("the process table forgets those that have exited") {
  FakeMachine machine;
  InlineErrands errands(machine);
  ProcessTable table(machine, errands);
  table.add_running({1, 0, {{1, 1, false, "init"}}, {}});
  for (Pid pid = 2; pid < 20'000; ++pid) {
    const MonoTime now(pid * 1ms);
    table.apply(ForkRecord{pid, pid, 1, 1}, now);
    table.apply(ExitRecord{pid, pid}, now);
    table.forget_exited(now);
  }
  CHECK(table.task_count() < 2100);
}

}  // namespace
}  // namespace corescope
