#include "analysis/model/event_layout.h"

#include <sys/sysmacros.h>

#include <algorithm>
#include <span>

#include "protos/field_numbers.h"
#include "protos/trace_format.h"
#include "protos/wire_reader.h"

namespace tracerd {
namespace {

namespace Encoding = fields::EventSchema::Encoding;
constexpr uint32_t kMaxFieldNumber = 4096;

void AppendElements(const WireField& wire, uint32_t element_size, FieldValue* value,
                    DecodedEvent* out) {
  if (value->kind == FieldValue::Kind::kMissing || out->arrays.empty()) out->arrays.emplace_back();
  std::string& array = out->arrays.back();
  const auto append = [&](uint64_t element) {
    array.append(reinterpret_cast<const char*>(&element), element_size);
  };
  if (wire.type != WireType::kBytes) append(wire.value);
  const char* const end = wire.bytes.data() + wire.bytes.size();
  uint64_t element = 0;
  for (const char* next = wire.bytes.data();
       next != end && (next = GetVarint(next, end, &element)) != nullptr;)
    append(element);
  *value = FieldValue::Bytes(array);
}

void StoreUnusual(const EventLayout& layout, EventLayout::Slot slot, WireField wire,
                  DecodedEvent* out) {
  FieldValue& value = out->fields[slot.field];
  if (slot.encoding == Encoding::kRepeatedInteger) {
    AppendElements(wire, layout.format.fields[slot.field].element_size, &value, out);
  } else if (wire.type == WireType::kBytes) {
    // An unresolved pointer's address says more than its empty string.
    if (value.kind != FieldValue::Kind::kInteger) value = FieldValue::Bytes(wire.bytes);
  } else if (slot.encoding == Encoding::kSymbolIndex) {
    value = FieldValue::SymbolIndex(wire.value);
  } else if (slot.encoding == Encoding::kDevice) {
    value = FieldValue::Integer(uint64_t{major(wire.value)} << 20 | minor(wire.value));
  } else if (slot.encoding == EventLayout::kInt32 && wire.value <= UINT32_MAX) {
    value = FieldValue::Integer(static_cast<int32_t>(wire.value));
  } else {
    value = FieldValue::Integer(wire.value);
  }
}

void StoreNamed(const EventLayout& layout, std::string_view message, DecodedEvent* out) {
  uint16_t index = EventLayout::kNoField;
  WireField value;
  WireField wire;
  for (WireReader reader(message); reader.Next(&wire);) {
    if (wire.number == fields::GenericFtraceEvent::Field::kName) {
      index = layout.FindField(wire.bytes);
    } else {
      value = wire;
    }
  }
  if (index < layout.slots.size() && value.number != 0)
    StoreUnusual(layout, layout.slots[index], value, out);
}

[[gnu::always_inline]] inline void Reset(size_t field_count, DecodedEvent* out) {
  if (out->fields.size() != field_count) out->fields.resize(field_count);
  for (FieldValue& value : out->fields) value = {};
  out->flags = out->preempt_count = 0;
  if (!out->arrays.empty()) out->arrays.clear();
}

}  // namespace

uint16_t EventLayout::FindField(std::string_view name) const {
  const auto found = std::ranges::find(format.fields, name, &FieldFormat::name);
  return found == format.fields.end() ? kNoField
                                      : static_cast<uint16_t>(found - format.fields.begin());
}

void EventLayout::AddSlot(uint32_t number, Slot slot) {
  if (number > kMaxFieldNumber || slot.field == kNoField) return;
  if (number >= slots.size()) slots.resize(number + 1);
  slots[number] = slot;
  has_symbols |= slot.encoding == Encoding::kSymbolIndex ||
                 format.fields[slot.field].meaning == FieldMeaning::kCodeAddress;
}

void EventLayout::Decode(std::string_view payload, DecodedEvent* out) const {
  Reset(format.fields.size(), out);
  // Copies, because the stores below could change any member.
  const std::span<const Slot> by_number(slots.data(), form == Form::kByName ? 0 : slots.size());
  FieldValue* const values = out->fields.data();
  WireField wire;
  for (WireReader reader(payload); reader.Next(&wire);) {
    const Slot slot = wire.number < by_number.size() ? by_number[wire.number] : Slot();
    const bool is_common = wire.number == kCommonBitsField ||
                           (wire.number == kDescribedCommonBitsField && slot.field == kNoField);
    if (is_common && is_described) {
      out->flags = static_cast<uint8_t>(wire.value);
      out->preempt_count = static_cast<uint8_t>(wire.value >> 8);
    } else if (slot.field == kNoField) {
      if (form == Form::kByName && wire.number == fields::GenericFtraceEvent::kField)
        StoreNamed(*this, wire.bytes, out);
    } else if (slot.encoding == Encoding::kInteger && wire.type == WireType::kVarint) {
      values[slot.field].kind = FieldValue::Kind::kInteger;
      values[slot.field].integer = wire.value;
    } else {
      StoreUnusual(*this, slot, wire, out);
    }
  }
}

void EventLayout::Decode(const CompactRecord& record, const StringPool& strings,
                         DecodedEvent* out) const {
  Reset(format.fields.size(), out);
  out->flags = record.flags;
  out->preempt_count = record.preempt_count;
  for (size_t i = 0; i < slots.size(); ++i) {
    if (slots[i].field == kNoField || (record.missing >> i & 1) != 0) continue;
    const int32_t value = record.values[i];
    out->fields[slots[i].field] = slots[i].encoding == Encoding::kString
                                      ? FieldValue::Bytes(strings[static_cast<StringId>(value)])
                                      : FieldValue::Integer(value);
  }
}

}  // namespace tracerd
