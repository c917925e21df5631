#include "analysis/text/display_text.h"

#include <algorithm>
#include <array>
#include <clocale>
#include <cstdint>
#include <cwchar>
#include <span>

#include "base/strings.h"

namespace tracerd {
namespace {

// The place before a character, from the best for a line break to the worst.
enum class Joint : uint8_t { kBetweenWords, kInPhrase, kAfterPunctuation, kInWord, kInFigure };

struct Character {
  std::string_view bytes;
  int width = 1;
  Joint joint = Joint::kInWord;
};

bool IsDigit(char byte) { return byte >= '0' && byte <= '9'; }
bool IsLetter(char byte) { return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z'; }

std::string_view FirstCharacter(std::string_view text) {
  return text.substr(0, std::max<size_t>(Utf8CharacterSize(text), 1));
}

// The text is UTF-8 whatever the user's locale is, so that one is not asked.
int WidthOfCharacter(std::string_view bytes) {
  if (bytes.size() == 1) return 1;
  wchar_t code = bytes[0] & (0x7f >> bytes.size());
  for (const char byte : bytes.substr(1)) code = code << 6 | (byte & 0x3f);
  static const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t usual = uselocale(unicode);
  const int width = wcwidth(code);
  uselocale(usual);
  if (width >= 0) return width;
  // The machine lacks that locale, or the character is newer. Too wide a guess still fits.
  constexpr wchar_t kFirstWideCharacter = 0x1100;
  return code < kFirstWideCharacter ? 1 : 2;
}

bool StartsWithUnit(std::string_view text) {
  constexpr std::array kUnits = {"B",  "KiB", "MiB", "GiB", "TiB", "ns",  "us",
                                 "ms", "s",   "min", "h",   "MHz", "UTC", "days"};
  const std::string_view word(text.begin(), std::ranges::find_if_not(text, IsLetter));
  return std::ranges::count(kUnits, word) != 0;
}

// Of the space in "12.5 MiB" or "2026-12-27 09:30".
bool IsSpaceInFigure(std::string_view before, std::string_view after) {
  return !before.empty() && !after.empty() && IsDigit(before.back()) &&
         (IsDigit(after[0]) || StartsWithUnit(after));
}

// Of a place in `text` from that space to the unit's last letter.
bool IsBeforeEndOfFigure(std::string_view text, size_t at) {
  constexpr size_t kLongestUnit = 4;
  for (size_t back = 0; back <= std::min(at, kLongestUnit); ++back) {
    const size_t place = at - back;
    if (text[place] == ' ') return IsSpaceInFigure(text.substr(0, place), text.substr(place + 1));
    if (!IsLetter(text[place]) && !IsDigit(text[place])) return false;
  }
  return false;
}

// Of a place within "-1,234.5" or "09:30".
bool IsWithinNumber(std::string_view before, std::string_view after) {
  constexpr std::string_view kWithinNumbers = "0123456789.,:-";
  const auto belongs = [&](char byte) {
    return kWithinNumbers.find(byte) != std::string_view::npos;
  };
  return belongs(before.back()) && belongs(after[0]) &&
         (IsDigit(before.back()) || IsDigit(after[0]));
}

// `at` is neither end of the text.
Joint JointAt(std::string_view text, size_t at, bool is_in_command) {
  if (IsBeforeEndOfFigure(text, at)) return Joint::kInFigure;
  const std::string_view before = text.substr(0, at);
  const std::string_view after = text.substr(at);
  if (after[0] == ' ') {
    const bool is_before_id = (before.ends_with("pid") || before.ends_with("thread")) &&
                              after.size() > 1 && IsDigit(after[1]);
    return is_in_command || is_before_id ? Joint::kInPhrase : Joint::kBetweenWords;
  }
  if (IsWithinNumber(before, after)) return Joint::kInFigure;
  constexpr std::string_view kPunctuation = "/:;,.-_<=";
  const auto is_punctuation = [&](char byte) {
    return kPunctuation.find(byte) != std::string_view::npos;
  };
  if (is_punctuation(before.back()) && !is_punctuation(after[0])) return Joint::kAfterPunctuation;
  return Joint::kInWord;
}

std::vector<Character> Decode(std::string_view text) {
  std::vector<Character> characters;
  bool is_in_command = false;
  for (size_t at = 0; at < text.size(); at += characters.back().bytes.size()) {
    const std::string_view bytes = FirstCharacter(text.substr(at));
    characters.push_back({bytes, WidthOfCharacter(bytes)});
    if (at != 0) characters.back().joint = JointAt(text, at, is_in_command);
    if (bytes == "`") is_in_command = !is_in_command;
  }
  return characters;
}

std::string Encode(std::span<const Character> characters) {
  std::string text;
  for (const Character& character : characters) text += character.bytes;
  return text;
}

template <typename Iterator>
size_t CountFitting(Iterator first, Iterator end, int width) {
  size_t count = 0;
  for (; first != end && first->width <= width; ++first, ++count) width -= first->width;
  return count;
}

// Up to the last of the best joints that leave the line narrow enough.
size_t CountInFirstLine(std::span<const Character> characters, int width) {
  const size_t most =
      std::max<size_t>(CountFitting(characters.begin(), characters.end(), width), 1);
  if (most == characters.size()) return most;
  size_t best = most;
  for (size_t count = most; count > 0; --count) {
    if (characters[count].joint < characters[best].joint) best = count;
  }
  return best;
}

}  // namespace

int DisplayWidth(std::string_view text) {
  if (IsPlainText(text)) return static_cast<int>(text.size());
  int width = 0;
  while (!text.empty()) {
    const std::string_view character = FirstCharacter(text);
    width += WidthOfCharacter(character);
    text.remove_prefix(character.size());
  }
  return width;
}

int WidthOfWidestWord(std::string_view text) {
  int widest = 0;
  int width = 0;
  for (const Character& character : Decode(text)) {
    width = character.joint == Joint::kBetweenWords ? 0 : width + character.width;
    widest = std::max(widest, width);
  }
  return widest;
}

std::vector<std::string> WrapText(std::string_view text, int width) {
  std::vector<std::string> lines;
  const std::vector<Character> all = Decode(text);
  for (std::span<const Character> rest = all; !rest.empty();) {
    const size_t count = CountInFirstLine(rest, width);
    lines.push_back(Encode(rest.first(count)));
    rest = rest.subspan(count);
    if (!rest.empty() && rest.front().bytes == " ") rest = rest.subspan(1);
  }
  return lines;
}

std::string FormatParagraph(std::string_view label, std::string_view text, int width) {
  const int indent = DisplayWidth(label);
  std::string paragraph;
  for (const std::string& line : WrapText(text, width - indent))
    paragraph += (paragraph.empty() ? std::string(label) : std::string(indent, ' ')) + line + "\n";
  return paragraph;
}

std::string Shorten(std::string_view text, int width, int width_of_end) {
  if (DisplayWidth(text) <= width) return std::string(text);
  const int room = width - static_cast<int>(kCutMark.size());
  if (room <= 0) return std::string(std::max(width, 0), '.');
  width_of_end = std::min(width_of_end, room);
  const std::vector<Character> all = Decode(text);
  size_t cut_start = CountFitting(all.begin(), all.end(), room - width_of_end);
  size_t cut_end = all.size() - CountFitting(all.rbegin(), all.rend(), width_of_end);
  while (all[cut_start].joint == Joint::kInFigure) --cut_start;
  while (cut_end < all.size() && all[cut_end].joint == Joint::kInFigure) ++cut_end;
  return Encode(std::span(all).first(cut_start)).append(kCutMark) +
         Encode(std::span(all).subspan(cut_end));
}

}  // namespace tracerd
