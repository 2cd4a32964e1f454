// Loads a BPF program named "staged" that counts in a loop, runs it for a second, and unloads it.

#include <linux/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <string_view>

int main() {
  const std::array<bpf_insn, 5> code = {{{BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0, 0, 0, 0},
                                         {BPF_ALU64 | BPF_ADD, BPF_REG_0, 0, 0, 1},
                                         {BPF_JMP | BPF_JLT | BPF_K, BPF_REG_0, 0, -2, 4000},
                                         {BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0, 0, 0, 0},
                                         {BPF_JMP | BPF_EXIT, 0, 0, 0, 0}}};
  // Static, since the kernel wants all of the union zeroed.
  static bpf_attr load;
  load.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
  load.insns = reinterpret_cast<uintptr_t>(code.data());
  load.insn_cnt = code.size();
  load.license = reinterpret_cast<uintptr_t>("");
  std::string_view("staged").copy(load.prog_name, sizeof load.prog_name);
  const std::array<char, 64> packet{};
  static bpf_attr run;
  run.test.prog_fd = static_cast<uint32_t>(syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof load));
  run.test.data_in = reinterpret_cast<uintptr_t>(packet.data());
  run.test.data_size_in = packet.size();
  run.test.repeat = 1000;
  for (const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(1);
       std::chrono::steady_clock::now() < end;) {
    if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof run) == 0) continue;
    std::perror("bpf-spin");
    return 1;
  }
  return 0;
}
