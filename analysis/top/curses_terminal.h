// The terminal, through ncurses. It is restored however the program ends, short of SIGKILL.

#ifndef TRACERD_ANALYSIS_TOP_CURSES_TERMINAL_H_
#define TRACERD_ANALYSIS_TOP_CURSES_TERMINAL_H_

#include <memory>
#include <optional>

#include "analysis/top/keys.h"
#include "analysis/top/screen.h"
#include "base/status.h"

namespace tracerd::top {

// There is one at most.
class CursesTerminal {
 public:
  static Result<std::unique_ptr<CursesTerminal>> Open();
  CursesTerminal() = default;
  CursesTerminal(const CursesTerminal&) = delete;
  CursesTerminal& operator=(const CursesTerminal&) = delete;
  ~CursesTerminal();

  ScreenSize size() const;
  void Show(const Screen& screen) const;
  // Until a key, a change of size, something to read from `descriptor`, or that time has passed.
  // Returns whether it was the descriptor alone.
  bool Wait(int descriptor, int milliseconds);
  // Empty if none is waiting.
  std::optional<Key> ReadKey();
  // A signal has asked the program to end, or the terminal has gone.
  bool is_closed() const;

 private:
  bool has_colors_ = false;
  bool has_hung_up_ = false;
};

}  // namespace tracerd::top

#endif  // TRACERD_ANALYSIS_TOP_CURSES_TERMINAL_H_
