// The patterns of patterns.txt, which undo an event's `print fmt`.

#ifndef TRACERD_ANALYSIS_READER_TEXT_FIELD_PATTERN_H_
#define TRACERD_ANALYSIS_READER_TEXT_FIELD_PATTERN_H_

#include <optional>
#include <string_view>
#include <vector>

#include "analysis/reader/text/text_field.h"

namespace tracerd {

class FieldPattern {
 public:
  // Those of one event, in the order in which to try them.
  static std::vector<FieldPattern> AllFor(std::string_view event);

  // If the text starts as the pattern does, adds its fields and returns the rest of the text.
  std::optional<std::string_view> Match(std::string_view text,
                                        std::vector<TextField>* fields) const;

 private:
  enum class Type { kInteger, kHex, kHexList, kString, kSymbol, kDevice, kState, kWord };

  // A field, and the literal text that follows it.
  struct Piece {
    std::string_view name;
    Type type = Type::kString;
    std::vector<std::string_view> words;
    std::string_view literal;
  };

  struct Attempt {
    std::vector<TextField>* fields;
    // Text can end at many places, and several such fields multiply the ways to try.
    int tries_left = 256;
  };

  explicit FieldPattern(std::string_view source);

  static Piece ParsePiece(std::string_view placeholder);
  static bool TakeValue(const Piece& piece, std::string_view* text, TextField* field);
  std::optional<std::string_view> MatchFrom(size_t index, std::string_view text,
                                            Attempt* attempt) const;
  std::optional<std::string_view> MatchText(size_t index, std::string_view text,
                                            Attempt* attempt) const;

  std::string_view opening_;
  std::vector<Piece> pieces_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_READER_TEXT_FIELD_PATTERN_H_
