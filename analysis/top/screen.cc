#include "analysis/top/screen.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cwchar>

#include "analysis/text/display_text.h"
#include "base/strings.h"

namespace tracerd::top {
namespace {

// With a question mark for each character that the locale lacks.
std::string Showable(std::string_view text) {
  const std::string printable = Printable(text);
  std::string showable;
  for (std::string_view rest = printable; !rest.empty();) {
    const std::string_view bytes = rest.substr(0, std::max<size_t>(Utf8CharacterSize(rest), 1));
    rest.remove_prefix(bytes.size());
    wchar_t code = 0;
    std::mbstate_t state{};
    const bool is_known = std::mbrtowc(&code, bytes.data(), bytes.size(), &state) == bytes.size();
    showable += is_known && wcwidth(code) >= 0 ? bytes : "?";
  }
  return showable;
}

std::string Pad(const std::string& text, int width, Align align) {
  const std::string padding(std::max(width - DisplayWidth(text), 0), ' ');
  return align == Align::kLeft ? text + padding : padding + text;
}

}  // namespace

int WidthOf(std::string_view text) { return DisplayWidth(Showable(text)); }

std::string Fit(std::string_view text, int width, Align align) {
  return Pad(Shorten(Showable(text), width), width, align);
}

std::string FitPath(std::string_view path, int width) {
  const size_t first_slash = path.find('/');
  if (first_slash == std::string_view::npos || WidthOf(path) <= width) return Fit(path, width);
  // Words before a path stay, and then its end says most. But not the end of a container's ID.
  const std::string words(path.substr(0, first_slash));
  const std::string name(path.substr(path.rfind('/')));
  const int room = width - WidthOf(words + "..");
  if (WidthOf(name) > room) return Fit(words + ".." + name, width);
  return Pad(Shorten(Showable(path), width, std::max(WidthOf(name), room * 3 / 4)), width,
             Align::kLeft);
}

std::vector<std::string> Wrap(std::string_view text, int width) {
  return WrapText(Showable(text), width);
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
