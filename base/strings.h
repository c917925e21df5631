// Small helpers for the kernel's line-oriented text. Views point into the input.

#ifndef TRACERD_BASE_STRINGS_H_
#define TRACERD_BASE_STRINGS_H_

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tracerd {

std::string_view Trim(std::string_view text);

// The non-empty pieces between any of the `separators`.
std::vector<std::string_view> Split(std::string_view text, std::string_view separators = " \t\r\n");

// "1.5 MiB".
std::string FormatBytes(uint64_t bytes);

// "1,234,567".
std::string FormatCount(uint64_t count);

// "1,234 events", "1 event".
std::string FormatCount(uint64_t count, std::string_view singular, std::string_view plural = "");

// "850 ms", "12.3 s".
std::string FormatDuration(uint64_t nanos);

// "2026-12-27T09:30:00.250Z": ISO 8601, in UTC.
std::string FormatWallTime(int64_t unix_ns);

std::string Join(const std::vector<std::string>& pieces, std::string_view separator);

// Two small digits for each byte.
std::string ToHex(std::string_view bytes);

// Whether `text` matches a shell pattern.
bool MatchesGlob(const std::string& pattern, const std::string& text);

// The candidate that takes the fewest edits to reach, if it takes at most `max_edits`.
std::optional<std::string> NearestName(std::string_view name,
                                       const std::vector<std::string>& candidates,
                                       size_t max_edits);

// Safe to send to a terminal: control codes and bytes that are no UTF-8 become \xNN. Characters
// in `kept` pass.
std::string Printable(std::string_view text, std::string_view kept = "");

// Whether it has only printable ASCII, newlines and tabs.
bool IsPlainText(std::string_view text);

// The size of the valid UTF-8 character that starts `text`, or zero.
size_t Utf8CharacterSize(std::string_view text);

// Empty unless all of `text` is one number that fits.
template <typename T>
std::optional<T> ParseNumber(std::string_view text, int base = 10) {
  T value{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value, base);
  if (error != std::errc() || stop != end) return std::nullopt;
  return value;
}

}  // namespace tracerd

#endif  // TRACERD_BASE_STRINGS_H_
