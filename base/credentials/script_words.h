// Takes a shell's script apart, as far as finding credentials needs.

#ifndef TRACERD_BASE_CREDENTIALS_SCRIPT_WORDS_H_
#define TRACERD_BASE_CREDENTIALS_SCRIPT_WORDS_H_

#include <span>
#include <string_view>
#include <vector>

namespace tracerd {

// Views into the text that was split.
using Words = std::vector<std::string_view>;

// The non-empty pieces between the `separators` that are neither quoted nor escaped.
Words SplitOutsideQuotes(std::string_view script, std::string_view separators);

// Splits at such spaces. A word in quotes loses them.
Words SplitScript(std::string_view script);

// "&&", "|", or a word with ";" at its end.
bool EndsCommand(std::string_view word);

std::string_view FileNameOf(std::string_view path);

bool IsOneOf(std::span<const std::string_view> words, std::string_view word);

}  // namespace tracerd

#endif  // TRACERD_BASE_CREDENTIALS_SCRIPT_WORDS_H_
