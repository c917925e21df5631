#include "analysis/rules/rules.h"

#include <algorithm>
#include <set>
#include <stdexcept>

#include "base/files.h"
#include "base/strings.h"

namespace tracerd {

extern const char* const kKernelRulesText;

namespace {

// Some formats of trace do not tell an event's group.
bool IsNamed(const EventLayout& layout, std::string_view name) {
  const size_t slash = name.find('/');
  if (slash == std::string_view::npos) return name == layout.format.name;
  return name.substr(slash + 1) == layout.format.name &&
         (layout.group.empty() || name.substr(0, slash) == layout.group);
}

std::set<size_t> FieldsReadBy(const Rule& rule, const RuleSide& side) {
  std::set<size_t> fields;
  const auto add = [&](const Pattern& pattern) {
    fields.insert(pattern.fields.begin(), pattern.fields.end());
  };
  for (const RuleCondition& condition : side.conditions) add(condition.subject);
  for (const NamedPattern& arg : side.args) add(arg.pattern);
  add(side.key);
  const bool is_begin = &side == &rule.begin;
  // An end finds its slice by the key, or else by the track.
  if (is_begin || side.key.empty()) {
    add(rule.track.name);
    add(rule.track.owner_id);
    for (const NamedPattern& dimension : rule.track.dimensions) add(dimension.pattern);
  }
  if (is_begin) {
    for (const Pattern* pattern :
         {&rule.name, &rule.duration, &rule.flow_out, &rule.flow_in, &rule.value})
      add(*pattern);
  }
  return fields;
}

Status CheckFields(const RuleSet& set, const Rule& rule, const RuleSide& side,
                   const std::deque<EventLayout>& layouts) {
  std::vector<std::string> present;
  bool has_event = false;
  for (const EventLayout& layout : layouts) {
    if (!side.Matches(layout)) continue;
    has_event = true;
    for (const FieldFormat& field : layout.format.fields) {
      if (std::ranges::count(present, field.name) == 0) present.push_back(field.name);
    }
  }
  for (const size_t field : FieldsReadBy(rule, side)) {
    const std::string& name = set.vocabulary.fields[field];
    if (has_event && field >= kCommonFieldCount && std::ranges::count(present, name) == 0)
      return Error("{}:{}: {} has no field '{}'. It has: {}", set.source, rule.line,
                   Join(side.events, ","), name, Printable(Join(present, ", ")));
  }
  return {};
}

std::string DescribeAbsence(const RuleSide& side, const std::deque<EventLayout>& layouts) {
  std::vector<std::string> names;
  for (const EventLayout& layout : layouts) {
    if (layout.event_count == 0) continue;
    names.push_back(layout.format.name);
    names.push_back(layout.FullName());
  }
  const std::optional<std::string> meant = NearestName(side.events[0], names, 2);
  return fmt::format("the trace has no event {}{}", Join(side.events, " or "),
                     meant ? fmt::format(": did you mean {}?", Printable(*meant)) : "");
}

}  // namespace

bool RuleSide::Matches(const EventLayout& layout) const {
  return std::ranges::any_of(events,
                             [&](const std::string& name) { return IsNamed(layout, name); });
}

Result<RuleSet> ReadRules(const std::string& path) {
  constexpr size_t kMaxSize = 256 << 10;
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path, kMaxSize));
  return ParseRules(text, path);
}

const RuleSet& KernelRules() {
  static const Result<RuleSet> parsed = ParseRules(kKernelRulesText, "kernel.rules");
  if (!parsed.ok()) throw std::logic_error(parsed.status().message());
  return *parsed;
}

Result<std::vector<std::string>> CheckRules(const RuleSet& set,
                                            const std::deque<EventLayout>& layouts) {
  std::vector<std::string> warnings;
  for (const Rule& rule : set.rules) {
    for (const RuleSide* side : {&rule.begin, &rule.end}) {
      if (side->events.empty()) continue;
      RETURN_IF_ERROR(CheckFields(set, rule, *side, layouts));
      const bool has_happened = std::ranges::any_of(layouts, [&](const EventLayout& layout) {
        return layout.event_count != 0 && side->Matches(layout);
      });
      if (has_happened) continue;
      std::string warning =
          fmt::format("{}:{}: {}", set.source, rule.line, DescribeAbsence(*side, layouts));
      if (warnings.empty() || warnings.back() != warning) warnings.push_back(std::move(warning));
    }
  }
  return warnings;
}

}  // namespace tracerd
