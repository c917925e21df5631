// The kernel events that have a fixed number in FtraceEvent: numbered_events.txt.

#ifndef TRACERD_PROTOS_NUMBERED_EVENTS_H_
#define TRACERD_PROTOS_NUMBERED_EVENTS_H_

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace tracerd {

enum class NumberedType {
  kInt32,
  kInt64,
  kUint32,
  kUint64,
  kString,
  kBytes,
  kRepeatedUint64,
  // An index into InternedData.kernel_symbols.
  kSymbol,
};

// The views in these two stay valid for the life of the program.
struct NumberedField {
  uint32_t number = 0;
  NumberedType type = NumberedType::kInt32;
  std::string_view name;
};

struct NumberedEvent {
  std::string_view group;
  std::string_view name;
  uint32_t number = 0;
  // Differs from `name` where two groups have an event of one name.
  std::string_view name_in_proto;
  std::vector<NumberedField> fields;
};

// Parses only the row that it finds.
std::optional<NumberedEvent> FindNumberedEvent(std::string_view group, std::string_view name);

std::vector<NumberedEvent> AllNumberedEvents();

}  // namespace tracerd

#endif  // TRACERD_PROTOS_NUMBERED_EVENTS_H_
