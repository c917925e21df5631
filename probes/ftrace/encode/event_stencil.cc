#include "probes/ftrace/encode/event_stencil.h"

#include <algorithm>

#include "protos/wire_reader.h"

namespace tracerd {
namespace {

constexpr size_t kWordSize = sizeof(uint64_t);
constexpr IntegerStep kPidStep{.load_offset = 0, .shift = 32, .mask = UINT32_MAX};
constexpr IntegerStep kCommonBitsStep{.load_offset = -4, .shift = 48, .mask = UINT16_MAX};

// Adds where each integer starts, in a message and in those inside it.
void FindIntegers(std::string_view message, const char* origin, std::vector<size_t>* offsets) {
  WireField field;
  for (WireReader reader(message); reader.Next(&field);) {
    if (field.type == WireType::kBytes) {
      FindIntegers(field.bytes, origin, offsets);
    } else {
      offsets->push_back(reader.rest().data() - VarintSize(field.value) - origin);
    }
  }
}

}  // namespace

EventStencil::Hole EventStencil::HoleAt(size_t offset) const {
  uint64_t value = 0;
  GetVarint(&bytes_[offset], bytes_.data() + bytes_.size(), &value);
  const size_t width = std::min(VarintSize(value), kWordSize);
  const uint64_t ones = (uint64_t{1} << 7 * width) - 1;
  const uint64_t least = value > ones ? value & ~ones : width == 1 ? 0 : (ones + 1) >> 7;
  return {offset, least, (least | ones) - least,
          LoadUnaligned<uint64_t>(&bytes_[offset]) & ~Spread(ones)};
}

void EventStencil::Cut(const EventPlan& plan, std::string_view record, std::string_view encoded) {
  size_ = uses_left_ = 0;
  if (!plan.has_only_integers || plan.writes_common_flags || encoded.size() > kCapacity - kWordSize)
    return;
  size_ = encoded.copy(bytes_.data(), encoded.size());
  uses_left_ = kUsesPerCut;
  record = record.substr(0, plan.fixed_record_size);
  PlaceGuards(record, PlaceHoles(plan, record));
  record_.assign(kWordSize, '\0').append(record);
}

std::string EventStencil::PlaceHoles(const EventPlan& plan, std::string_view record) {
  std::vector<size_t> offsets;
  FindIntegers({bytes_.data(), size_}, bytes_.data(), &offsets);
  time_ = HoleAt(offsets[0]);
  offsets.erase(offsets.begin());

  std::vector<IntegerStep> steps = plan.integer_steps;
  steps.insert(steps.begin(), kPidStep);
  steps.push_back(kCommonBitsStep);
  has_changed_.resize(steps.size());
  std::string guarded(record.size(), '\0');
  holes_.clear();
  for (size_t i = 0; i < steps.size(); ++i) {
    const IntegerStep& step = steps[i];
    if (!record_.empty() && step.Load(record.data()) != step.Load(&record_[kWordSize]))
      has_changed_[i] = true;
    if (!has_changed_[i] || i == offsets.size()) {
      const size_t size = kWordSize - step.shift / 8;
      guarded.replace(step.load_offset + kWordSize - size, size, size, '\xff');
      continue;
    }
    Hole& hole = holes_.emplace_back(step, HoleAt(offsets[i])).second;
    // Common bits of zero are left out.
    if (i + 1 == steps.size() && hole.least == 0) hole.span -= ++hole.least;
  }
  return guarded;
}

void EventStencil::PlaceGuards(std::string_view record, std::string_view guarded) {
  guards_.clear();
  for (size_t start = 0; start < record.size(); start += kWordSize) {
    const size_t offset = std::min(start, record.size() - kWordSize);
    if (const auto mask = LoadUnaligned<uint64_t>(&guarded[offset]); mask != 0)
      guards_.push_back({offset, mask, LoadUnaligned<uint64_t>(&record[offset]) & mask});
  }
}

}  // namespace tracerd
