// How to turn one kind of kernel record into an FtraceEvent: its format joined with the table of
// numbered events.

#ifndef TRACERD_FORMATS_ENCODE_EVENT_PLAN_H_
#define TRACERD_FORMATS_ENCODE_EVENT_PLAN_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "formats/encode/event_name.h"
#include "formats/event_format.h"
#include "protos/varint.h"
#include "protos/wire_writer.h"

namespace tracerd {

// Of the strings that pointer fields stand for.
inline constexpr size_t kMaxConstantStringSize = 1024;

// Bounds what an event takes besides its fields. No plan's MaxEncodedSize is less.
inline constexpr uint32_t kEnvelopeSize = 96;

// Up to 8 bytes that are written with one store.
struct EncodedTag {
  EncodedTag() = default;
  EncodedTag(uint32_t field, WireType type);

  uint64_t bytes = 0;
  uint32_t size = 0;
};

// A plain integer. Its load ends with the field, so it never reaches past the record.
struct IntegerStep {
  uint64_t Load(const char* record) const {
    return LoadUnaligned<int64_t>(record + load_offset) >> shift & mask;
  }

  int32_t load_offset = 0;
  uint32_t shift = 0;
  // Clears the sign extension of an unsigned field.
  uint64_t mask = 0;
  EncodedTag tag;
};

struct FieldPlan {
  FieldFormat format;
  uint32_t number = 0;
  // A value of EventSchema.Encoding.
  uint32_t encoding = 0;
  uint32_t address_number = 0;
  // For trace_printk's format: where its arguments are packed.
  std::optional<FieldFormat> arguments;
};

struct EventPlan {
  // Whether the steps and the usual common fields can be read without checks.
  bool Covers(size_t record_size) const { return record_size >= fixed_record_size; }
  size_t MaxEncodedSize(size_t record_size) const {
    return max_fixed_output + record_size * output_per_byte;
  }

  std::vector<IntegerStep> integer_steps;
  // Indexes into `fields`, of all but the plain integers.
  std::vector<uint32_t> other_fields;
  EncodedTag payload_tag;
  EncodedTag common_bits_tag;
  uint32_t fixed_record_size = 0;
  uint32_t max_fixed_output = 0;
  uint32_t output_per_byte = 0;
  bool has_only_integers = false;
  bool writes_common_flags = false;
  // Written as a GenericFtraceEvent, with the names of its fields in each event.
  bool spells_out_names = false;
  // Serialized fields that every payload starts with.
  std::string constant_fields;

  EventName name;
  uint32_t number = 0;
  EventFormat format;
  std::vector<FieldPlan> fields;
  // For an event without a number: the field that describes it in a bundle.
  std::string descriptor;
};

// `name` is the one that the trace gives the event. A kprobe's is that of its function.
EventPlan PlanEvent(const EventName& name, EventFormat format, bool dense_generic_encoding);

bool IsGenericEvent(const EventPlan& plan);

// For a kprobe whose other end is not recorded.
void MarkInstantKprobe(EventPlan* plan);

// The fields of the packet that lets a reader name and print the event. Empty for a kprobe.
WireWriter DescribeSchema(const EventPlan& plan, std::string_view format_text, uint32_t long_size);

}  // namespace tracerd

#endif  // TRACERD_FORMATS_ENCODE_EVENT_PLAN_H_
