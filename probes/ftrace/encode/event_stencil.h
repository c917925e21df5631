// Successive events of one kind mostly differ in a field or two, and seldom in the width of those.
// A stencil keeps the encoding of one, and writes only the differences over a copy of it.

#ifndef TRACERD_PROBES_FTRACE_ENCODE_EVENT_STENCIL_H_
#define TRACERD_PROBES_FTRACE_ENCODE_EVENT_STENCIL_H_

#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "probes/ftrace/encode/event_plan.h"
#include "protos/varint.h"

namespace tracerd {

class EventStencil {
 public:
  static constexpr size_t kCapacity = kEnvelopeSize;

  // The bytes that EncodeEvent would write, on the same conditions. Null if the event does not fit.
  char* Apply(uint64_t timestamp, const char* record, char* out) {
    if (uses_left_ == 0) return nullptr;
    --uses_left_;
    for (const Guard& guard : guards_) {
      if ((LoadUnaligned<uint64_t>(record + guard.offset) & guard.mask) != guard.bits)
        return nullptr;
    }
    std::memcpy(out, bytes_.data(), kUsualSize);
    if (size_ > kUsualSize) std::memcpy(out, bytes_.data(), kCapacity);
    if (!time_.Fill(timestamp, out)) return nullptr;
    for (const auto& [step, hole] : holes_) {
      if (!hole.Fill(step.Load(record), out)) return nullptr;
    }
    return out + size_;
  }

  // Takes an event that did not fit, and what EncodeEvent made of it.
  void NoteMisfit(const EventPlan& plan, std::string_view record, std::string_view encoded) {
    const bool is_worn = uses_left_ == 0 && size_ != 0;
    if (is_worn) has_changed_.clear();
    if (is_worn || misfits_++ % kMisfitsPerCut == 0) Cut(plan, record, encoded);
  }

 private:
  static constexpr size_t kUsualSize = 48;
  // Bounds what events that never fit spend on cutting.
  static constexpr uint32_t kMisfitsPerCut = 64;
  // After these, fields that have come to rest lose their holes.
  static constexpr uint32_t kUsesPerCut = 4096;

  // Bytes of the record that have not been seen to change.
  struct Guard {
    size_t offset;
    uint64_t mask;
    uint64_t bits;
  };

  // The place of a varint. Its store also rewrites what follows, so holes are filled in order.
  struct Hole {
    bool Fill(uint64_t value, char* out) const {
      if (value - least > span) return false;
      const uint64_t word = background | Spread(value);
      std::memcpy(out + offset, &word, sizeof(word));
      return true;
    }

    size_t offset = 0;
    // The values that have its width, and past 8 bytes, its ending.
    uint64_t least = 0;
    uint64_t span = 0;
    uint64_t background = 0;
  };

  void Cut(const EventPlan& plan, std::string_view record, std::string_view encoded);
  // Returns a mask over the record, of the fields that got no hole.
  std::string PlaceHoles(const EventPlan& plan, std::string_view record);
  void PlaceGuards(std::string_view record, std::string_view guarded);
  Hole HoleAt(size_t offset) const;

  // Zero while there is no stencil.
  uint32_t size_ = 0;
  uint32_t uses_left_ = 0;
  uint32_t misfits_ = 0;
  std::array<char, kCapacity> bytes_{};
  Hole time_;
  std::vector<Guard> guards_;
  std::vector<std::pair<IntegerStep, Hole>> holes_;
  // What it was last cut from, after 8 bytes of padding for the loads.
  std::string record_;
  // By field, in the order of the encoding.
  std::vector<bool> has_changed_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_FTRACE_ENCODE_EVENT_STENCIL_H_
