// From one kernel record to one FtraceEvent field of a bundle, in place. The caller provides
// EventPlan::MaxEncodedSize bytes, and gets back the end of what was written.

#ifndef TRACERD_FORMATS_ENCODE_EVENT_ENCODER_H_
#define TRACERD_FORMATS_ENCODE_EVENT_ENCODER_H_

#include <cstdint>
#include <cstring>
#include <string_view>

#include "formats/encode/address_names.h"
#include "formats/encode/event_plan.h"
#include "protos/field_numbers.h"
#include "protos/trace_format.h"
#include "protos/varint.h"

namespace tracerd {

// Checks every access. It serves short records and unusual layouts.
char* EncodeEventCarefully(const EventPlan& plan, uint64_t timestamp, std::string_view record,
                           AddressNames* symbols, char* out);

inline char* PutInteger(char* out, uint32_t number, uint64_t value) {
  return PutVarint(PutVarint(out, MakeTag(number, WireType::kVarint)), value);
}

namespace encoder_internal {

char* EncodeOtherFields(const EventPlan& plan, std::string_view record, AddressNames* symbols,
                        char* out);
char* WidenLength(char* length, char* end);

inline char* PutTag(char* out, const EncodedTag& tag) {
  std::memcpy(out, &tag.bytes, sizeof(tag.bytes));
  return out + tag.size;
}

// Fills in the one byte that was left for a length, or makes room for more.
inline char* CloseMessage(char* length, char* end) {
  const size_t size = end - length - 1;
  if (size >= 0x80) [[unlikely]]
    return WidenLength(length, end);
  *length = static_cast<char>(size);
  return end;
}

struct CommonFields {
  uint32_t pid;
  // common_flags | common_preempt_count << 8.
  uint16_t bits;
};

template <typename EncodeFields>
inline char* EncodeEnvelope(const EventPlan& plan, uint64_t timestamp, CommonFields common,
                            char* out, const EncodeFields& encode_fields) {
  out[0] = MakeTag(fields::FtraceEventBundle::kEvent, WireType::kBytes);
  char* const event_length = out + 1;
  out[2] = MakeTag(fields::FtraceEvent::kTimestamp, WireType::kVarint);
  out = PutVarintWide(out + 3, timestamp);
  *out = MakeTag(fields::FtraceEvent::kPid, WireType::kVarint);
  out = PutVarintWide(out + 1, common.pid);
  if (plan.writes_common_flags) [[unlikely]] {
    *out = MakeTag(fields::FtraceEvent::kCommonFlags, WireType::kVarint);
    out = PutVarint(out + 1, common.bits & 0xff);
  }
  char* const payload_length = PutTag(out, plan.payload_tag);
  out = encode_fields(payload_length + 1);
  if (common.bits != 0) out = PutVarint(PutTag(out, plan.common_bits_tag), common.bits);
  return CloseMessage(event_length, CloseMessage(payload_length, out));
}

}  // namespace encoder_internal

// Needs plan.Covers(record.size()), and 8 readable bytes before the record.
inline char* EncodeEvent(const EventPlan& plan, uint64_t timestamp, std::string_view record,
                         AddressNames* symbols, char* start) {
  const encoder_internal::CommonFields common{LoadUnaligned<uint32_t>(record.data() + 4),
                                              LoadUnaligned<uint16_t>(record.data() + 2)};
  return encoder_internal::EncodeEnvelope(plan, timestamp, common, start, [&](char* out) {
    for (const IntegerStep& step : plan.integer_steps)
      out = PutVarintWide(encoder_internal::PutTag(out, step.tag), step.Load(record.data()));
    if (plan.has_only_integers) return out;
    return encoder_internal::EncodeOtherFields(plan, record, symbols, out);
  });
}

}  // namespace tracerd

#endif  // TRACERD_FORMATS_ENCODE_EVENT_ENCODER_H_
