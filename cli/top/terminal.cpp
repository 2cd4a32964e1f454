#include "cli/top/terminal.h"

#include <langinfo.h>
#include <poll.h>
#include <unistd.h>

#include <clocale>
#include <csignal>

#define NCURSES_NOMACROS
#include <curses.h>

namespace corescope {
namespace {

volatile std::sig_atomic_t is_told_to_quit = 0;

void handle(int number, void (*handler)(int), int flags) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = flags;
  ::sigaction(number, &action, nullptr);
}

void restore_and_die(int number) {
  // NOLINTNEXTLINE(bugprone-signal-handler): the process is lost anyway.
  ::endwin();
  ::raise(number);
}

std::optional<Keystroke> waiting_key() {
  using enum Keystroke::Name;
  constexpr auto kNamed = std::to_array<std::pair<int, Keystroke::Name>>({{KEY_UP, up},
                                                                          {KEY_DOWN, down},
                                                                          {KEY_LEFT, left},
                                                                          {KEY_RIGHT, right},
                                                                          {KEY_PPAGE, page_up},
                                                                          {KEY_NPAGE, page_down},
                                                                          {KEY_ENTER, enter},
                                                                          {'\n', enter},
                                                                          {27, escape},
                                                                          {KEY_BACKSPACE, erase},
                                                                          {127, erase},
                                                                          {'\b', erase},
                                                                          {KEY_BTAB, back_tab},
                                                                          {KEY_RESIZE, resize}});
  const int code = ::getch();
  if (code == ERR) return std::nullopt;
  const auto* const named = std::ranges::find(kNamed, code, &std::pair<int, Keystroke::Name>::first);
  return named != kNamed.end() ? Keystroke{named->second}
                               : Keystroke{character, code < 256 ? static_cast<char>(code) : '\0'};
}

}  // namespace

Terminal::Terminal() {
  std::setlocale(LC_CTYPE, "");
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) handle(number, [](int) { is_told_to_quit = 1; }, 0);
  if (::newterm(nullptr, stdout, stdin) == nullptr)
    throw Error("this kind of terminal is unknown here; set TERM=xterm, or give --batch");
  for (const int number :
       {SIGQUIT, SIGABRT, SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU})
    handle(number, restore_and_die, static_cast<int>(SA_RESETHAND));
  ::cbreak();
  ::noecho();
  ::keypad(stdscr, true);
  ::nodelay(stdscr, true);
  ::set_escdelay(50);
  ::curs_set(0);
  const char* const no_colour = std::getenv("NO_COLOR");
  has_colour_ = ::has_colors() && (no_colour == nullptr || *no_colour == '\0');
  if (!has_colour_) return;
  ::start_color();
  ::use_default_colors();
  for (const auto& [ink, colour] : {std::pair{Ink::user, COLOR_YELLOW},
                                    {Ink::kernel, COLOR_CYAN},
                                    {Ink::softirq, COLOR_MAGENTA},
                                    {Ink::guest, COLOR_GREEN},
                                    {Ink::alarm, COLOR_RED},
                                    {Ink::python, COLOR_MAGENTA},
                                    {Ink::java, COLOR_GREEN},
                                    {Ink::javascript, COLOR_YELLOW}})
    ::init_pair(static_cast<short>(ink), static_cast<short>(colour), -1);
}

Terminal::~Terminal() { ::endwin(); }

ScreenLook Terminal::look() const {
  return {static_cast<size_t>(COLS), static_cast<size_t>(LINES),
          has_colour_ && std::string_view(::nl_langinfo(CODESET)) == "UTF-8"};
}

void Terminal::show(const std::vector<ScreenLine>& lines) const {
  const auto attribute_of = [](Ink ink) -> attr_t {
    if (ink == Ink::dim) return A_DIM;
    if (ink == Ink::chosen) return A_REVERSE;
    return ink == Ink::bold || ink == Ink::alarm ? A_BOLD : A_NORMAL;
  };
  for (int row = 0; row < std::min(LINES, static_cast<int>(lines.size())); ++row) {
    // This also clears what ran over from the line above.
    ::move(row, 0);
    ::attr_set(A_NORMAL, 0, nullptr);
    ::clrtoeol();
    for (const auto& [text, ink] : lines[static_cast<size_t>(row)]) {
      ::attr_set(attribute_of(ink), has_colour_ && ink >= Ink::user ? static_cast<short>(ink) : short{0},
                 nullptr);
      if (::getcury(stdscr) != row || ::addstr(text.c_str()) == ERR) break;
    }
  }
  ::refresh();
}

std::optional<Keystroke> Terminal::wait(int other, Nanos patience) {
  if (const auto key = waiting_key()) return key;
  std::array<pollfd, 2> watched = {{{STDIN_FILENO, POLLIN, 0}, {other, POLLIN, 0}}};
  if (is_told_to_quit == 0) ::poll(watched.data(), watched.size(), static_cast<int>(patience / 1ms));
  if (is_told_to_quit != 0 || (watched[0].revents & (POLLHUP | POLLERR | POLLNVAL)) != 0)
    return Keystroke{Keystroke::Name::quit};
  return waiting_key();
}

}  // namespace corescope
