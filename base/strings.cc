#include "base/strings.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <chrono>
#include <ctime>
#include <numeric>

namespace tracerd {

std::string_view Trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::vector<std::string_view> Split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  size_t start = text.find_first_not_of(separators);
  while (start != std::string_view::npos) {
    const size_t end = text.find_first_of(separators, start);
    pieces.push_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return pieces;
}

std::string FormatBytes(uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  double scaled = static_cast<double>(bytes) / 1024;
  for (const char* unit : {"KiB", "MiB", "GiB"}) {
    if (scaled < 1024) return fmt::format("{:.1f} {}", scaled, unit);
    scaled /= 1024;
  }
  return fmt::format("{:.1f} TiB", scaled);
}

std::string FormatCount(uint64_t count) {
  std::string digits = std::to_string(count);
  for (size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
  return digits;
}

std::string FormatCount(uint64_t count, std::string_view singular, std::string_view plural) {
  if (count == 1) return fmt::format("1 {}", singular);
  if (plural.empty()) return fmt::format("{} {}s", FormatCount(count), singular);
  return fmt::format("{} {}", FormatCount(count), plural);
}

std::string FormatDuration(uint64_t nanos) {
  if (nanos < 1'000'000'000) return fmt::format("{} ms", nanos / 1'000'000);
  return fmt::format("{:.1f} s", static_cast<double>(nanos) / 1e9);
}

std::string FormatWallTime(int64_t unix_ns) {
  const auto millis =
      std::chrono::floor<std::chrono::milliseconds>(std::chrono::nanoseconds(unix_ns));
  const auto seconds = std::chrono::floor<std::chrono::seconds>(millis);
  const auto since_epoch = static_cast<std::time_t>(seconds.count());
  std::tm utc{};
  gmtime_r(&since_epoch, &utc);
  char date[32];
  std::strftime(date, sizeof(date), "%FT%T", &utc);
  return fmt::format("{}.{:03}Z", date, (millis - seconds).count());
}

std::string Join(const std::vector<std::string>& pieces, std::string_view separator) {
  std::string joined;
  for (const std::string& piece : pieces) {
    if (&piece != pieces.data()) joined += separator;
    joined += piece;
  }
  return joined;
}

std::string ToHex(std::string_view bytes) {
  std::string hex;
  for (const uint8_t byte : bytes) hex += fmt::format("{:02x}", byte);
  return hex;
}

bool MatchesGlob(const std::string& pattern, const std::string& text) {
  return fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

static size_t EditDistance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replaced = diagonal + (c != to[i - 1]);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

std::optional<std::string> NearestName(std::string_view name,
                                       const std::vector<std::string>& candidates,
                                       size_t max_edits) {
  std::optional<std::string> nearest;
  for (const std::string& candidate : candidates) {
    const size_t edits = EditDistance(name.substr(0, 200), candidate);
    if (nearest ? edits < max_edits : edits <= max_edits) {
      nearest = candidate;
      max_edits = edits;
    }
  }
  return nearest;
}

size_t Utf8CharacterSize(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return 1;
  const size_t size = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
  if (lead < 0xc2 || lead > 0xf4 || text.size() < size) return 0;
  uint32_t code = lead & (0x7f >> size);
  for (size_t i = 1; i < size; ++i) {
    if ((text[i] & 0xc0) != 0x80) return 0;
    code = code << 6 | (text[i] & 0x3f);
  }
  const bool is_overlong = code < (size == 4 ? 0x10000u : size == 3 ? 0x800u : 0x80u);
  const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
  return is_overlong || is_surrogate || code > 0x10ffff ? 0 : size;
}

bool IsPlainText(std::string_view text) {
  // Blocks of a fixed size with no branch, which compilers vectorize.
  constexpr size_t kBlock = 64;
  const auto is_odd = [](char byte) {
    return (static_cast<uint8_t>(byte - ' ') >= 95) & (static_cast<uint8_t>(byte - '\t') >= 2);
  };
  uint8_t odd = 0;
  for (; text.size() >= kBlock; text.remove_prefix(kBlock)) {
    for (size_t i = 0; i < kBlock; ++i) odd |= is_odd(text[i]);
  }
  return odd == 0 && std::ranges::none_of(text, is_odd);
}

// Unicode's controls of direction, with which a name can reverse the rest of its line.
static bool ReversesText(std::string_view character) {
  return character == "\u061c" || character == "\u200e" || character == "\u200f" ||
         (character >= "\u202a" && character <= "\u202e") ||
         (character >= "\u2066" && character <= "\u2069");
}

std::string Printable(std::string_view text, std::string_view kept) {
  std::string printable;
  printable.reserve(text.size());
  while (!text.empty()) {
    const auto lead = static_cast<uint8_t>(text[0]);
    size_t size = lead < 0x80 ? 1 : Utf8CharacterSize(text);
    const bool is_control = lead < 0x20 || lead == 0x7f ||
                            (size == 2 && lead == 0xc2 && static_cast<uint8_t>(text[1]) < 0xa0) ||
                            (size > 1 && ReversesText(text.substr(0, size)));
    if (size == 0 || (is_control && kept.find(text.substr(0, size)) == std::string_view::npos)) {
      printable += fmt::format("\\x{:02x}", lead);
      size = 1;
    } else {
      printable += text.substr(0, size);
    }
    text.remove_prefix(size);
  }
  return printable;
}

}  // namespace tracerd
