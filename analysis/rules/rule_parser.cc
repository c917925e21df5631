// From statements to rules. Each error starts with the number of its line.

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/rules/rule_words.h"
#include "analysis/rules/rules.h"
#include "base/strings.h"
#include "base/text_encoding.h"

namespace tracerd {
namespace {

// In these lists, a setting that ends with a dot takes a name after it.
constexpr std::string_view kCommonSettings = "track type thread process cpu by. if. unless. arg.";

struct Verb {
  std::string_view name;
  Rule::Kind kind;
  std::string_view settings;
};

constexpr Verb kVerbs[] = {
    {"counter", Rule::Kind::kCounter, "value value. unit scale total"},
    {"instant", Rule::Kind::kInstant, "name category dur flow_out flow_in"},
    {"slice", Rule::Kind::kSlice,
     "name category key repeat flow_out flow_in end.key end.if. end.unless. end.arg."},
    {"state", Rule::Kind::kState, "name category"},
};

Status At(const RuleWord& word, const Status& status) {
  return status.ok() ? status : Error("{}: {}", word.line, status.message());
}

// Takes `prefix` off the name, if it is there.
bool TakePrefix(std::string_view prefix, std::string_view* name) {
  if (!name->starts_with(prefix)) return false;
  name->remove_prefix(prefix.size());
  return true;
}

Status CheckSetting(const Verb& verb, const RuleWord& word) {
  if (!word.value)
    return Error("'{}' needs the form NAME=VALUE. Put a value with spaces in \"quotes\"",
                 word.name);
  std::vector<std::string> known;
  for (const std::string_view list : {verb.settings, kCommonSettings}) {
    for (const std::string_view setting : Split(list)) {
      const bool takes_name = setting.ends_with('.');
      if (takes_name ? word.name.starts_with(setting) && word.name != setting
                     : word.name == setting)
        return {};
      known.push_back(std::string(setting) + (takes_name ? "NAME" : ""));
    }
  }
  return Error("{} has no setting '{}'. It has: {}", verb.name, word.name, Join(known, ", "));
}

// Fills in one rule, a setting at a time.
class RuleBuilder {
 public:
  RuleBuilder(Rule* rule, Vocabulary* vocabulary) : rule_(*rule), vocabulary_(vocabulary) {}

  Status Set(std::string_view name, const std::string& value) {
    RuleSide& side = TakePrefix("end.", &name) ? rule_.end : rule_.begin;
    if (TakePrefix("if.", &name)) return AddCondition(name, value, false, &side);
    if (TakePrefix("unless.", &name)) return AddCondition(name, value, true, &side);
    if (TakePrefix("arg.", &name)) return AddNamed(name, value, &side.args);
    if (TakePrefix("by.", &name)) return AddNamed(name, value, &rule_.track.dimensions);
    if (name == "key") return Parse(value, &side.key);
    if (name == "track") return Parse(value, &rule_.track.name);
    if (name == "name") return Parse(value, &rule_.name);
    if (name == "flow_out") return Parse(value, &rule_.flow_out);
    if (name == "flow_in") return Parse(value, &rule_.flow_in);
    if (name == "value") return ParseNumeric(name, value, &rule_.value);
    if (name == "dur") return ParseNumeric(name, value, &rule_.duration);
    if (name == "thread") return SetOwner(RuleTrack::Owner::kThread, name, value);
    if (name == "process") return SetOwner(RuleTrack::Owner::kProcess, name, value);
    if (name == "cpu") return SetOwner(RuleTrack::Owner::kCpu, name, value);
    if (name == "repeat") return SetRepeat(value);
    if (name == "scale") return SetScale(value);
    if (name == "total") return SetTotal(value);
    if (name == "type") rule_.track.type = value;
    if (name == "unit") rule_.track.unit = value;
    if (name == "category") rule_.category = value;
    return {};
  }

  // Fills in what was left out.
  Status Finish() {
    if (rule_.kind == Rule::Kind::kCounter && rule_.value.empty())
      return Error("a counter needs value={{FIELD}}");
    if (rule_.begin.key.empty() && !rule_.end.key.empty()) return Error("end.key needs a key");
    if (rule_.end.key.empty()) rule_.end.key = rule_.begin.key;
    if (rule_.kind == Rule::Kind::kSlice && rule_.begin.events == rule_.end.events &&
        (rule_.begin.conditions.empty() || rule_.end.conditions.empty()))
      return Error(
          "one event begins and ends this slice: tell which with if.FIELD and end.if.FIELD");
    if (rule_.name.empty()) RETURN_IF_ERROR(Parse("{common_name}", &rule_.name));
    return FinishTrack();
  }

 private:
  Status FinishTrack() {
    RuleTrack& track = rule_.track;
    if (track.type.empty() && track.name.empty() && track.dimensions.empty()) {
      const bool nests = rule_.begin.key.empty() && rule_.duration.empty() &&
                         (rule_.kind == Rule::Kind::kSlice || rule_.kind == Rule::Kind::kInstant);
      if (nests && track.owner == RuleTrack::Owner::kNobody)
        RETURN_IF_ERROR(SetOwner(RuleTrack::Owner::kThread, "thread", "{common_pid}"));
      if (nests && track.owner == RuleTrack::Owner::kThread) {
        track.type = "thread_execution";
      } else {
        RETURN_IF_ERROR(Parse(rule_.begin.events[0], &track.name));
      }
    }
    if (track.type.empty()) track.type = "rule";
    return {};
  }

  Status Parse(std::string_view text, Pattern* pattern) {
    ASSIGN_OR_RETURN(*pattern, ParsePattern(text, vocabulary_));
    return {};
  }

  Status ParseNumeric(std::string_view name, std::string_view text, Pattern* pattern) {
    RETURN_IF_ERROR(Parse(text, pattern));
    if (!pattern->fields.empty() || ParseRuleNumber(text)) return {};
    return Error("{0} must be a number, or a field in braces: {0}={{{1}}}", name,
                 text.empty() ? "FIELD" : text);
  }

  Status AddNamed(std::string_view name, std::string_view text, std::vector<NamedPattern>* list) {
    return Parse(text, &list->emplace_back(NamedPattern{std::string(name)}).pattern);
  }

  Status AddCondition(std::string_view field, std::string_view values, bool is_negated,
                      RuleSide* side) {
    RuleCondition& condition = side->conditions.emplace_back();
    condition.is_negated = is_negated;
    for (const std::string_view value : Split(values, ",")) {
      const std::optional<int64_t> number = ParseRuleNumber(value);
      condition.values.push_back(number ? std::to_string(*number) : std::string(value));
    }
    if (condition.values.empty()) condition.values.emplace_back();
    return Parse(fmt::format("{{{}}}", field), &condition.subject);
  }

  Status SetOwner(RuleTrack::Owner owner, std::string_view name, std::string_view id) {
    if (std::exchange(rule_.track.owner, owner) != RuleTrack::Owner::kNobody)
      return Error("a track belongs to only one of thread, process and cpu");
    return ParseNumeric(name, id, &rule_.track.owner_id);
  }

  Status SetRepeat(std::string_view value) {
    if (value == "ignore") {
      rule_.repeat = Rule::Repeat::kIgnore;
    } else if (value == "restart") {
      rule_.repeat = Rule::Repeat::kRestart;
    } else if (value != "nest") {
      return Error("repeat must be nest, ignore or restart, and not '{}'", value);
    }
    return {};
  }

  Status SetScale(std::string_view value) {
    const char* const end = value.data() + value.size();
    const auto [stop, error] = std::from_chars(value.data(), end, rule_.scale);
    if (error == std::errc() && stop == end && std::isfinite(rule_.scale)) return {};
    return Error("scale must be a number, and not '{}'", value);
  }

  Status SetTotal(std::string_view value) {
    rule_.total_unit = ParseRuleNumber(value).value_or(0);
    if (rule_.total_unit > 0) return {};
    return Error("total must be the size of a unit, such as 1 or 1024, and not '{}'", value);
  }

  Rule& rule_;
  Vocabulary* const vocabulary_;
};

std::string ReplaceEach(std::string text, std::string_view each) {
  constexpr std::string_view kEach = "{each}";
  for (size_t at = text.find(kEach); at != std::string::npos;
       at = text.find(kEach, at + each.size()))
    text.replace(at, kEach.size(), each);
  return text;
}

// `chosen` is the one value.NAME that this rule is for, or null.
Status AddRule(const Verb& verb, const RuleStatement& words, const RuleWord* chosen, RuleSet* set) {
  constexpr std::string_view kValue = "value.";
  Rule rule{.kind = verb.kind, .line = words[0].line};
  size_t next = 1;
  for (RuleSide* side : {&rule.begin, &rule.end}) {
    if (side == &rule.end && verb.kind != Rule::Kind::kSlice) break;
    if (next < words.size() && !words[next].value) {
      for (const std::string_view event : Split(words[next++].name, ","))
        side->events.emplace_back(event);
    }
    if (side->events.empty())
      return Error("{}: {} needs {} first", rule.line, verb.name,
                   verb.kind == Rule::Kind::kSlice ? "a begin and an end event" : "an event");
  }
  RuleBuilder builder(&rule, &set->vocabulary);
  std::set<std::string_view> seen;
  for (; next < words.size(); ++next) {
    const RuleWord& word = words[next];
    if (chosen != nullptr && &word != chosen && word.name.starts_with(kValue)) continue;
    RETURN_IF_ERROR(At(word, CheckSetting(verb, word)));
    const std::string_view name = &word == chosen ? "value" : std::string_view(word.name);
    if (!seen.insert(name).second) return Error("{}: {} is set twice", word.line, name);
    const std::string value = word.value.value_or("");
    RETURN_IF_ERROR(
        At(word, builder.Set(name, chosen == nullptr
                                       ? value
                                       : ReplaceEach(value, chosen->name.substr(kValue.size())))));
  }
  RETURN_IF_ERROR(At(words[0], builder.Finish()));
  set->rules.push_back(std::move(rule));
  return {};
}

// A counter with several values is a rule for each.
Status AddRules(const Verb& verb, const RuleStatement& words, RuleSet* set) {
  constexpr size_t kMaxWords = 256;
  if (words.size() > kMaxWords)
    return Error("{}: a rule has more than {} words", words[0].line, kMaxWords);
  const size_t count_before = set->rules.size();
  for (const RuleWord& word : words) {
    if (word.name.starts_with("value.")) RETURN_IF_ERROR(AddRule(verb, words, &word, set));
  }
  return set->rules.size() == count_before ? AddRule(verb, words, nullptr, set) : Status();
}

Status AddList(const RuleStatement& words, Vocabulary* vocabulary) {
  if (words.size() < 2 || words[1].value)
    return Error("{}: {} needs a name first", words[0].line, words[0].name);
  const auto list = std::make_shared<WordList>();
  list->is_flags = words[0].name == "flags";
  for (size_t i = 2; i < words.size(); ++i) {
    const RuleWord& word = words[i];
    if (!word.value) return Error("{}: '{}' needs the form VALUE=WORDS", word.line, word.name);
    const Result<Pattern> pattern = ParsePattern(*word.value, vocabulary);
    RETURN_IF_ERROR(At(word, pattern.status()));
    const std::optional<int64_t> number = ParseRuleNumber(word.name);
    if (word.name == "else") {
      list->otherwise = *pattern;
    } else if (list->is_flags && !number) {
      return Error("{}: the flag '{}' is not a number", word.line, word.name);
    } else {
      list->entries.push_back({number, word.name, *pattern});
    }
  }
  if (vocabulary->lists.emplace(words[1].name, list).second) return {};
  return Error("{}: the list {} is defined twice", words[0].line, words[1].name);
}

Status AddStatements(std::string_view text, RuleSet* set) {
  ASSIGN_OR_RETURN(const std::vector<RuleStatement> statements, SplitIntoStatements(text));
  for (const RuleStatement& words : statements) {
    const RuleWord& first = words[0];
    if (first.value)
      return Error("{}: indent this line if it goes on from the one above", first.line);
    if (first.name == "names" || first.name == "flags") {
      RETURN_IF_ERROR(AddList(words, &set->vocabulary));
      continue;
    }
    const auto* const verb = std::ranges::find(kVerbs, first.name, &Verb::name);
    if (verb == std::end(kVerbs))
      return Error("{}: '{}' is none of counter, instant, slice, state, names and flags",
                   first.line, first.name);
    RETURN_IF_ERROR(AddRules(*verb, words, set));
  }
  return {};
}

}  // namespace

Result<RuleSet> ParseRules(std::string_view bytes, const std::string& source) {
  std::string storage;
  const Result<std::string_view> text = DecodeText(bytes, &storage);
  if (!text.ok()) return Error("{}: {}", source, text.status().message());
  RuleSet set{.source = source};
  if (const Status added = AddStatements(*text, &set); !added.ok())
    return Error("{}:{}", source, Printable(added.message()));
  if (set.rules.empty()) return Error("{} has no rule", source);
  return set;
}

}  // namespace tracerd
