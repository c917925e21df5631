#include "analysis/reader/text/field_pattern.h"

#include <algorithm>
#include <map>

#include "analysis/reader/text/lines.h"
#include "base/strings.h"

namespace tracerd {

// patterns.txt.
extern const char* const kFieldPatternsText;

std::vector<FieldPattern> FieldPattern::AllFor(std::string_view event) {
  std::vector<FieldPattern> patterns;
  for (std::string_view line : Split(kFieldPatternsText, "\n")) {
    const std::string_view events = TakeWord(&line);
    if (events.find(event) != std::string_view::npos &&
        std::ranges::count(Split(events, ","), event) != 0)
      patterns.push_back(FieldPattern(Trim(line)));
  }
  return patterns;
}

FieldPattern::FieldPattern(std::string_view source) {
  const auto take_literal = [&] { return TakeWhile(&source, [](char c) { return c != '{'; }); };
  opening_ = take_literal();
  while (TakePrefix(&source, "{")) {
    Piece piece = ParsePiece(TakeWhile(&source, [](char c) { return c != '}'; }));
    TakePrefix(&source, "}");
    piece.literal = take_literal();
    pieces_.push_back(std::move(piece));
  }
}

FieldPattern::Piece FieldPattern::ParsePiece(std::string_view placeholder) {
  const std::map<std::string_view, Type> types = {{"", Type::kInteger},    {":x", Type::kHex},
                                                  {":xs", Type::kHexList}, {":s", Type::kString},
                                                  {":sym", Type::kSymbol}, {":dev", Type::kDevice},
                                                  {":state", Type::kState}};
  if (placeholder.empty()) return {};
  const std::string_view name = TakeWhile(&placeholder, IsNameCharacter);
  if (types.contains(placeholder)) return {name, types.at(placeholder)};
  return {name, Type::kWord, Split(placeholder, ":,")};
}

std::optional<std::string_view> FieldPattern::Match(std::string_view text,
                                                    std::vector<TextField>* fields) const {
  Attempt attempt{fields};
  return TakePrefix(&text, opening_) ? MatchFrom(0, text, &attempt) : std::nullopt;
}

// For the types that show where they end.
bool FieldPattern::TakeValue(const Piece& piece, std::string_view* text, TextField* field) {
  std::optional<uint64_t> number;
  if (piece.type == Type::kInteger) number = TakeInteger(text);
  if (piece.type == Type::kHex) number = TakeHex(text);
  if (piece.type == Type::kState) number = TakeTaskState(text);
  if (piece.type == Type::kDevice) {
    field->kind = TextField::kDevice;
    number = TakeDevice(text);
  }
  if (piece.type == Type::kWord) {
    const auto word = std::ranges::find(piece.words, TakeWhile(text, IsNameCharacter));
    if (word != piece.words.end()) number = word - piece.words.begin();
  }
  if (piece.type == Type::kHexList) {
    field->kind = TextField::kArray;
    do {
      number = TakeHex(text);
      field->elements.push_back(number.value_or(0));
    } while (number && TakePrefix(text, ", "));
  }
  field->number = number.value_or(0);
  return number.has_value();
}

// On failure, it leaves the fields as they were.
std::optional<std::string_view> FieldPattern::MatchFrom(size_t index, std::string_view text,
                                                        Attempt* attempt) const {
  if (index == pieces_.size())
    return text.empty() || text.starts_with(' ') ? std::optional(text) : std::nullopt;
  const Piece& piece = pieces_[index];
  if (piece.type == Type::kString || piece.type == Type::kSymbol)
    return MatchText(index, text, attempt);
  TextField field{piece.name};
  if (!TakeValue(piece, &text, &field) || !TakePrefix(&text, piece.literal)) return std::nullopt;
  attempt->fields->push_back(std::move(field));
  const std::optional<std::string_view> rest = MatchFrom(index + 1, text, attempt);
  if (!rest) attempt->fields->pop_back();
  return rest;
}

// Takes the shortest text after which the rest of the pattern fits.
std::optional<std::string_view> FieldPattern::MatchText(size_t index, std::string_view text,
                                                        Attempt* attempt) const {
  const Piece& piece = pieces_[index];
  std::vector<TextField>& fields = *attempt->fields;
  const size_t field_count = fields.size();
  for (size_t end = piece.literal.empty() ? text.size() : text.find(piece.literal);
       end != std::string_view::npos && attempt->tries_left-- > 0;
       end = text.find(piece.literal, end + 1)) {
    const std::string_view value = text.substr(0, end);
    if (piece.type == Type::kSymbol) {
      fields.push_back(SymbolField(piece.name, value));
    } else if (!piece.name.empty()) {
      fields.push_back({piece.name, TextField::kString, 0, value});
    }
    if (const auto rest = MatchFrom(index + 1, text.substr(end + piece.literal.size()), attempt))
      return rest;
    fields.resize(field_count);
  }
  return std::nullopt;
}

}  // namespace tracerd
