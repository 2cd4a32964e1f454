#include <fcntl.h>
#include <unistd.h>

#include <random>

#include "symbolizer/elf/elf_module.h"
#include "symbolizer/names/demangle.h"
#include "symbolizer/names/jit_map.h"
#include "symbolizer/names/kernel_symbols.h"
#include "tests/support/catch.h"
#include "tests/support/scratch.h"

namespace corescope {
namespace {

std::unique_ptr<ElfModule> load_elf(const std::string& path) {
  return ElfModule::load(File::open_regular(path), path, [](const std::string&) { return File(); });
}

/// Unwinds and names a stretch of code, and returns how many of its bytes are in "tour".
size_t bytes_in_tour(ElfModule& module) {
  size_t count = 0;
  for (uint64_t address = 0x1000; address < 0x1500; ++address) {
    module.rule_at(address);
    count += module.function_at(address).name == "tour" ? 1 : 0;
  }
  return count;
}

TEST_CASE("C++ and Rust names are demangled, and others kept") {
  CHECK(demangle("_ZN4shop11hash_tokensEm") == "shop::hash_tokens");
  CHECK(demangle("_ZdlPv@plt") == "operator delete@plt");
  CHECK(demangle("_ZN4core3fmt5write17h0123456789abcdefE") == "core::fmt::write");
  CHECK(demangle("_RNvNtCs1234_4shop5store4hash") == "shop::store::hash");
  for (const char* plain : {"main", "i", "_Znonsense", "_R"}) CHECK(demangle(plain) == plain);
}

TEST_CASE("an address past a symbol's end does not take its name") {
  SymbolTable table;
  table.add(0x200, 0x10, "__libc_write", {});
  table.add(0x200, 0x10, "write", {});
  table.add(0x100, 0x10, "read", {});
  table.finish();
  CHECK(table.find(0x10f).value().name == "read");
  CHECK(table.find(0x200).value().name == "write");
  for (const uint64_t outside : {0xffU, 0x110U, 0x210U}) CHECK_FALSE(table.find(outside));
}

TEST_CASE("a kallsyms with hidden addresses gives no names") {
  const Scratch scratch;
  KernelSymbols symbols;
  symbols.load(File::open_regular(
      scratch.write("kallsyms", "0000000000000000 T _stext\n0000000000000000 T do_idle\n")));
  CHECK(symbols.empty());
}

TEST_CASE("the assembler's labels in a kernel module name nothing") {
  const Scratch scratch;
  KernelSymbols symbols;
  symbols.load(File::open_regular(scratch.write("kallsyms",
                                                "ffff800001000000 t $x\t[ext4]\n"
                                                "ffff800001000000 t ext4_sync_file\t[ext4]\n"
                                                "ffff800001000040 t $d\t[ext4]\n"
                                                "ffff800001000048 t $x.1\t[ext4]\n"
                                                "ffff800001000080 t .Ltmp3\t[ext4]\n")));
  for (const uint64_t offset : {0x0U, 0x44U, 0x50U, 0x90U})
    CHECK(symbols.find(0xffff'8000'0100'0000 + offset).value().name == "ext4_sync_file");
}

TEST_CASE("a huge map file is read only in part") {
  const Scratch scratch;
  const std::string path = scratch.write("map", "1000 10 early\n");
  REQUIRE(::truncate(path.c_str(), int64_t{64} << 30) == 0);
  REQUIRE(File::open(path, O_WRONLY | O_APPEND).write_all("\n2000 10 late\n"));
  JitMap map;
  map.follow(File::open_regular(path));
  CHECK(map.find(0x2000).value().name == "late");
  CHECK_FALSE(map.find(0x1000));
}

TEST_CASE("an ELF file may be truncated after it was loaded") {
  const Scratch scratch;
  const std::string path = scratch.write("program", read_file(CORESCOPE_PROGRAMS "/stepped-pie-bfd").value());
  const size_t expected = bytes_in_tour(*load_elf(path));
  const auto module = load_elf(path);
  REQUIRE(::truncate(path.c_str(), 0) == 0);
  CHECK(expected > 20);
  CHECK(bytes_in_tour(*module) == expected);
}

TEST_CASE("cut and corrupted ELF files are survived") {
  const Scratch scratch;
  const std::string whole = read_file(CORESCOPE_PROGRAMS "/stepped-pie-bfd").value();
  std::mt19937 random(1);
  size_t loaded = 0;
  for (int round = 0; round < 400; ++round) {
    std::string bytes = round % 4 == 0 ? whole.substr(0, 1 + (random() % whole.size())) : whole;
    for (int change = 0; change < 60; ++change) bytes[random() % bytes.size()] = static_cast<char>(random());
    if (const auto module = load_elf(scratch.write("program", bytes)))
      loaded += bytes_in_tour(*module) != 0 ? 1 : 0;
  }
  CHECK(loaded > 50);
}

}  // namespace
}  // namespace corescope
