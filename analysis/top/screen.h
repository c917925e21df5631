// A screenful of text, before any terminal has it.

#ifndef TRACERD_ANALYSIS_TOP_SCREEN_H_
#define TRACERD_ANALYSIS_TOP_SCREEN_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tracerd::top {

// Colours add nothing that the text does not say.
enum class Style : uint8_t { kPlain, kBold, kReverse, kAlarm, kAnon, kShmem, kKernel, kCache };

struct Span {
  // As the functions below give it.
  std::string text;
  Style style = Style::kPlain;
};

using Line = std::vector<Span>;
using Screen = std::vector<Line>;

struct ScreenSize {
  int columns = 80;
  int rows = 24;
};

enum class Align : uint8_t { kLeft, kRight };

// These take any bytes, and give only what the locale can show and a terminal does not act on.
// Widths are in columns.
int WidthOf(std::string_view text);
// Exactly that wide. What is too long loses its end or, for a path, its middle.
std::string Fit(std::string_view text, int width, Align align = Align::kLeft);
std::string FitPath(std::string_view path, int width);
// Broken between words where it can be.
std::vector<std::string> Wrap(std::string_view text, int width);

// "512 KiB", "12.5 MiB", "330 MiB", "1.25 GiB": at most eight columns.
std::string ShowBriefSize(int64_t bytes);

// Without styles or spaces at the ends of lines.
std::string ToText(const Screen& screen);

}  // namespace tracerd::top

#endif  // TRACERD_ANALYSIS_TOP_SCREEN_H_
