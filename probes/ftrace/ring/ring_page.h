// The records in one sub-buffer of a kernel ring. Pure: bytes in, records out.

#ifndef TRACERD_PROBES_FTRACE_RING_RING_PAGE_H_
#define TRACERD_PROBES_FTRACE_RING_RING_PAGE_H_

#include <cstdint>
#include <optional>
#include <string_view>

#include "formats/event_format.h"
#include "protos/varint.h"

namespace tracerd {

struct RingPage {
  // At least 8 readable bytes lie before these: the page's header.
  std::string_view records;
  // What the first record's time counts from.
  uint64_t timestamp = 0;
  bool follows_loss = false;
  // If the kernel had room to say.
  std::optional<uint64_t> lost_events;
  // The header claims more than there is, or is itself cut off.
  bool is_corrupt = false;
};

RingPage ParseRingPage(std::string_view bytes, const PageLayout& layout);

// Calls visit(timestamp, payload) for each event, and advances `time`. Returns false at damage,
// having visited the events before it.
template <typename Visit>
inline bool WalkRecords(std::string_view records, uint64_t* time, const Visit& visit) {
  constexpr uint32_t kPadding = 29;
  constexpr uint32_t kTimeExtend = 30;
  constexpr uint64_t kAbsoluteTimeSpan = uint64_t{1} << 59;

  const char* next = records.data();
  const char* const end = next + records.size();
  uint64_t now = *time;
  while (end - next >= 4) {
    const auto header = LoadUnaligned<uint32_t>(next);
    const uint32_t type = header & 31;
    const uint32_t delta = header >> 5;
    const char* payload = next + 4;
    size_t size = type * 4;
    if (type - 1 >= kPadding - 1) [[unlikely]] {
      if (type == kPadding && delta == 0) {
        next = end;
        break;
      }
      if (end - payload < 4) break;
      const auto word = LoadUnaligned<uint32_t>(payload);
      if (type > kPadding) {
        const uint64_t value = (uint64_t{word} << 27) + delta;
        // An absolute time lacks its top five bits, which carry over.
        const uint64_t top = now & -kAbsoluteTimeSpan;
        const bool wraps = top != 0 && (top | value) < now;
        now = type == kTimeExtend ? now + value : (top | value) + (wraps ? kAbsoluteTimeSpan : 0);
        next += 8;
        continue;
      }
      if (word < (type == kPadding ? 4u : 8u) || word > static_cast<size_t>(end - payload)) break;
      if (type == kPadding) {
        now += delta;
        next = payload + word;
        continue;
      }
      payload += 4;
      size = word - 4;
    }
    if (size > static_cast<size_t>(end - payload)) break;
    now += delta;
    next = payload + size;
    visit(now, std::string_view(payload, size));
  }
  *time = now;
  return next == end;
}

}  // namespace tracerd

#endif  // TRACERD_PROBES_FTRACE_RING_RING_PAGE_H_
