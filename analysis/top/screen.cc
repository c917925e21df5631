#include "analysis/top/screen.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cwchar>
#include <span>

#include "base/strings.h"

namespace tracerd::top {
namespace {

struct Character {
  std::string bytes;
  int width = 1;
};

bool ReversesText(wchar_t code) {
  return code == 0x61c || code == 0x200e || code == 0x200f || (code >= 0x202a && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

std::vector<Character> Decode(std::string_view text) {
  const std::string printable = Printable(text);
  std::vector<Character> characters;
  for (std::string_view rest = printable; !rest.empty();) {
    const std::string_view bytes = rest.substr(0, std::max<size_t>(Utf8CharacterSize(rest), 1));
    rest.remove_prefix(bytes.size());
    wchar_t code = 0;
    std::mbstate_t state{};
    const bool is_known = std::mbrtowc(&code, bytes.data(), bytes.size(), &state) == bytes.size();
    const int width = is_known && !ReversesText(code) ? wcwidth(code) : -1;
    characters.push_back(width < 0 ? Character{"?"} : Character{std::string(bytes), width});
  }
  return characters;
}

int WidthOf(std::span<const Character> characters) {
  int width = 0;
  for (const Character& character : characters) width += character.width;
  return width;
}

std::string Encode(std::span<const Character> characters) {
  std::string text;
  for (const Character& character : characters) text += character.bytes;
  return text;
}

// How many of them fit.
template <typename Iterator>
size_t CountFitting(Iterator first, Iterator end, int width) {
  size_t count = 0;
  for (; first != end && first->width <= width; ++first, ++count) width -= first->width;
  return count;
}

std::string Shorten(std::string_view text, int width, int width_of_end) {
  constexpr std::string_view kCut = "..";
  const std::vector<Character> all = Decode(text);
  if (WidthOf(all) <= width) return Encode(all);
  const int room = width - static_cast<int>(kCut.size());
  if (room <= 0) return std::string(std::max(width, 0), '.');
  width_of_end = std::min(width_of_end, room);
  const size_t first = CountFitting(all.begin(), all.end(), room - width_of_end);
  const size_t last = CountFitting(all.rbegin(), all.rend(), width_of_end);
  return Encode(std::span(all).first(first)).append(kCut) + Encode(std::span(all).last(last));
}

std::string Pad(const std::string& text, int width, Align align) {
  const std::string padding(std::max(width - top::WidthOf(text), 0), ' ');
  return align == Align::kLeft ? text + padding : padding + text;
}

}  // namespace

int WidthOf(std::string_view text) { return WidthOf(Decode(text)); }

std::string Fit(std::string_view text, int width, Align align) {
  return Pad(Shorten(text, width, 0), width, align);
}

std::string FitPath(std::string_view path, int width) {
  const size_t first_slash = path.find('/');
  if (first_slash == std::string_view::npos || WidthOf(path) <= width) return Fit(path, width);
  // Words before a path stay, and then its end says most. But not the end of a container's ID.
  const std::string words(path.substr(0, first_slash));
  const std::string name(path.substr(path.rfind('/')));
  const int room = width - WidthOf(words + "..");
  if (WidthOf(name) > room) return Fit(words + ".." + name, width);
  return Pad(Shorten(path, width, std::max(WidthOf(name), room * 3 / 4)), width, Align::kLeft);
}

std::vector<std::string> Wrap(std::string_view text, int width) {
  std::vector<std::string> lines;
  const std::vector<Character> all = Decode(text);
  for (std::span<const Character> rest = all; !rest.empty();) {
    size_t count = std::max<size_t>(CountFitting(rest.begin(), rest.end(), width), 1);
    size_t space = count;
    while (space > 0 && space < rest.size() && rest[space].bytes != " ") --space;
    if (space > 0) count = space;
    lines.push_back(Encode(rest.first(count)));
    rest = rest.subspan(count < rest.size() && rest[count].bytes == " " ? count + 1 : count);
  }
  return lines;
}

std::string ShowBriefSize(int64_t bytes) {
  if (bytes == 0) return "0";
  double size = static_cast<double>(bytes) / 1024;
  if (std::abs(size) < 999.5) return fmt::format("{:.0f} KiB", size);
  size /= 1024;
  if (std::abs(size) < 999.5)
    return fmt::format("{:.{}f} MiB", size, std::abs(size) < 99.95 ? 1 : 0);
  size /= 1024;
  const int digits = std::abs(size) < 9.995 ? 2 : std::abs(size) < 99.95 ? 1 : 0;
  return fmt::format("{:.{}f} GiB", size, digits);
}

std::string ToText(const Screen& screen) {
  std::string text;
  for (const Line& line : screen) {
    std::string joined;
    for (const Span& span : line) joined += span.text;
    text += joined.substr(0, joined.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

}  // namespace tracerd::top
