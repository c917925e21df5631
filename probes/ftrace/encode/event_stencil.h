// A shortcut for encoding events whose fields are all integers.
//
// Encoding an event in full takes a tag, a varint and a test of its width for every field. Most of
// that work gives the same bytes as last time: successive events of one kind differ in a field or
// two, and those seldom change their width as varints.
//
// So a stencil keeps the encoding of one event, with a *hole* at the timestamp and at each field
// that has been seen to change. To encode another event, it copies those bytes and fills the holes.
// The other fields are only compared with their old values, eight bytes of the record at a time, by
// *guards*. For example, with a stencil cut from the first of these mm_page_free events:
//
//                  time      pid     pfn       order
//   cut from       1000000   42      0x12345   0
//   stencil        hole      guard   hole      guard
//   fits           1000250   42      0x12399   0       one copy and two stores
//   misfit         1000500   42      0x99      0       the pfn takes 2 bytes, and its hole has 3
//   misfit         1000750   43      0x12400   0       a guarded field has changed
//
// The caller encodes a misfit in full and shows the result to the stencil, which now and then cuts
// itself anew from it. A cut from the last event above would give the pid a hole too.

#ifndef TRACERD_PROBES_FTRACE_ENCODE_EVENT_STENCIL_H_
#define TRACERD_PROBES_FTRACE_ENCODE_EVENT_STENCIL_H_

#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "formats/encode/event_plan.h"
#include "protos/varint.h"

namespace tracerd {

// The stencil for one kind of event, so every call must concern the same plan. A new one is uncut,
// and nothing fits it.
class EventStencil {
 public:
  // The room that Apply needs. It may write to all of it, even for a misfit.
  static constexpr size_t kCapacity = kEnvelopeSize;

  // Writes the bytes that EncodeEvent would, and returns their end, or null for a misfit. It needs
  // of the record what EncodeEvent needs.
  char* Apply(uint64_t timestamp, const char* record, char* out);

  // Takes an event that did not fit, and what EncodeEvent made of it.
  void NoteMisfit(const EventPlan& plan, std::string_view record, std::string_view encoded);

 private:
  // Most encodings are no longer than this.
  static constexpr size_t kUsualSize = 48;
  // A cut is costly. This bounds what is spent on a kind of event that never fits.
  static constexpr uint32_t kMisfitsPerCut = 64;
  // A stencil wears out after this many events, so that fields at rest can lose their holes.
  static constexpr uint32_t kUsesPerCut = 4096;

  // Checks the fields without holes in eight bytes of a record.
  struct Guard {
    bool Admits(const char* record) const {
      return (LoadUnaligned<uint64_t>(record + offset) & mask) == expected;
    }

    size_t offset;
    uint64_t mask;
    uint64_t expected;
  };

  // The place of one varint in the encoding, and the values that can go there.
  class Hole {
   public:
    Hole() = default;
    // For the varint at `offset` of a buffer that goes on for eight bytes or more from there.
    Hole(std::string_view buffer, size_t offset);

    void RefuseZero();

    // A value under `least_` wraps around to a huge one, which lets one comparison test both ends.
    bool Fits(uint64_t value) const { return value - least_ <= span_; }

    // Always stores eight bytes, which resets what follows a shorter varint to the stencil's own
    // bytes. So holes must be filled from first to last.
    void Fill(uint64_t value, char* out) const {
      const uint64_t word = background_ | Spread(value);
      std::memcpy(out + offset_, &word, sizeof(word));
    }

   private:
    size_t offset_ = 0;
    // The values from `least_` to `least_ + span_` fit.
    uint64_t least_ = 0;
    uint64_t span_ = 0;
    // The stencil's eight bytes at `offset_`, with the bits of the value cleared.
    uint64_t background_ = 0;
  };

  struct FieldHole {
    IntegerStep field;
    Hole hole;
  };

  void CopyEncodingTo(char* out) const;

  void Cut(const EventPlan& plan, std::string_view record, std::string_view encoded);
  void NoteChanges(const std::vector<IntegerStep>& fields, std::string_view record);
  // Returns the fields that got no hole.
  std::vector<IntegerStep> PlaceHoles(const std::vector<IntegerStep>& fields);
  void PlaceGuards(const std::vector<IntegerStep>& fields, std::string_view record);

  // Of the encoding. Zero while the stencil is uncut.
  uint32_t size_ = 0;
  uint32_t uses_left_ = 0;
  uint32_t misfits_ = 0;
  std::array<char, kCapacity> encoding_{};
  Hole time_hole_;
  std::vector<Guard> guards_;
  std::vector<FieldHole> field_holes_;

  // The record of the last cut, after the eight bytes that IntegerStep::Load may read before one.
  std::string padded_record_;
  // For each field in the order of the encoding, whether it has differed from one cut to the next.
  std::vector<bool> has_changed_;
};

inline char* EventStencil::Apply(uint64_t timestamp, const char* record, char* out) {
  if (uses_left_ == 0) return nullptr;
  --uses_left_;
  for (const Guard& guard : guards_) {
    if (!guard.Admits(record)) return nullptr;
  }

  CopyEncodingTo(out);
  if (!time_hole_.Fits(timestamp)) return nullptr;
  time_hole_.Fill(timestamp, out);
  for (const auto& [field, hole] : field_holes_) {
    const uint64_t value = field.Load(record);
    if (!hole.Fits(value)) return nullptr;
    hole.Fill(value, out);
  }
  return out + size_;
}

// Copies more than it must: a fixed size compiles to a few moves, and the exact one to a call.
inline void EventStencil::CopyEncodingTo(char* out) const {
  std::memcpy(out, encoding_.data(), kUsualSize);
  if (size_ > kUsualSize) std::memcpy(out, encoding_.data(), kCapacity);
}

inline void EventStencil::NoteMisfit(const EventPlan& plan, std::string_view record,
                                     std::string_view encoded) {
  const bool is_worn_out = size_ != 0 && uses_left_ == 0;
  if (is_worn_out) {
    has_changed_.clear();
    Cut(plan, record, encoded);
    return;
  }
  const bool is_time_to_cut = misfits_ % kMisfitsPerCut == 0;
  ++misfits_;
  if (is_time_to_cut) Cut(plan, record, encoded);
}

}  // namespace tracerd

#endif  // TRACERD_PROBES_FTRACE_ENCODE_EVENT_STENCIL_H_
