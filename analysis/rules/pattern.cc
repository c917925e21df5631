#include "analysis/rules/pattern.h"

#include <algorithm>

#include "base/strings.h"

namespace tracerd {
namespace {

using Style = Pattern::Style;

// Lists can use lists, and a few lines of those could take hours for each event.
constexpr size_t kMaxCost = 256;

// As printf has them after the %: "x", "#x", "03d".
bool IsNumberFormat(std::string_view style) {
  if (style.starts_with('#')) style.remove_prefix(1);
  if (!style.ends_with('d') && !style.ends_with('x')) return false;
  style.remove_suffix(1);
  return style.size() <= 3 && style.find_first_not_of("0123456789") == std::string_view::npos &&
         !style.starts_with("00");
}

Status SetStyle(std::string_view style, const Vocabulary& vocabulary, Pattern::Part* part) {
  constexpr std::string_view kFrom = "from ";
  if (const auto list = vocabulary.lists.find(style); list != vocabulary.lists.end()) {
    part->style = Style::kList;
    part->list = list->second;
  } else if (style == "dev") {
    part->style = Style::kDevice;
  } else if (style == "bits") {
    part->style = Style::kBitCount;
  } else if (style == "ordinal") {
    part->style = Style::kOrdinal;
  } else if (style.starts_with(kFrom)) {
    part->style = Style::kFrom;
    part->text = style.substr(kFrom.size());
  } else if (IsNumberFormat(style)) {
    part->style = Style::kNumber;
    part->text = fmt::format("{{:{}}}", style);
  } else {
    return Error("'{}' is neither a style, such as x or 03d, nor a list defined above", style);
  }
  return {};
}

// `text` is what stands between the braces.
Result<Pattern::Part> ParseField(std::string_view text, Vocabulary* vocabulary) {
  const size_t colon = text.find(':');
  const std::string name(text.substr(0, colon));
  if (name.empty() || !MatchesGlob("[A-Za-z_]*", name) || MatchesGlob("*[!A-Za-z0-9_]*", name))
    return Error("'{}' is not the name of a field", name);
  std::vector<std::string>& fields = vocabulary->fields;
  Pattern::Part part{
      .style = Style::kPlain,
      .field = static_cast<size_t>(std::ranges::find(fields, name) - fields.begin())};
  if (part.field == fields.size()) fields.push_back(name);
  if (colon != std::string_view::npos)
    RETURN_IF_ERROR(SetStyle(text.substr(colon + 1), *vocabulary, &part));
  return part;
}

void AddField(Pattern::Part part, Pattern* pattern) {
  const auto reads = [&](size_t field) {
    if (std::ranges::count(pattern->fields, field) == 0) pattern->fields.push_back(field);
  };
  reads(part.field);
  if (part.list) {
    size_t list_cost = 0;
    const auto include = [&](const Pattern& words) {
      std::ranges::for_each(words.fields, reads);
      list_cost = part.list->is_flags ? list_cost + words.cost : std::max(list_cost, words.cost);
    };
    for (const WordList::Entry& entry : part.list->entries) include(entry.words);
    if (part.list->otherwise) include(*part.list->otherwise);
    pattern->cost += list_cost;
  }
  ++pattern->cost;
  pattern->parts.push_back(std::move(part));
}

void AddLetter(char letter, Pattern* pattern) {
  if (pattern->empty() || pattern->parts.back().style != Style::kLiteral) {
    pattern->parts.emplace_back();
    ++pattern->cost;
  }
  pattern->parts.back().text += letter;
}

}  // namespace

Result<Pattern> ParsePattern(std::string_view text, Vocabulary* vocabulary) {
  Pattern pattern;
  for (std::string_view rest = text; !rest.empty();) {
    const bool is_doubled_brace = rest.starts_with("{{") || rest.starts_with("}}");
    if (is_doubled_brace || rest[0] != '{') {
      AddLetter(rest[0], &pattern);
      rest.remove_prefix(is_doubled_brace ? 2 : 1);
      continue;
    }
    const size_t close = rest.find('}');
    if (close == std::string_view::npos) return Error("a {{ is not closed in '{}'", text);
    ASSIGN_OR_RETURN(Pattern::Part part, ParseField(rest.substr(1, close - 1), vocabulary));
    AddField(std::move(part), &pattern);
    if (pattern.cost > kMaxCost)
      return Error("a value has more than {} parts, with those of its lists", kMaxCost);
    rest.remove_prefix(close + 1);
  }
  return pattern;
}

std::optional<int64_t> ParseRuleNumber(std::string_view text) {
  if (!text.starts_with("0x")) return ParseNumber<int64_t>(text);
  return ParseNumber<uint64_t>(text.substr(2), 16);
}

}  // namespace tracerd
