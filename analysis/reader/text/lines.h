// Takes text apart from the front: into lines, and a line into words and numbers.

#ifndef TRACERD_ANALYSIS_READER_TEXT_LINES_H_
#define TRACERD_ANALYSIS_READER_TEXT_LINES_H_

#include <algorithm>
#include <charconv>
#include <optional>
#include <string_view>

namespace tracerd {

inline bool IsDigit(char c) { return c >= '0' && c <= '9'; }
inline bool IsNameCharacter(char c) {
  return IsDigit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

// Each of these that takes a pointer removes what it has read, and nothing if that is not there.

inline bool TakePrefix(std::string_view* text, std::string_view prefix) {
  if (!text->starts_with(prefix)) return false;
  text->remove_prefix(prefix.size());
  return true;
}

template <typename Predicate>
std::string_view TakeWhile(std::string_view* text, Predicate is_taken) {
  const std::string_view taken(text->begin(), std::ranges::find_if_not(*text, is_taken));
  text->remove_prefix(taken.size());
  return taken;
}

inline void SkipSpaces(std::string_view* text) {
  TakeWhile(text, [](char c) { return c == ' ' || c == '\t'; });
}

inline std::string_view TakeWord(std::string_view* text) {
  return TakeWhile(text, [](char c) { return c != ' '; });
}

template <typename T>
std::optional<T> TakeNumber(std::string_view* text, int base = 10) {
  T value{};
  const auto [stop, error] =
      std::from_chars(text->data(), text->data() + text->size(), value, base);
  if (error != std::errc()) return std::nullopt;
  text->remove_prefix(stop - text->data());
  return value;
}

// Without its ending, where an old `adb shell` puts two carriage returns before the newline.
inline std::string_view TakeLine(std::string_view* text) {
  const std::string_view line = TakeWhile(text, [](char c) { return c != '\n' && c != '\r'; });
  TakeWhile(text, [](char c) { return c == '\r'; });
  TakePrefix(text, "\n");
  return line;
}

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_READER_TEXT_LINES_H_
