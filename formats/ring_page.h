// The records in one page (the kernel's "sub-buffer") of a ring. Pure: bytes in, records out.
//
// To save room, the kernel gives an event neither a full time nor a full length. A page's header
// holds one time, and a run of entries follows it. Each entry starts with a 32-bit word: a type in
// the low 5 bits, and in the other 27 a delta, the time since the entry before. So a page can only
// be read by walking it from the start and adding up. The type says what follows that word:
//
//   1 to 28   a short record, of that many words
//   0         a long record: a word with the length, which counts itself, then the record
//   29        padding: a discarded record, with a length as for type 0. If the delta is zero,
//             there is no length, and the rest of the page is unused
//   30        a time extension: a word with the upper bits of a delta too large for 27
//   31        an absolute time, split in the same way
//
// For example, take a page whose header says 1000:
//
//   [type 2, delta 5] [8 bytes]             a record of 8 bytes at 1005
//   [type 30, delta 0] [1]                  no record, but 2^27 passes
//   [type 0, delta 3] [204] [200 bytes]     a record of 200 bytes at 1008 + 2^27
//
// The kernel defines all this in include/linux/ring_buffer.h.

#ifndef TRACERD_FORMATS_RING_PAGE_H_
#define TRACERD_FORMATS_RING_PAGE_H_

#include <cstddef>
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

namespace ring_page_internal {

inline constexpr size_t kWordSize = 4;
inline constexpr int kTypeBits = 5;
inline constexpr int kDeltaBits = 27;

enum EntryType : uint32_t {
  kLongRecord = 0,
  kLongestShortRecord = 28,
  kPadding = 29,
  kTimeExtension = 30,
  kAbsoluteTime = 31,
};

struct Entry {
  enum class Kind { kRecord, kNoRecord, kDamaged };

  Kind kind = Kind::kDamaged;
  // The time once this entry is counted.
  uint64_t time = 0;
  // The entry's last part, so the next entry starts where it ends. For kRecord, the record.
  // Not a string_view, which GCC would pass through the stack for every event.
  const char* body = nullptr;
  size_t body_size = 0;
};

// Whether the type is from 1 to 28. Zero wraps around to the largest number, which lets one
// comparison test both ends.
constexpr bool IsShortRecord(uint32_t type) { return type - 1 < kLongestShortRecord; }

// An absolute time has only 59 bits. The top five are those of the time before it, plus one if the
// lower bits have overflowed since. This follows the kernel's rb_fix_abs_ts.
constexpr uint64_t CompleteAbsoluteTime(uint64_t low_bits, uint64_t previous) {
  constexpr uint64_t kSpan = uint64_t{1} << 59;
  const uint64_t top_bits = previous & ~(kSpan - 1);
  const uint64_t time = top_bits | low_bits;
  const bool has_overflowed = top_bits != 0 && time < previous;
  return has_overflowed ? time + kSpan : time;
}

// Reads any entry but a short record. `rest` is the page after the entry's first word.
inline Entry ReadRareEntry(uint32_t type, uint32_t delta, std::string_view rest, uint64_t now) {
  const bool ends_page = type == kPadding && delta == 0;
  if (ends_page) return {Entry::Kind::kNoRecord, now, rest.data(), rest.size()};
  if (rest.size() < kWordSize) return {Entry::Kind::kDamaged};
  const auto second_word = LoadUnaligned<uint32_t>(rest.data());

  if (type == kTimeExtension || type == kAbsoluteTime) {
    const uint64_t value = (uint64_t{second_word} << kDeltaBits) + delta;
    const uint64_t time = type == kTimeExtension ? now + value : CompleteAbsoluteTime(value, now);
    return {Entry::Kind::kNoRecord, time, rest.data(), kWordSize};
  }

  const size_t length = second_word;
  if (length < kWordSize || length > rest.size()) return {Entry::Kind::kDamaged};
  const char* const body = rest.data() + kWordSize;
  const size_t body_size = length - kWordSize;
  if (type == kPadding) return {Entry::Kind::kNoRecord, now + delta, body, body_size};
  if (body_size < kWordSize) return {Entry::Kind::kDamaged};
  return {Entry::Kind::kRecord, now + delta, body, body_size};
}

// Reads the entry at `start`, which is at least a word before `end`. `now` is the time before it.
inline Entry ReadEntry(const char* start, const char* end, uint64_t now) {
  const auto first_word = LoadUnaligned<uint32_t>(start);
  const uint32_t type = first_word % (1 << kTypeBits);
  const uint32_t delta = first_word >> kTypeBits;
  const std::string_view rest(start + kWordSize, end);
  if (!IsShortRecord(type)) [[unlikely]]
    return ReadRareEntry(type, delta, rest, now);

  const size_t size = type * kWordSize;
  if (size > rest.size()) return {Entry::Kind::kDamaged};
  return {Entry::Kind::kRecord, now + delta, rest.data(), size};
}

}  // namespace ring_page_internal

// Calls visit(timestamp, record) for each record, and advances `time`. A record has at least four
// bytes. Returns false at damage, having visited the records before it.
template <typename Visit>
inline bool WalkRecords(std::string_view records, uint64_t* time, const Visit& visit) {
  using ring_page_internal::Entry;
  constexpr ptrdiff_t kSmallestEntry = ring_page_internal::kWordSize;

  const char* next = records.data();
  const char* const end = next + records.size();
  uint64_t now = *time;
  while (end - next >= kSmallestEntry) {
    const Entry entry = ring_page_internal::ReadEntry(next, end, now);
    if (entry.kind == Entry::Kind::kDamaged) break;
    now = entry.time;
    if (entry.kind == Entry::Kind::kNoRecord) {
      next = entry.body + entry.body_size;
      continue;
    }
    const std::string_view record(entry.body, entry.body_size);
    visit(now, record);
    next = record.end();
  }
  *time = now;
  return next == end;
}

}  // namespace tracerd

#endif  // TRACERD_FORMATS_RING_PAGE_H_
