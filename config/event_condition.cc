#include "config/event_condition.h"

#include <algorithm>
#include <cctype>

#include "base/strings.h"

namespace tracerd {
namespace {

// In the order of Comparison::Operator.
constexpr std::string_view kOperators[] = {"==", "!=", "<=", ">=", "<", ">", "&", "~"};

bool Take(std::string_view* text, std::string_view prefix) {
  if (!text->starts_with(prefix)) return false;
  *text = Trim(text->substr(prefix.size()));
  return true;
}

std::string_view TakeWord(std::string_view* text) {
  const std::string_view word = text->substr(0, text->find_first_of(" \t=!<>&|~()\""));
  Take(text, word);
  return word;
}

std::optional<uint64_t> ParseInteger(std::string_view word) {
  if (word.starts_with("0x")) return ParseNumber<uint64_t>(word.substr(2), 16);
  if (word.starts_with('-')) return ParseNumber<int64_t>(word);
  return ParseNumber<uint64_t>(word);
}

Result<Comparison> TakeComparison(std::string_view* text) {
  Comparison comparison;
  comparison.field = TakeWord(text);
  if (comparison.field.empty()) return Error("expected a field name at \"{}\"", *text);
  const auto* op = std::find_if(std::begin(kOperators), std::end(kOperators),
                                [&](std::string_view symbol) { return Take(text, symbol); });
  if (op == std::end(kOperators)) {
    return Error("expected one of == != < <= > >= & ~ after \"{}\"", comparison.field);
  }
  comparison.op = static_cast<Comparison::Operator>(op - kOperators);
  if (text->starts_with('"')) {
    const size_t close = text->find('"', 1);
    if (close == std::string_view::npos) return Error("the quote in {} is not closed", *text);
    comparison.text = text->substr(1, close - 1);
    Take(text, text->substr(0, close + 1));
    return comparison;
  }
  comparison.text = TakeWord(text);
  if (comparison.text.empty()) return Error("expected a value for \"{}\"", comparison.field);
  comparison.number = ParseInteger(comparison.text);
  return comparison;
}

}  // namespace

Result<EventCondition> ParseEventCondition(std::string_view text) {
  EventCondition condition(1);
  text = Trim(text);
  if (text.empty()) return condition;
  while (true) {
    ASSIGN_OR_RETURN(Comparison comparison, TakeComparison(&text));
    condition.back().push_back(std::move(comparison));
    if (text.empty()) return condition;
    if (Take(&text, "||")) {
      condition.emplace_back();
    } else if (!Take(&text, "&&")) {
      return Error("expected && or || at \"{}\"", text);
    }
  }
}

}  // namespace tracerd
