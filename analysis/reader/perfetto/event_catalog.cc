#include "analysis/reader/perfetto/event_catalog.h"

#include <algorithm>

#include "protos/field_numbers.h"
#include "protos/numbered_events.h"
#include "protos/trace_format.h"

namespace tracerd {
namespace {

namespace Encoding = fields::EventSchema::Encoding;

constexpr size_t kMaxFields = 1024;

// For a trace that has no formats. A name that is taken adds nothing.
uint16_t AddField(EventLayout* layout, std::string_view name, NumberedType type) {
  std::vector<FieldFormat>& all = layout->format.fields;
  if (all.size() == kMaxFields || layout->FindField(name) != EventLayout::kNoField)
    return EventLayout::kNoField;
  FieldFormat& field = all.emplace_back();
  field.name = name;
  field.is_signed = type == NumberedType::kInt32 || type == NumberedType::kInt64;
  field.size = field.element_size = 8;
  if (type == NumberedType::kSymbol) field.meaning = FieldMeaning::kCodeAddress;
  if (type == NumberedType::kString) field.kind = FieldKind::kString;
  if (type == NumberedType::kBytes || type == NumberedType::kRepeatedUint64)
    field.kind = FieldKind::kArray;
  if (type == NumberedType::kString || type == NumberedType::kBytes) field.element_size = 1;
  return static_cast<uint16_t>(all.size() - 1);
}

uint8_t EncodingOf(NumberedType type) {
  switch (type) {
    case NumberedType::kInt32:
      return EventLayout::kInt32;
    case NumberedType::kString:
      return Encoding::kString;
    case NumberedType::kBytes:
      return Encoding::kBytes;
    case NumberedType::kRepeatedUint64:
      return Encoding::kRepeatedInteger;
    case NumberedType::kSymbol:
      return Encoding::kSymbolIndex;
    default:
      return Encoding::kInteger;
  }
}

// From FieldDescriptorProto.Type.
NumberedType TypeOfDescribed(int64_t type) {
  enum : int64_t { kInt64 = 3, kInt32 = 5, kString = 9, kBytes = 12 };
  if (type == kString) return NumberedType::kString;
  if (type == kBytes) return NumberedType::kBytes;
  return type == kInt64 || type == kInt32 ? NumberedType::kInt64 : NumberedType::kUint64;
}

EventLayout Named(std::string_view group, std::string_view name) {
  EventLayout layout;
  layout.group = group;
  layout.listed_name = layout.format.name = name;
  return layout;
}

std::unordered_map<uint32_t, NumberedEvent> IndexNumberedEvents() {
  std::unordered_map<uint32_t, NumberedEvent> by_number;
  for (NumberedEvent& event : AllNumberedEvents()) by_number[event.number] = std::move(event);
  by_number[fields::FtraceEvent::kKprobeEvent] = {
      "kprobes",
      "kprobe_event",
      fields::FtraceEvent::kKprobeEvent,
      "kprobe_event",
      {{fields::KprobeEvent::kName, NumberedType::kString, "name"},
       {fields::KprobeEvent::kType, NumberedType::kInt32, "type"}}};
  return by_number;
}

// Null if no event has that fixed number.
const NumberedEvent* FindByNumber(uint32_t number) {
  // Parsing the table costs more than reading a small trace, so all traces share one copy.
  static const std::unordered_map<uint32_t, NumberedEvent> by_number = IndexNumberedEvents();
  const auto found = by_number.find(number);
  return found == by_number.end() ? nullptr : &found->second;
}

}  // namespace

EventCatalog::EventCatalog(std::deque<EventLayout>* layouts) : layouts_(*layouts) {}

uint16_t EventCatalog::Add(EventLayout layout) {
  if (layouts_.size() == kUnknown) return kUnknown;
  layouts_.push_back(std::move(layout));
  return static_cast<uint16_t>(layouts_.size() - 1);
}

void EventCatalog::Declare(uint32_t number, uint32_t position, uint16_t layout) {
  std::vector<Version>& versions = versions_[number];
  if (versions.empty() || versions.back().layout != layout) versions.push_back({position, layout});
}

void EventCatalog::AddSchema(MessageView schema, uint32_t position) {
  namespace in = fields::EventSchema;
  const auto number = static_cast<uint32_t>(schema.Integer(in::kNumber));
  if (const auto known = by_description_.find(schema.bytes()); known != by_description_.end())
    return Declare(number, position, known->second);

  EventLayout layout = Named(schema.Text(in::kGroup), schema.Text(in::kName));
  layout.long_size = schema.Integer(in::kLongSize) == 4 ? 4 : 8;
  Result<EventFormat> format = ParseEventFormat(schema.Text(in::kFormat), layout.long_size);
  if (!format.ok() || format->fields.size() > kMaxFields) return;
  layout.format = *std::move(format);
  // A kprobe or a synthetic event that stands in for another has its own name in the kernel.
  layout.format.name = layout.listed_name;
  layout.format.definition = schema.Text(in::kDefinition);
  layout.is_described = true;
  if (const NumberedEvent* listed = FindByNumber(number))
    layout.listed_name = listed->name_in_proto;
  schema.ForEachMessage(in::kField, [&](MessageView field) {
    const uint16_t index = layout.FindField(field.Text(in::Field::kName));
    layout.AddSlot(field.Integer(in::Field::kNumber),
                   {index, static_cast<uint8_t>(field.Integer(in::Field::kEncoding))});
    if (field.Has(in::Field::kAddressNumber))
      layout.AddSlot(field.Integer(in::Field::kAddressNumber),
                     {index, EventLayout::kUnresolvedPointer});
  });
  if (layout.FullName() == "ftrace/bprint")
    layout.message_field = AddField(&layout, "message", NumberedType::kString);
  Declare(number, position, by_description_[schema.bytes()] = Add(std::move(layout)));
}

void EventCatalog::AddDescriptor(MessageView descriptor, uint32_t position) {
  namespace in = fields::FtraceEventBundle::GenericEventDescriptor;
  // Of DescriptorProto and FieldDescriptorProto.
  enum : uint32_t { kName = 1, kField = 2, kNumber = 3, kType = 5 };
  const auto number = static_cast<uint32_t>(descriptor.Integer(in::kFieldId));
  const MessageView message = descriptor.Message(in::kEventDescriptor);
  // A schema says more.
  if (const auto known = versions_.find(number); known != versions_.end()) {
    const uint16_t last = known->second.back().layout;
    if (last != kUnknown && layouts_[last].is_described &&
        layouts_[last].format.name == message.Text(kName))
      return;
  }
  const auto [entry, is_new] = by_description_.try_emplace(descriptor.bytes());
  if (is_new) {
    EventLayout layout = Named(descriptor.Text(in::kGroupName), message.Text(kName));
    message.ForEachMessage(kField, [&](MessageView field) {
      const NumberedType type = TypeOfDescribed(field.Integer(kType));
      layout.AddSlot(field.Integer(kNumber),
                     {AddField(&layout, field.Text(kName), type), EncodingOf(type)});
    });
    entry->second = Add(std::move(layout));
  }
  Declare(number, position, entry->second);
}

uint16_t EventCatalog::FromTable(uint32_t number) {
  const NumberedEvent* listed = FindByNumber(number);
  if (listed == nullptr) return kUnknown;
  EventLayout layout = Named(listed->group, listed->name);
  layout.listed_name = listed->name_in_proto;
  for (const NumberedField& field : listed->fields)
    layout.AddSlot(field.number,
                   {AddField(&layout, field.name, field.type), EncodingOf(field.type)});
  Declare(number, 0, Add(std::move(layout)));
  return versions_[number].back().layout;
}

uint16_t EventCatalog::ByNumber(uint32_t number, uint32_t position) {
  const auto found = versions_.find(number);
  if (found == versions_.end()) return FromTable(number);
  const std::vector<Version>& versions = found->second;
  const auto after = std::ranges::upper_bound(versions, position, {}, &Version::position);
  // Damage may have taken the description that came first.
  return (after == versions.begin() ? after : after - 1)->layout;
}

uint16_t EventCatalog::Reshape(uint16_t base, EventLayout::Form form,
                               const std::vector<std::string_view>& names) {
  EventLayout layout = layouts_[base];
  const std::vector<EventLayout::Slot> numbered = std::exchange(layout.slots, {});
  layout.form = form;
  layout.event_count = 0;
  for (const std::string_view name : names) {
    const auto slot =
        std::ranges::find(numbered, layout.FindField(name), &EventLayout::Slot::field);
    layout.slots.push_back(slot == numbered.end() ? EventLayout::Slot() : *slot);
    // Whatever a damaged schema says, only names may be looked up in the string pool.
    if (form == EventLayout::Form::kCompact)
      layout.slots.back().encoding =
          name.ends_with("comm") ? Encoding::kString : Encoding::kInteger;
  }
  return reshaped_[{base, form}] = Add(std::move(layout));
}

uint16_t EventCatalog::Compact(uint32_t number, uint32_t position) {
  constexpr auto kForm = EventLayout::Form::kCompact;
  const uint16_t base = ByNumber(number, position);
  if (base == kUnknown) return kUnknown;
  if (const auto known = reshaped_.find({base, kForm}); known != reshaped_.end())
    return known->second;
  if (number == kSchedWakingNumber)
    return Reshape(base, kForm, {"comm", "pid", "prio", "target_cpu", "success"});
  return Reshape(
      base, kForm,
      {"prev_comm", "prev_pid", "prev_prio", "prev_state", "next_comm", "next_pid", "next_prio"});
}

uint16_t EventCatalog::ByName(std::string_view payload, uint32_t position) {
  namespace in = fields::GenericFtraceEvent;
  constexpr auto kForm = EventLayout::Form::kByName;
  const MessageView event(payload);
  if (const uint16_t base = ByNumber(event.Integer(kSchemaNumberField), position);
      base != kUnknown) {
    if (const auto known = reshaped_.find({base, kForm}); known != reshaped_.end())
      return known->second;
    std::vector<std::string_view> names;
    for (const FieldFormat& field : layouts_[base].format.fields) names.push_back(field.name);
    return Reshape(base, kForm, names);
  }

  const std::string_view name = event.Text(in::kEventName);
  if (name.empty()) return kUnknown;
  std::string signature(name);
  event.ForEachMessage(in::kField, [&](MessageView field) {
    // A probe may be defined anew, with text where it had a number.
    signature.append(1, '\0').append(1, field.Has(in::Field::kStrValue) ? 's' : 'n');
    signature.append(field.Text(in::Field::kName));
  });
  const auto [entry, is_new] = by_signature_.try_emplace(std::move(signature));
  if (!is_new) return entry->second;
  EventLayout layout = Named("", name);
  layout.form = kForm;
  event.ForEachMessage(in::kField, [&](MessageView field) {
    NumberedType type =
        field.Has(in::Field::kIntValue) ? NumberedType::kInt64 : NumberedType::kUint64;
    if (field.Has(in::Field::kStrValue)) type = NumberedType::kString;
    const uint16_t index = AddField(&layout, field.Text(in::Field::kName), type);
    layout.AddSlot(index, {index, EncodingOf(type)});
  });
  return entry->second = Add(std::move(layout));
}

}  // namespace tracerd
