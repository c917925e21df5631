#include "analysis/top/curses_terminal.h"

#include <poll.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <map>

#include "analysis/top/terminal_types.h"

// Its macros have the names of the standard library's functions.
#define NCURSES_NOMACROS
#define NCURSES_WIDECHAR 1
#include <curses.h>

namespace tracerd::top {
namespace {

volatile std::sig_atomic_t was_asked_to_end = 0;

constexpr std::pair<Style, int16_t> kColors[] = {{Style::kAlarm, COLOR_RED},
                                                 {Style::kAnon, COLOR_GREEN},
                                                 {Style::kShmem, COLOR_MAGENTA},
                                                 {Style::kKernel, COLOR_YELLOW},
                                                 {Style::kCache, COLOR_CYAN}};

void HandleSignals() {
  struct sigaction request {};
  request.sa_handler = [](int) { was_asked_to_end = 1; };
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) sigaction(number, &request, nullptr);
  struct sigaction crash {};
  crash.sa_flags = SA_RESETHAND;
  crash.sa_handler = [](int number) {
    endwin();
    raise(number);
  };
  for (const int number : {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL})
    sigaction(number, &crash, nullptr);
}

attr_t AttributesOf(Style style, bool has_colors) {
  const attr_t color =
      has_colors && style >= Style::kAlarm ? COLOR_PAIR(static_cast<int>(style)) : 0;
  if (style == Style::kReverse) return A_REVERSE;
  return style == Style::kBold || style == Style::kAlarm ? color | A_BOLD : color;
}

Status StartCurses(const char* type) {
  if (newterm(nullptr, stdout, stdin) != nullptr) return {};
  if (const std::optional<TerminalType> family = FindFamilyOfTerminal(type)) {
    setenv("TERMINFO", family->description.c_str(), /*replace=*/1);
    if (newterm(family->name.c_str(), stdout, stdin) != nullptr) return {};
  }
  return Error("the terminal type \"{}\" is not known: set TERM, or pipe the output through cat",
               type);
}

}  // namespace

Result<std::unique_ptr<CursesTerminal>> CursesTerminal::Open() {
  // Esc is a key of its own, and also begins the codes of others.
  constexpr int kEscapeDelayMs = 50;
  HandleSignals();
  const char* const type = std::getenv("TERM");
  RETURN_IF_ERROR(StartCurses(type == nullptr ? "" : type));
  auto terminal = std::make_unique<CursesTerminal>();
  cbreak();
  noecho();
  keypad(stdscr, true);
  nodelay(stdscr, true);
  set_escdelay(kEscapeDelayMs);
  curs_set(0);
  const char* const no_color = std::getenv("NO_COLOR");
  terminal->has_colors_ = has_colors() && (no_color == nullptr || *no_color == '\0');
  if (!terminal->has_colors_) return terminal;
  start_color();
  use_default_colors();
  for (const auto& [style, color] : kColors) init_pair(static_cast<int16_t>(style), color, -1);
  return terminal;
}

CursesTerminal::~CursesTerminal() { endwin(); }

ScreenSize CursesTerminal::size() const { return {COLS, LINES}; }

void CursesTerminal::Show(const Screen& screen) const {
  erase();
  for (int row = 0; row < std::ssize(screen); ++row) {
    int room = COLS;
    move(row, 0);
    for (const Span& span : screen[row]) {
      const int width = std::min(WidthOf(span.text), room);
      attrset(static_cast<int>(AttributesOf(span.style, has_colors_)));
      addstr(Fit(span.text, width).c_str());
      room -= width;
    }
  }
  refresh();
}

bool CursesTerminal::Wait(int descriptor, int milliseconds) {
  pollfd descriptors[] = {{STDIN_FILENO, POLLIN}, {descriptor, POLLIN}};
  const int ready = poll(descriptors, std::size(descriptors), milliseconds);
  has_hung_up_ = (descriptors[0].revents & (POLLHUP | POLLERR | POLLNVAL)) != 0;
  return ready > 0 && descriptors[0].revents == 0;
}

std::optional<Key> CursesTerminal::ReadKey() {
  static const std::map<wint_t, Key> kSpecialKeys = {
      {KEY_UP, kUp},        {KEY_DOWN, kDown},      {KEY_LEFT, kLeft},          {KEY_RIGHT, kRight},
      {KEY_PPAGE, kPageUp}, {KEY_NPAGE, kPageDown}, {KEY_HOME, kHome},          {KEY_END, kEnd},
      {KEY_BTAB, kBackTab}, {KEY_ENTER, kEnter},    {KEY_BACKSPACE, kBackspace}};
  wint_t code = 0;
  // A change of size comes as a key too, and is over once it has been read.
  for (int kind = get_wch(&code); kind != ERR; kind = get_wch(&code)) {
    if (kind == OK) return code == '\b' ? kBackspace : static_cast<Key>(code);
    if (kSpecialKeys.contains(code)) return kSpecialKeys.at(code);
  }
  return std::nullopt;
}

bool CursesTerminal::is_closed() const { return was_asked_to_end != 0 || has_hung_up_; }

}  // namespace tracerd::top
