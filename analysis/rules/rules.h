// Rules say what an event becomes: a counter's sample, an instant, or one end of a slice.
//
// They are plain data. kernel.rules has those for the kernel's own events, users add theirs with
// --rules, and importers/rule_importer.cc applies both. docs/rules.md describes the language.

#ifndef TRACERD_ANALYSIS_RULES_RULES_H_
#define TRACERD_ANALYSIS_RULES_RULES_H_

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/model/event_layout.h"
#include "analysis/rules/pattern.h"
#include "base/status.h"

namespace tracerd {

struct NamedPattern {
  std::string name;
  Pattern pattern;
};

struct RuleCondition {
  Pattern subject;
  // Numbers are in decimal.
  std::vector<std::string> values;
  bool is_negated = false;
};

// What a rule does with one kind of event. Only a `slice` has two.
struct RuleSide {
  bool Matches(const EventLayout& layout) const;

  // NAME, or GROUP/NAME.
  std::vector<std::string> events;
  std::vector<RuleCondition> conditions;
  std::vector<NamedPattern> args;
  Pattern key;
};

struct RuleTrack {
  enum class Owner { kNobody, kThread, kProcess, kCpu };

  std::string type;
  Pattern name;
  std::string unit;
  Owner owner = Owner::kNobody;
  // A thread's ID, or a CPU's number.
  Pattern owner_id;
  std::vector<NamedPattern> dimensions;
};

struct Rule {
  enum class Kind { kCounter, kInstant, kSlice, kState };
  // What a begin does while the rule has a slice open on that track, or with that key.
  enum class Repeat { kNest, kIgnore, kRestart };

  Kind kind = Kind::kCounter;
  size_t line = 0;
  RuleSide begin;
  RuleSide end;
  RuleTrack track;

  Pattern name;
  std::string category;
  Repeat repeat = Repeat::kNest;
  Pattern duration;
  Pattern flow_out;
  Pattern flow_in;

  Pattern value;
  double scale = 1;
  // If it is not zero, the counter is the sum of the values so far, in whole units of this size.
  int64_t total_unit = 0;
};

struct RuleSet {
  // The file, for messages.
  std::string source;
  std::vector<Rule> rules;
  Vocabulary vocabulary;
};

// An error starts with "SOURCE:LINE: ".
Result<RuleSet> ParseRules(std::string_view bytes, const std::string& source);
Result<RuleSet> ReadRules(const std::string& path);

// Those of kernel.rules.
const RuleSet& KernelRules();

// Holds a user's rules to a trace. A field that an event lacks is an error. Returns a warning for
// each event that the trace lacks, which may only not have happened.
Result<std::vector<std::string>> CheckRules(const RuleSet& set,
                                            const std::deque<EventLayout>& layouts);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_RULES_RULES_H_
