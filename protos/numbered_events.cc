#include "protos/numbered_events.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string>

#include "base/strings.h"

namespace tracerd {

extern const char* const kNumberedEventsText;

namespace {

// In the order of NumberedType.
constexpr std::array<std::string_view, 8> kTypeNames = {"i32", "i64",   "u32",  "u64",
                                                        "str", "bytes", "u64s", "sym"};

NumberedField ParseField(std::string_view text) {
  const std::vector<std::string_view> parts = Split(text, ":");
  const auto type = std::find(kTypeNames.begin(), kTypeNames.end(), parts[1]) - kTypeNames.begin();
  return {*ParseNumber<uint32_t>(parts[0]), static_cast<NumberedType>(type), parts[2]};
}

NumberedEvent ParseRow(std::string_view row) {
  const std::vector<std::string_view> columns = Split(row, "/ ");
  NumberedEvent event{columns[0], columns[1], *ParseNumber<uint32_t>(columns[2]), columns[3], {}};
  for (size_t i = 4; i < columns.size(); ++i) event.fields.push_back(ParseField(columns[i]));
  return event;
}

}  // namespace

std::optional<NumberedEvent> FindNumberedEvent(std::string_view group, std::string_view name) {
  static const std::string_view table = kNumberedEventsText;
  const size_t newline = table.find(fmt::format("\n{}/{} ", group, name));
  if (newline == std::string_view::npos) return std::nullopt;
  const std::string_view row = table.substr(newline + 1);
  return ParseRow(row.substr(0, row.find('\n')));
}

std::vector<NumberedEvent> AllNumberedEvents() {
  std::vector<NumberedEvent> events;
  for (const std::string_view row : Split(kNumberedEventsText, "\n")) {
    if (!row.starts_with('#')) events.push_back(ParseRow(row));
  }
  return events;
}

}  // namespace tracerd
