// Measures, breaks and shortens text by the columns that it takes on a terminal, where a Chinese
// character takes two and an accent none. All text that comes in must be Printable.

#ifndef TRACERD_ANALYSIS_TEXT_DISPLAY_TEXT_H_
#define TRACERD_ANALYSIS_TEXT_DISPLAY_TEXT_H_

#include <string>
#include <string_view>
#include <vector>

namespace tracerd {

inline constexpr int kWidthWithoutTerminal = 120;

// It stands where Shorten has left something out.
inline constexpr std::string_view kCutMark = "..";

// What a command's text is made for.
struct TextLayout {
  int width = kWidthWithoutTerminal;
  // Otherwise a screenful, which says what more there is.
  bool shows_all = false;
};

int DisplayWidth(std::string_view text);

// The least width at which WrapText keeps every word, figure and command whole.
int WidthOfWidestWord(std::string_view text);

// Lines that lack nothing but the space at each break. Wherever the width allows, a word stays
// whole, a figure stays with its unit, and a `command` stays on one line.
std::vector<std::string> WrapText(std::string_view text, int width);

// Ended lines, of which the first begins with `label` and the others are indented as far.
std::string FormatParagraph(std::string_view label, std::string_view text, int width);

// What is too wide keeps up to `width_of_end` columns of its end, and as much of its start as fits.
// A figure is kept or left out whole.
std::string Shorten(std::string_view text, int width, int width_of_end = 0);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_TEXT_DISPLAY_TEXT_H_
