#include "cli/top/top_keys.h"

#include "answers/words/shell_wording.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"
#include "formats/text/scanning.h"

namespace corescope {
namespace {

void turn_list(TopModel& model, size_t steps) {
  model.show_list(id_at<TopList>((index_of(model.list()) + steps) % kTopListNames.size()));
}

std::string suggested_name(const TopModel& model) {
  return absl::FormatTime("corescope-%Y%m%d-%H%M%S.cseg", absl::FromChrono(model.now()), model.style().zone);
}

}  // namespace

void TopKeys::tell(const std::string& message) { message_ = printable(message); }

void TopKeys::answer(TopModel& model, Asked asked) {
  const std::string text(trimmed(typed_));
  if (asked == Asked::file) {
    tell(model.save(text.empty() ? suggested_name(model) : text));
    return;
  }
  const auto cpus = text.empty() ? std::vector<CpuId>() : parse_cpu_list(text);
  if (!cpus || !std::ranges::includes(model.recording().cpus(), *cpus))
    throw Error("there is no CPU '{}'; choose among {}", text, format_cpu_list(model.recording().cpus()));
  model.filter.cpus = *cpus;
}

void TopKeys::type(TopModel& model, Keystroke key) {
  constexpr size_t kLongestAnswer = 4096;
  if (key.name == Keystroke::Name::escape) asked_ = Asked::nothing;
  if (key.name == Keystroke::Name::enter) answer(model, std::exchange(asked_, Asked::nothing));
  if (static_cast<unsigned char>(key.byte) >= ' ' && typed_.size() < kLongestAnswer) typed_ += key.byte;
  // All bytes of the last character.
  for (bool goes_on = key.name == Keystroke::Name::erase; goes_on && !typed_.empty(); typed_.pop_back())
    goes_on = (typed_.back() & 0xc0) == 0x80;
}

void TopKeys::press_character(TopModel& model, char character) {
  switch (character) {
    case ' ': model.toggle_pause(); break;
    case '\t': turn_list(model, 1); break;
    case 'f':
      model.show_list(model.list() == TopList::findings ? TopList::functions : TopList::findings);
      break;
    case 'w': model.show_list(model.list() == TopList::stuck ? TopList::functions : TopList::stuck); break;
    case 'g': model.next_grouping(); break;
    case '[': model.next_cpu(-1); break;
    case ']': model.next_cpu(1); break;
    case 'h': model.choose_hottest_cpu(); break;
    case 'a': model.widen(); break;
    case '<': model.step(-10); break;
    case '>': model.step(10); break;
    case '-': model.change_window(-1); break;
    case '=':
    case '+': model.change_window(1); break;
    case 'c': asked_ = Asked::cpus; break;
    case 's': asked_ = Asked::file; break;
    case '?': shows_help_ = true; break;
    default: break;
  }
  typed_.clear();
}

bool TopKeys::press(TopModel& model, Keystroke key) {
  using enum Keystroke::Name;
  if (key.name == quit || key.name == resize) return key.name == resize;
  message_.clear();
  try {
    if (asked_ != Asked::nothing) {
      type(model, key);
      return true;
    }
    if (std::exchange(shows_help_, false)) return true;
    switch (key.name) {
      case up: model.move_cursor(-1); break;
      case down: model.move_cursor(1); break;
      case page_up: model.move_cursor(-10); break;
      case page_down: model.move_cursor(10); break;
      case left: model.step(-1); break;
      case right: model.step(1); break;
      case enter: model.enter(); break;
      case escape: model.widen(); break;
      case back_tab: turn_list(model, kTopListNames.size() - 1); break;
      default: press_character(model, key.byte); break;
    }
  } catch (const Error& error) {
    tell(shell_wording().of_failure(error));
  }
  return key.byte != 'q';
}

ScreenLine TopKeys::bottom_line(size_t width) const {
  if (asked_ != Asked::nothing)
    return {{asked_ == Asked::cpus ? "CPUs, or none for all: " : "Save as (Enter for a name by the time): ",
             Ink::bold},
            {printable(typed_)},
            {" ", Ink::chosen}};
  if (shows_help_) return {{"Any key goes back.", Ink::dim}};
  if (!message_.empty()) return {{shortened(message_, std::max<size_t>(width, 2) - 1), Ink::bold}};
  ScreenLine line;
  for (const auto& [key, effect] : {std::pair{"?", "help"},
                                    {"q", "quit"},
                                    {"Enter", "expand"},
                                    {"Tab", "list"},
                                    {"c", "CPU"},
                                    {"h", "hottest"},
                                    {"Space", "pause"},
                                    {"s", "save"}})
    line.insert(line.end(), {{key, Ink::bold}, {fmt::format(" {}  ", effect), Ink::dim}});
  return line;
}

}  // namespace corescope
