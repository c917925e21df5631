// ncurses learns a terminal's codes from terminfo's files, which a container may lack, and which on
// an old machine lack new terminals. So tracerq carries the descriptions of the common families.

#ifndef TRACERD_ANALYSIS_TOP_TERMINAL_TYPES_H_
#define TRACERD_ANALYSIS_TOP_TERMINAL_TYPES_H_

#include <optional>
#include <string>
#include <string_view>

namespace tracerd::top {

struct TerminalType {
  std::string name;
  // In a form that ncurses takes in $TERMINFO.
  std::string description;
};

// "xterm-256color" and "xterm-kitty" are both of the family "xterm".
std::optional<TerminalType> FindFamilyOfTerminal(std::string_view type);

}  // namespace tracerd::top

#endif  // TRACERD_ANALYSIS_TOP_TERMINAL_TYPES_H_
