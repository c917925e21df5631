// A value in a rule: text with an event's fields in braces, such as "IRQ ({name})".

#ifndef TRACERD_ANALYSIS_RULES_PATTERN_H_
#define TRACERD_ANALYSIS_RULES_PATTERN_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace tracerd {

struct WordList;

// Fields go by their place in Vocabulary::fields. Every event has these first ones.
enum CommonField : size_t { kCommonCpu, kCommonPid, kCommonUtid, kCommonName, kCommonFieldCount };

struct Pattern {
  enum class Style { kLiteral, kPlain, kNumber, kDevice, kBitCount, kOrdinal, kFrom, kList };

  struct Part {
    Style style = Style::kLiteral;
    // The literal itself, kNumber's format, or the text that kFrom looks for.
    std::string text;
    size_t field = 0;
    std::shared_ptr<const WordList> list;
  };

  bool empty() const { return parts.empty(); }
  // Then its value keeps the field's type.
  bool is_one_field() const { return parts.size() == 1 && parts[0].style == Style::kPlain; }

  std::vector<Part> parts;
  // All that it may read, through its lists too.
  std::vector<size_t> fields;
  // The most parts that it takes to write it out.
  size_t cost = 0;
};

// A `names` or `flags` statement: what to write for each value of a field.
struct WordList {
  struct Entry {
    std::optional<int64_t> number;
    // A shell pattern, for a field of text.
    std::string glob;
    Pattern words;
  };

  bool is_flags = false;
  std::vector<Entry> entries;
  std::optional<Pattern> otherwise;
};

// What the patterns of one file share.
struct Vocabulary {
  std::vector<std::string> fields = {"common_cpu", "common_pid", "common_utid", "common_name"};
  std::map<std::string, std::shared_ptr<const WordList>, std::less<>> lists;
};

Result<Pattern> ParsePattern(std::string_view text, Vocabulary* vocabulary);

// Decimal, or hexadecimal after 0x.
std::optional<int64_t> ParseRuleNumber(std::string_view text);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_RULES_PATTERN_H_
