#include "analysis/print/c_tokens.h"

#include <algorithm>
#include <cctype>
#include <charconv>

namespace tracerd {
namespace {

bool IsWordCharacter(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

// `rest` starts after the backslash.
char TakeEscape(std::string_view* rest) {
  const bool is_hex = rest->starts_with('x');
  const char* digits = rest->data() + (is_hex ? 1 : 0);
  unsigned value = 0;
  const auto parsed = std::from_chars(digits, rest->data() + std::min<size_t>(3, rest->size()),
                                      value, is_hex ? 16 : 8);
  if (parsed.ec == std::errc()) {
    rest->remove_prefix(parsed.ptr - rest->data());
    return static_cast<char>(value);
  }
  const char letter = rest->front();
  rest->remove_prefix(1);
  const size_t known = std::string_view("ntr").find(letter);
  return known == std::string_view::npos ? letter : "\n\t\r"[known];
}

std::string TakeQuoted(std::string_view* rest) {
  const char quote = rest->front();
  rest->remove_prefix(1);
  std::string value;
  while (!rest->empty()) {
    const char c = rest->front();
    rest->remove_prefix(1);
    if (c == quote) break;
    value += c == '\\' && !rest->empty() ? TakeEscape(rest) : c;
  }
  return value;
}

Token TakeToken(std::string_view* rest) {
  const char first = rest->front();
  if (first == '"') return {Token::Kind::kString, TakeQuoted(rest)};
  if (first == '\'') return {Token::Kind::kCharacter, TakeQuoted(rest)};
  Token::Kind kind = Token::Kind::kPunctuator;
  size_t size = 1;
  if (IsWordCharacter(first)) {
    kind = first >= '0' && first <= '9' ? Token::Kind::kNumber : Token::Kind::kName;
    size = std::ranges::find_if_not(*rest, IsWordCharacter) - rest->begin();
  }
  for (const std::string_view pair : {"->", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||"}) {
    if (rest->starts_with(pair)) size = 2;
  }
  Token token{kind, std::string(rest->substr(0, size))};
  rest->remove_prefix(size);
  return token;
}

}  // namespace

std::vector<Token> SplitIntoTokens(std::string_view source) {
  std::vector<Token> tokens;
  for (size_t start = 0; (start = source.find_first_not_of(" \t\r\n")) != std::string_view::npos;) {
    source.remove_prefix(start);
    Token token = TakeToken(&source);
    if (token.kind == Token::Kind::kString && !tokens.empty() && tokens.back().kind == token.kind) {
      tokens.back().text += token.text;
    } else {
      tokens.push_back(std::move(token));
    }
  }
  tokens.emplace_back();
  return tokens;
}

}  // namespace tracerd
