// The tokens of a `print fmt` argument.

#ifndef TRACERD_ANALYSIS_PRINT_C_TOKENS_H_
#define TRACERD_ANALYSIS_PRINT_C_TOKENS_H_

#include <string>
#include <string_view>
#include <vector>

namespace tracerd {

struct Token {
  enum class Kind { kEnd, kName, kNumber, kString, kCharacter, kPunctuator };

  Kind kind = Kind::kEnd;
  // For strings and characters, the value without quotes and escapes.
  std::string text;
};

// Ends with a kEnd token. Adjacent strings are joined.
std::vector<Token> SplitIntoTokens(std::string_view source);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_PRINT_C_TOKENS_H_
