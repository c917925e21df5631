#include "probes/ftrace/record_conditions.h"

#include <algorithm>

#include "base/strings.h"

namespace tracerd {
namespace {

using Operator = Comparison::Operator;

template <typename T>
bool Compare(Operator op, const T& left, const T& right) {
  switch (op) {
    case Operator::kNotEqual:
      return left != right;
    case Operator::kLessOrEqual:
      return left <= right;
    case Operator::kGreaterOrEqual:
      return left >= right;
    case Operator::kLess:
      return left < right;
    case Operator::kGreater:
      return left > right;
    default:
      return left == right;
  }
}

Result<RecordTest> CompileComparison(const Comparison& comparison, const EventFormat& format) {
  const FieldFormat* found = format.FindField(comparison.field);
  if (found == nullptr) {
    std::vector<std::string> names;
    names.reserve(format.fields.size());
    for (const FieldFormat& field : format.fields) names.push_back(field.name);
    return Error("{} has no field \"{}\". It has {}", format.name, comparison.field,
                 Join(names, ", "));
  }
  const Operator op = comparison.op;
  if (found->kind == FieldKind::kString && op != Operator::kAnyBit) {
    return RecordTest([op, field = *found, text = comparison.text](std::string_view record) {
      const std::string value(FieldBytes(field, record));
      return op == Operator::kGlob ? MatchesGlob(text, value) : Compare(op, value, text);
    });
  }
  if (found->kind != FieldKind::kInteger || !comparison.number || op == Operator::kGlob) {
    return Error("the field \"{}\" of {} is {}, and cannot be compared like that with {}",
                 comparison.field, format.name, found->type, comparison.text);
  }
  return RecordTest([op, field = *found, number = *comparison.number](std::string_view record) {
    const std::optional<uint64_t> value = FieldInteger(field, record);
    if (!value) return false;
    if (op == Operator::kAnyBit) return (*value & number) != 0;
    return field.is_signed ? Compare(op, static_cast<int64_t>(*value), static_cast<int64_t>(number))
                           : Compare(op, *value, number);
  });
}

bool Matches(const MarkerRule& rule, std::string_view text) {
  if (rule.atrace_type) {
    if (!text.starts_with(*rule.atrace_type + "|")) return false;
    const size_t after_pid = text.find_first_not_of("0123456789", rule.atrace_type->size() + 1);
    if (after_pid == std::string_view::npos || text[after_pid] != '|') return false;
    text.remove_prefix(after_pid + 1);
  }
  return text.starts_with(rule.prefix);
}

}  // namespace

Result<RecordTest> CompileCondition(const EventCondition& condition, const EventFormat& format) {
  std::vector<std::vector<RecordTest>> alternatives;
  for (const std::vector<Comparison>& comparisons : condition) {
    alternatives.emplace_back();
    for (const Comparison& comparison : comparisons) {
      ASSIGN_OR_RETURN(RecordTest test, CompileComparison(comparison, format));
      alternatives.back().push_back(std::move(test));
    }
  }
  return RecordTest([alternatives](std::string_view record) {
    return std::ranges::any_of(alternatives, [&](const std::vector<RecordTest>& tests) {
      return std::ranges::all_of(tests, [&](const RecordTest& test) { return test(record); });
    });
  });
}

bool IsMarkerAllowed(std::span<const MarkerRule> rules, std::string_view text) {
  const auto rule =
      std::ranges::find_if(rules, [&](const MarkerRule& r) { return Matches(r, text); });
  return rule == rules.end() || rule->allow;
}

}  // namespace tracerd
