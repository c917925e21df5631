// A key that was pressed: a character's code, or one of these.

#ifndef TRACERD_ANALYSIS_TOP_KEYS_H_
#define TRACERD_ANALYSIS_TOP_KEYS_H_

#include <cstdint>

namespace tracerd::top {

enum Key : int32_t {
  kEnter = '\n',
  kTab = '\t',
  kEscape = 27,
  kBackspace = 127,
  // Beyond all characters.
  kUp = 0x110000,
  kDown,
  kLeft,
  kRight,
  kPageUp,
  kPageDown,
  kHome,
  kEnd,
  kBackTab,
};

}  // namespace tracerd::top

#endif  // TRACERD_ANALYSIS_TOP_KEYS_H_
