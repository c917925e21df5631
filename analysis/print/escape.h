// Keeps what a record holds from breaking its line, where it could pass for another event.

#ifndef TRACERD_ANALYSIS_PRINT_ESCAPE_H_
#define TRACERD_ANALYSIS_PRINT_ESCAPE_H_

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/strings.h"

namespace tracerd {

// If the text from `start` on has one of ASCII's control codes, makes it Printable.
inline void EscapeFrom(size_t start, std::string* text) {
  const std::string_view tail = std::string_view(*text).substr(start);
  if (std::ranges::any_of(tail, [](uint8_t byte) { return byte < ' ' || byte == 0x7f; }))
      [[unlikely]]
    text->replace(start, tail.size(), Printable(tail));
}

inline void AppendEscaped(std::string_view text, std::string* out) {
  const size_t start = out->size();
  EscapeFrom(start, &out->append(text));
}

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_PRINT_ESCAPE_H_
