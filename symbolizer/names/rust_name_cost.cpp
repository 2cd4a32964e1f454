#include "symbolizer/names/rust_name_cost.h"

#include <algorithm>
#include <cstdint>
#include <utility>

namespace corescope {
namespace {

/// Follows the grammar of v0 symbols, from the rustc book, and pays a step for each byte and each lifetime.
/// Once it has failed, every byte reads as 0, which ends all loops.
class RustNameWalk {
 public:
  RustNameWalk(std::string_view symbol, size_t most_steps) : symbol_(symbol), steps_left_(most_steps) {}

  bool is_cheap() {
    descend(&RustNameWalk::path);
    // The crate that instantiated it.
    if (peek() != 0) unprinted_path();
    return !has_failed_;
  }

 private:
  using Rule = void (RustNameWalk::*)();
  /// As in libiberty.
  static constexpr size_t kDeepest = 1024;

  char peek() const { return has_failed_ || next_ >= symbol_.size() ? '\0' : symbol_[next_]; }

  void spend(uint64_t steps) {
    has_failed_ = has_failed_ || steps > steps_left_;
    if (!has_failed_) steps_left_ -= steps;
  }

  char take() {
    const char byte = peek();
    has_failed_ = byte == 0;
    spend(1);
    ++next_;
    return byte;
  }

  bool skip(char wanted) { return peek() == wanted && take() != 0; }
  bool is_before_end() { return !skip('E') && !has_failed_; }

  /// "_" is 0 and "0_" is 1. Hashes overflow, so it stops at a value that is too much for any count.
  uint64_t base62() {
    constexpr std::string_view kDigits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    if (skip('_')) return 0;
    uint64_t value = 0;
    while (!skip('_') && !has_failed_) {
      const size_t digit = kDigits.find(take());
      has_failed_ = has_failed_ || digit == std::string_view::npos;
      value = std::min<uint64_t>((value * kDigits.size()) + digit, UINT32_MAX);
    }
    return value + 1;
  }

  void optional_number(char tag) {
    if (skip(tag)) base62();
  }

  void identifier() {
    const auto is_digit_next = [this] { return peek() >= '0' && peek() <= '9'; };
    const bool is_punycode = skip('u');
    has_failed_ = !is_digit_next();
    uint64_t length = 0;
    do {
      length = std::min<uint64_t>((length * 10) + static_cast<uint64_t>(take() - '0'), UINT32_MAX);
    } while (length != 0 && is_digit_next());
    skip('_');
    // Each character of Punycode is inserted among those before it, which moves many bytes in a step.
    constexpr uint64_t kMovedInAStep = 16;
    spend(length + (is_punycode ? length * length / kMovedInAStep : 0));
    next_ += length;
    has_failed_ = has_failed_ || next_ > symbol_.size();
  }

  void descend(Rule rule) {
    has_failed_ = has_failed_ || depth_ == kDeepest;
    if (has_failed_) return;
    ++depth_;
    (this->*rule)();
    --depth_;
  }

  void back_reference(Rule rule) {
    const uint64_t target = base62();
    if (!is_printed_) return;
    const size_t after = std::exchange(next_, target);
    descend(rule);
    next_ = after;
  }

  void unprinted_path() {
    const bool was_printed = std::exchange(is_printed_, false);
    descend(&RustNameWalk::path);
    is_printed_ = was_printed;
  }

  void path() {
    switch (const char tag = take()) {
      case 'N':
        take();
        descend(&RustNameWalk::path);
        [[fallthrough]];
      case 'C':
        optional_number('s');
        identifier();
        break;
      case 'M':
      case 'X':
        optional_number('s');
        unprinted_path();
        [[fallthrough]];
      case 'Y':
        descend(&RustNameWalk::type);
        if (tag != 'M') descend(&RustNameWalk::path);
        break;
      case 'I':
        descend(&RustNameWalk::path);
        while (is_before_end()) generic_argument();
        break;
      case 'B': back_reference(&RustNameWalk::path); break;
      default: has_failed_ = true;
    }
  }

  void generic_argument() {
    if (skip('L')) {
      base62();
    } else {
      descend(skip('K') ? &RustNameWalk::constant : &RustNameWalk::type);
    }
  }

  void type() {
    const char tag = take();
    // The basic types.
    if (tag >= 'a' && tag <= 'z') return;
    switch (tag) {
      case 'R':
      case 'Q': optional_number('L'); [[fallthrough]];
      case 'P':
      case 'O':
      case 'S':
      case 'A':
        descend(&RustNameWalk::type);
        if (tag == 'A') descend(&RustNameWalk::constant);
        break;
      case 'T':
        while (is_before_end()) descend(&RustNameWalk::type);
        break;
      case 'F': signature(); break;
      case 'D': trait_object(); break;
      case 'B': back_reference(&RustNameWalk::type); break;
      default: --next_; descend(&RustNameWalk::path);
    }
  }

  void binder() {
    if (skip('G')) spend(base62());
  }

  void signature() {
    binder();
    skip('U');
    if (skip('K') && !skip('C')) identifier();
    while (is_before_end()) descend(&RustNameWalk::type);
    descend(&RustNameWalk::type);
  }

  void trait_object() {
    binder();
    while (is_before_end()) {
      descend(&RustNameWalk::path);
      while (skip('p')) {
        identifier();
        descend(&RustNameWalk::type);
      }
    }
    has_failed_ = !skip('L');
    base62();
  }

  void constant() {
    const char tag = take();
    if (tag == 'B') back_reference(&RustNameWalk::constant);
    // A sign and hexadecimal digits read like any other number. "p" is a placeholder, and has none.
    if (tag != 'B' && tag != 'p') base62();
  }

  std::string_view symbol_;
  uint64_t steps_left_;
  size_t next_ = 0;
  size_t depth_ = 0;
  bool is_printed_ = true;
  bool has_failed_ = false;
};

}  // namespace

bool is_cheap_rust_name(std::string_view name, size_t most_steps) {
  // References count from after the "_R". A compiler may add a suffix such as ".llvm.123".
  name.remove_prefix(2);
  return RustNameWalk(name.substr(0, name.find('.')), most_steps).is_cheap();
}

}  // namespace corescope
