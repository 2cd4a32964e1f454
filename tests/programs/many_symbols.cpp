// Writes a copy of itself with a huge symbol table, or spins in hot_function.
// Neither its size nor its place in the table sets hot_function apart from the added functions.

#include <elf.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// The code that the added symbols name: enough for two million of 8 bytes.
asm(R"(
  .pushsection .text
  .globl padding
  .type padding, %object
padding:
  .fill 16000000
  .size padding, . - padding
  .popsection
)");

extern "C" [[gnu::noinline]] void hot_function(unsigned rounds) {
  do {
    asm volatile("");
  } while (--rounds != 0);
}

namespace {

/// Mangled, and of 200 bytes, as those of templates are.
std::string name_of(size_t index) {
  constexpr size_t kIdentifierBytes = 188;
  std::string identifier = "f" + std::to_string(index);
  identifier.resize(kIdentifierBytes, 'x');
  return "_ZN3app" + std::to_string(kIdentifierBytes) + identifier + "Ev" + '\0';
}

bool write_copy(const char* path, size_t count) {
  std::string image(std::filesystem::file_size("/proc/self/exe"), '\0');
  std::ifstream("/proc/self/exe", std::ios::binary).read(image.data(), std::ssize(image));
  image.resize((image.size() + alignof(Elf64_Sym) - 1) / alignof(Elf64_Sym) * alignof(Elf64_Sym));
  const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(image.data());
  const std::span sections(reinterpret_cast<Elf64_Shdr*>(image.data() + header.e_shoff), header.e_shnum);
  Elf64_Shdr& table = *std::ranges::find(sections, SHT_SYMTAB, &Elf64_Shdr::sh_type);
  Elf64_Shdr& strings = sections[table.sh_link];

  const std::string names = image.substr(strings.sh_offset, strings.sh_size);
  std::vector<Elf64_Sym> symbols(table.sh_size / sizeof(Elf64_Sym));
  std::memcpy(symbols.data(), image.data() + table.sh_offset, table.sh_size);
  const auto find = [&](std::string_view name) {
    return std::ranges::find_if(symbols,
                                [&](const Elf64_Sym& symbol) { return &names[symbol.st_name] == name; });
  };
  const Elf64_Sym padding = *find("padding");
  const Elf64_Sym hot = *find("hot_function");
  count = std::min(count, padding.st_size / hot.st_size);
  const size_t name_bytes = name_of(0).size();
  // A step that is prime leaves the table unsorted, as a linker's is.
  constexpr size_t kStep = 7919;
  for (size_t index = 0; index < count; ++index) {
    Elf64_Sym& added = symbols.emplace_back(hot);
    added.st_name = static_cast<Elf64_Word>(names.size() + (index * name_bytes));
    added.st_value = padding.st_value + (index * kStep % count * hot.st_size);
  }
  std::swap(*find("hot_function"), symbols[symbols.size() - 1 - (count / 2)]);

  table.sh_offset = image.size();
  table.sh_size = symbols.size() * sizeof(Elf64_Sym);
  strings.sh_offset = table.sh_offset + table.sh_size;
  strings.sh_size = names.size() + (count * name_bytes);
  std::ofstream out(path, std::ios::binary);
  out << image << std::string_view(reinterpret_cast<const char*>(symbols.data()), table.sh_size) << names;
  for (size_t index = 0; index < count; ++index) out << name_of(index);
  out.close();
  if (out) std::filesystem::permissions(path, std::filesystem::perms::owner_all);
  return out.good();
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view mode = argc > 2 ? argv[1] : "";
  if (mode == "write" && argc == 4) {
    if (write_copy(argv[3], std::strtoul(argv[2], nullptr, 10))) return 0;
    std::perror(argv[3]);
    return 1;
  }
  if (mode != "spin") {
    std::fputs("usage: many-symbols write SYMBOLS PATH | spin MILLISECONDS\n", stderr);
    return 2;
  }
  // Volatile, so that the compiler makes no clone of hot_function for a constant.
  volatile unsigned rounds = 1'000'000;
  const auto end =
      std::chrono::steady_clock::now() + std::chrono::milliseconds(std::strtol(argv[2], nullptr, 10));
  while (std::chrono::steady_clock::now() < end) hot_function(rounds);
  return 0;
}
