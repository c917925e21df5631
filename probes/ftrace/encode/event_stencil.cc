#include "probes/ftrace/encode/event_stencil.h"

#include <algorithm>
#include <span>

#include "protos/wire_reader.h"

namespace tracerd {
namespace {

// Guards and holes work on this many bytes at once.
constexpr size_t kWordSize = sizeof(uint64_t);
constexpr size_t kValueBitsPerVarintByte = 7;

// Bytes 4 to 7 of every record.
constexpr IntegerStep kPidField{.load_offset = 0, .shift = 32, .mask = UINT32_MAX};
// Bytes 2 and 3 of every record: the flags and the preempt count.
constexpr IntegerStep kCommonBitsField{.load_offset = -4, .shift = 48, .mask = UINT16_MAX};

// What EncodeEvent writes after the timestamp. It leaves out the last, the common bits, if zero.
std::vector<IntegerStep> FieldsInEncodedOrder(const EventPlan& plan) {
  std::vector<IntegerStep> fields;
  fields.reserve(plan.integer_steps.size() + 2);
  fields.push_back(kPidField);
  fields.insert(fields.end(), plan.integer_steps.begin(), plan.integer_steps.end());
  fields.push_back(kCommonBitsField);
  return fields;
}

// Adds how far from `origin` each integer starts, in a message and in those inside it.
void FindIntegers(std::string_view message, const char* origin, std::vector<size_t>* offsets) {
  WireReader reader(message);
  for (WireField field; reader.Next(&field);) {
    if (field.type == WireType::kBytes) {
      FindIntegers(field.bytes, origin, offsets);
    } else {
      const char* const start = reader.rest().data() - VarintSize(field.value);
      offsets->push_back(start - origin);
    }
  }
}

// The largest value that a varint of up to eight bytes can hold.
uint64_t LargestVarint(size_t width) {
  return (uint64_t{1} << (kValueBitsPerVarintByte * width)) - 1;
}

// As long as a record, with all bits set in the bytes of the given fields.
std::string MaskOver(const std::vector<IntegerStep>& fields, size_t record_size) {
  std::string mask(record_size, '\0');
  for (const IntegerStep& field : fields) {
    // A step loads the word that ends with its field, and shifts the bytes before the field away.
    const size_t end = field.load_offset + kWordSize;
    const size_t size = kWordSize - field.shift / 8;
    std::fill_n(&mask[end - size], size, '\xff');
  }
  return mask;
}

}  // namespace

EventStencil::Hole::Hole(std::string_view buffer, size_t offset) : offset_(offset) {
  uint64_t value = 0;
  GetVarint(&buffer[offset], buffer.data() + buffer.size(), &value);
  const size_t width = VarintSize(value);
  const uint64_t filled_bits = LargestVarint(std::min(width, kWordSize));

  if (width > kWordSize) {
    // Fill does not reach the ninth and tenth bytes, so a value must agree with what is there.
    least_ = value & ~filled_bits;
  } else if (width > 1) {
    least_ = LargestVarint(width - 1) + 1;
  }
  const uint64_t greatest = value | filled_bits;
  span_ = greatest - least_;
  background_ = LoadUnaligned<uint64_t>(&buffer[offset]) & ~Spread(filled_bits);
}

void EventStencil::Hole::RefuseZero() {
  if (least_ != 0) return;
  least_ = 1;
  span_ -= 1;
}

void EventStencil::Cut(const EventPlan& plan, std::string_view record, std::string_view encoded) {
  const bool has_plain_shape = plan.has_only_integers && !plan.writes_common_flags;
  // Filling the last hole stores a whole word.
  const bool has_room = encoded.size() + kWordSize <= kCapacity;
  if (!has_plain_shape || !has_room) {
    size_ = 0;
    uses_left_ = 0;
    return;
  }
  size_ = encoded.copy(encoding_.data(), encoded.size());
  uses_left_ = kUsesPerCut;

  const std::string_view fixed_part = record.substr(0, plan.fixed_record_size);
  const std::vector<IntegerStep> fields = FieldsInEncodedOrder(plan);
  NoteChanges(fields, fixed_part);
  const std::vector<IntegerStep> steady_fields = PlaceHoles(fields);
  PlaceGuards(steady_fields, fixed_part);
}

void EventStencil::NoteChanges(const std::vector<IntegerStep>& fields, std::string_view record) {
  has_changed_.resize(fields.size());
  const bool was_cut_before = !padded_record_.empty();
  if (was_cut_before) {
    const char* const earlier_record = &padded_record_[kWordSize];
    for (size_t i = 0; i < fields.size(); ++i) {
      if (fields[i].Load(record.data()) != fields[i].Load(earlier_record)) has_changed_[i] = true;
    }
  }
  padded_record_.assign(kWordSize, '\0');
  padded_record_.append(record);
}

std::vector<IntegerStep> EventStencil::PlaceHoles(const std::vector<IntegerStep>& fields) {
  const std::string_view buffer(encoding_.data(), encoding_.size());
  std::vector<size_t> offsets;
  offsets.reserve(1 + fields.size());
  FindIntegers(buffer.substr(0, size_), buffer.data(), &offsets);
  time_hole_ = Hole(buffer, offsets.front());
  const std::span<const size_t> field_offsets = std::span(offsets).subspan(1);

  field_holes_.clear();
  std::vector<IntegerStep> steady_fields;
  steady_fields.reserve(fields.size());
  for (size_t i = 0; i < fields.size(); ++i) {
    const bool is_in_encoding = i < field_offsets.size();
    if (!has_changed_[i] || !is_in_encoding) {
      steady_fields.push_back(fields[i]);
      continue;
    }
    Hole hole(buffer, field_offsets[i]);
    // Common bits of zero are left out, tag and all, which filling a hole cannot do.
    const bool is_common_bits = i == fields.size() - 1;
    if (is_common_bits) hole.RefuseZero();
    field_holes_.push_back({fields[i], hole});
  }
  return steady_fields;
}

void EventStencil::PlaceGuards(const std::vector<IntegerStep>& fields, std::string_view record) {
  const std::string record_mask = MaskOver(fields, record.size());
  guards_.clear();
  for (size_t start = 0; start < record.size(); start += kWordSize) {
    // The last word overlaps the one before, so as not to reach past the record.
    const size_t offset = std::min(start, record.size() - kWordSize);
    const auto mask = LoadUnaligned<uint64_t>(&record_mask[offset]);
    if (mask == 0) continue;
    const uint64_t expected = LoadUnaligned<uint64_t>(&record[offset]) & mask;
    guards_.push_back({offset, mask, expected});
  }
}

}  // namespace tracerd
