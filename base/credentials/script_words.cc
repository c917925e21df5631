#include "base/credentials/script_words.h"

#include <algorithm>

namespace tracerd {

Words SplitOutsideQuotes(std::string_view script, std::string_view separators) {
  Words pieces;
  for (size_t start = 0; start < script.size(); ++start) {
    size_t end = start;
    char quote = 0;
    for (; end < script.size(); ++end) {
      const char letter = script[end];
      if (quote == 0 && separators.find(letter) != std::string_view::npos) break;
      if (letter == '\\' && quote != '\'') {
        ++end;
      } else if (letter == quote) {
        quote = 0;
      } else if (quote == 0 && (letter == '"' || letter == '\'')) {
        quote = letter;
      }
    }
    if (end > start) pieces.push_back(script.substr(start, end - start));
    start = end;
  }
  return pieces;
}

Words SplitScript(std::string_view script) {
  Words words;
  for (std::string_view word : SplitOutsideQuotes(script, " \t\r\n")) {
    const bool is_quoted = word.size() >= 2 && (word.front() == '"' || word.front() == '\'') &&
                           word.back() == word.front();
    if (is_quoted) word = word.substr(1, word.size() - 2);
    if (!word.empty()) words.push_back(word);
  }
  return words;
}

bool EndsCommand(std::string_view word) {
  return word == "&&" || word == "||" || word == "|" || word.ends_with(';');
}

std::string_view FileNameOf(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool IsOneOf(std::span<const std::string_view> words, std::string_view word) {
  return std::ranges::find(words, word) != words.end();
}

}  // namespace tracerd
