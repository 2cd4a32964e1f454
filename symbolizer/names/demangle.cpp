#include "symbolizer/names/demangle.h"

#include <algorithm>
#include <csetjmp>
#include <optional>
#include <utility>

#include "symbolizer/names/cxx_name_cost.h"
#include "symbolizer/names/cxx_name_tree.h"
#include "symbolizer/names/rust_name_cost.h"

namespace corescope {
namespace {

size_t longest_readable_form(std::string_view name) {
  return std::min<size_t>((64 * name.size()) + 256, 16 << 10);
}

/// Real names take less than a step for each byte that they print.
size_t most_demangling_steps(std::string_view name) { return 4 * longest_readable_form(name); }

/// Collects what one of libiberty's demanglers prints. They cannot be told to stop, so it jumps out of them.
/// They are C, and keep their state on the stack.
class LimitedOutput {
 public:
  explicit LimitedOutput(size_t limit) : limit_(limit) {}

  /// `print` takes a callback and its argument, and returns 0 for failure. It must own nothing.
  template <class Print>
  std::optional<std::string> collect(Print print) {
    if (setjmp(exit_) != 0) return std::nullopt;
    if (print(&LimitedOutput::append, this) == 0 || text_.size() > limit_) return std::nullopt;
    return std::move(text_);
  }

 private:
  static void append(const char* bytes, size_t size, void* self) {
    auto& output = *static_cast<LimitedOutput*>(self);
    const std::string_view piece(bytes, size);
    output.text_ += piece;
    if (output.text_.size() <= output.limit_) return;
    // Rust's decoded Punycode is the one piece on the heap, and a jump would leak it. Plain text comes next.
    const bool is_plain = std::ranges::all_of(piece, [](unsigned char byte) { return byte < 0x80; });
    if (is_plain || std::exchange(output.has_waited_, true)) std::longjmp(output.exit_, 1);
  }

  size_t limit_;
  std::string text_;
  bool has_waited_ = false;
  std::jmp_buf exit_{};
};

std::optional<std::string> demangle_rust(const std::string& name) {
  // The older scheme starts with "_ZN", and has no references.
  if (name.starts_with("_R") && !is_cheap_rust_name(name, most_demangling_steps(name))) return std::nullopt;
  return LimitedOutput(longest_readable_form(name))
      .collect([&name](demangle_callbackref append, void* output) {
        return rust_demangle_callback(name.c_str(), DMGL_NO_OPTS, append, output);
      });
}

std::optional<std::string> demangle_cxx(const std::string& name) {
  if (!is_cheap_to_parse(name)) return std::nullopt;
  const CxxNameTree parsed(name);
  demangle_component* const tree = parsed.root();
  if (tree == nullptr || !is_cheap_to_print(tree, most_demangling_steps(name))) return std::nullopt;
  return LimitedOutput(longest_readable_form(name))
      .collect([tree](demangle_callbackref append, void* output) {
        return cplus_demangle_print_callback(DMGL_NO_OPTS, tree, append, output);
      });
}

}  // namespace

std::string demangle(const std::string& name) {
  if (!name.starts_with("_Z") && !name.starts_with("_R")) return name;
  const size_t suffix = std::min(name.find('@'), name.size());
  const std::string symbol = name.substr(0, suffix);
  // Rust first, since its older names are valid C++ too.
  std::optional<std::string> readable = demangle_rust(symbol);
  if (!readable && symbol.starts_with("_Z")) readable = demangle_cxx(symbol);
  return readable ? *readable + name.substr(suffix) : name;
}

}  // namespace corescope
