#include "analysis/rules/rule_words.h"

#include <algorithm>

#include "base/strings.h"

namespace tracerd {
namespace {

bool IsSpace(char letter) { return letter == ' ' || letter == '\t'; }

Result<RuleWord> TakeWord(std::string_view* rest, size_t line) {
  RuleWord word{.line = line};
  std::string* target = &word.name;
  bool is_quoted = false;
  for (; !rest->empty() && (is_quoted || !IsSpace(rest->front())); rest->remove_prefix(1)) {
    if (is_quoted && (rest->starts_with("\\\"") || rest->starts_with("\\\\"))) {
      rest->remove_prefix(1);
      *target += rest->front();
    } else if (rest->front() == '"') {
      is_quoted = !is_quoted;
    } else if (rest->front() == '=' && !is_quoted && !word.value) {
      target = &word.value.emplace();
    } else {
      *target += rest->front();
    }
  }
  if (is_quoted) return Error("{}: a quotation mark is not closed", line);
  return word;
}

}  // namespace

Result<std::vector<RuleStatement>> SplitIntoStatements(std::string_view text) {
  std::vector<RuleStatement> statements;
  for (size_t number = 1; !text.empty(); ++number) {
    std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(text.size(), 1));
    if (line.find('\0') != std::string_view::npos)
      return Error("{}: it holds a NUL byte: save the file as UTF-8", number);
    bool starts_statement = statements.empty() || (!line.empty() && !IsSpace(line[0]));
    for (line = Trim(line); !line.empty() && line[0] != '#'; line = Trim(line)) {
      ASSIGN_OR_RETURN(RuleWord word, TakeWord(&line, number));
      if (std::exchange(starts_statement, false)) statements.emplace_back();
      statements.back().push_back(std::move(word));
    }
  }
  return statements;
}

}  // namespace tracerd
