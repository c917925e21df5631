// Splits a file of rules into statements, and those into words.

#ifndef TRACERD_ANALYSIS_RULES_RULE_WORDS_H_
#define TRACERD_ANALYSIS_RULES_RULE_WORDS_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace tracerd {

// NAME, or NAME=VALUE. Both are without their quotes.
struct RuleWord {
  std::string name;
  std::optional<std::string> value;
  size_t line = 0;
};

// A line, and the indented lines below it. It is never empty.
using RuleStatement = std::vector<RuleWord>;

// An error starts with its line's number.
Result<std::vector<RuleStatement>> SplitIntoStatements(std::string_view text);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_RULES_RULE_WORDS_H_
