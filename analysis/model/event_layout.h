// How one type of event lies in a trace, and the decoding of its fields.

#ifndef TRACERD_ANALYSIS_MODEL_EVENT_LAYOUT_H_
#define TRACERD_ANALYSIS_MODEL_EVENT_LAYOUT_H_

#include <array>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/model/string_pool.h"
#include "analysis/print/event_values.h"
#include "formats/event_format.h"

namespace tracerd {

// The fields of a sched_switch or sched_waking that came in columns.
struct CompactRecord {
  enum Switch { kPrevComm, kPrevPid, kPrevPrio, kPrevState, kNextComm, kNextPid, kNextPrio };
  enum Waking { kComm, kPid, kPrio, kTargetCpu, kSuccess };

  // Names are StringIds.
  std::array<int32_t, 7> values{};
  uint8_t flags = 0;
  uint8_t preempt_count = 0;
  // A bit for each value that the trace lacks.
  uint8_t missing = 0;
};

struct DecodedEvent {
  // Parallel to the layout's format.
  std::vector<FieldValue> fields;
  uint8_t flags = 0;
  uint8_t preempt_count = 0;
  // Holds arrays that were varints.
  std::deque<std::string> arrays;
};

struct EventLayout {
  enum class Form : uint8_t { kByNumber, kByName, kCompact };
  static constexpr uint16_t kNoField = UINT16_MAX;
  // Besides EventSchema's encodings.
  static constexpr uint8_t kUnresolvedPointer = 100;
  static constexpr uint8_t kInt32 = 101;

  struct Slot {
    uint16_t field = kNoField;
    uint8_t encoding = 0;
  };

  // "kmem/rss_stat", or the bare name where the trace gives no group.
  std::string FullName() const { return group.empty() ? format.name : group + "/" + format.name; }
  // kNoField if there is none.
  uint16_t FindField(std::string_view name) const;
  void AddSlot(uint32_t number, Slot slot);

  void Decode(std::string_view payload, DecodedEvent* out) const;
  void Decode(const CompactRecord& record, const StringPool& strings, DecodedEvent* out) const;

  std::string group;
  // As in `ftrace_event`: Perfetto's name where it has one.
  std::string listed_name;
  EventFormat format;
  uint32_t long_size = 8;
  // The trace carries the kernel's format.
  bool is_described = false;
  bool has_symbols = false;
  // A field that is in no record: the text that trace_printk's format and arguments make.
  uint16_t message_field = kNoField;
  Form form = Form::kByNumber;
  // By field number, by the format's fields, or by CompactRecord's values.
  std::vector<Slot> slots;
  uint32_t event_count = 0;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MODEL_EVENT_LAYOUT_H_
