// A trigger's condition on an event's fields: `sig == 9 && comm ~ "app*" || sig == 6`.

#ifndef TRACERD_CONFIG_EVENT_CONDITION_H_
#define TRACERD_CONFIG_EVENT_CONDITION_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace tracerd {

struct Comparison {
  bool operator==(const Comparison&) const = default;

  enum class Operator {
    kEqual,
    kNotEqual,
    kLessOrEqual,
    kGreaterOrEqual,
    kLess,
    kGreater,
    kAnyBit,
    kGlob
  };

  std::string field;
  Operator op = Operator::kEqual;
  std::string text;
  // If the text is an unquoted number. A negative one is in two's complement.
  std::optional<uint64_t> number;
};

// True where all comparisons of any one alternative are.
using EventCondition = std::vector<std::vector<Comparison>>;

// Empty text is always true.
Result<EventCondition> ParseEventCondition(std::string_view text);

}  // namespace tracerd

#endif  // TRACERD_CONFIG_EVENT_CONDITION_H_
