// Small helpers for the kernel's line-oriented text. Views point into the input.

#ifndef BASE_STRINGS_H_
#define BASE_STRINGS_H_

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

#endif  // BASE_STRINGS_H_
