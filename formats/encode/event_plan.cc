#include "formats/encode/event_plan.h"

#include <algorithm>

#include "protos/field_numbers.h"
#include "protos/numbered_events.h"
#include "protos/trace_format.h"

namespace tracerd {
namespace {

namespace Encoding = fields::EventSchema::Encoding;

uint32_t NaturalEncoding(const FieldFormat& field) {
  if (field.kind == FieldKind::kString) return Encoding::kString;
  if (field.kind == FieldKind::kArray) return Encoding::kBytes;
  if (field.meaning == FieldMeaning::kDevice) return Encoding::kDevice;
  return field.meaning == FieldMeaning::kStringPointer ? Encoding::kStringPointer
                                                       : Encoding::kInteger;
}

// Empty if the kernel's field cannot go where the table has that type.
std::optional<uint32_t> EncodingAs(NumberedType type, const FieldFormat& field) {
  const bool is_integer = field.kind == FieldKind::kInteger;
  switch (type) {
    case NumberedType::kString:
      if (is_integer && field.type.ends_with("char *")) return Encoding::kStringPointer;
      if (field.kind == FieldKind::kString) return Encoding::kString;
      break;
    case NumberedType::kBytes:
      if (!is_integer) return NaturalEncoding(field);
      break;
    case NumberedType::kRepeatedUint64:
      if (field.kind == FieldKind::kArray) return Encoding::kRepeatedInteger;
      break;
    case NumberedType::kSymbol:
      if (is_integer) return Encoding::kSymbolIndex;
      break;
    default:
      if (is_integer)
        return field.meaning == FieldMeaning::kDevice ? Encoding::kDevice : Encoding::kInteger;
  }
  return std::nullopt;
}

void NumberFields(const std::optional<NumberedEvent>& numbered, EventPlan* plan) {
  uint32_t next_described = 1;
  uint32_t next_extra = kCommonBitsField + 1;
  for (const FieldFormat& format : plan->format.fields) {
    FieldPlan field{format, 0, NaturalEncoding(format)};
    if (numbered) {
      const auto listed = std::ranges::find(numbered->fields, format.name, &NumberedField::name);
      if (const auto encoding =
              listed == numbered->fields.end() ? std::nullopt : EncodingAs(listed->type, format)) {
        field.number = listed->number;
        field.encoding = *encoding;
      } else if (format.meaning == FieldMeaning::kCodeAddress &&
                 format.kind == FieldKind::kInteger) {
        // Perfetto's traces keep the kernel's layout out of these events, and so do ours.
        field.encoding = Encoding::kSymbolIndex;
      }
    } else if (next_described < kDescribedCommonBitsField) {
      field.number = next_described++;
    }
    if (field.number == 0) field.number = next_extra++;
    if (field.encoding == Encoding::kStringPointer) field.address_number = next_extra++;
    if (plan->name == EventName{"ftrace", "bprint"} && format.name == "fmt") {
      if (const FieldFormat* packed = plan->format.FindField("buf")) field.arguments = *packed;
    }
    plan->fields.push_back(std::move(field));
  }
}

bool HasUsualCommonFields(const EventFormat& format) {
  const auto is_at = [&](std::string_view name, uint32_t offset, uint32_t size) {
    const FieldFormat* field = format.FindField(name);
    return field != nullptr && field->kind == FieldKind::kInteger && field->offset == offset &&
           field->size == size;
  };
  return is_at("common_flags", 2, 1) && is_at("common_preempt_count", 3, 1) &&
         is_at("common_pid", 4, 4);
}

void CompileSteps(EventPlan* plan) {
  constexpr uint32_t kMaxFieldOverhead = 48;
  plan->fixed_record_size = 8;
  plan->max_fixed_output = kEnvelopeSize + plan->constant_fields.size();
  for (uint32_t i = 0; i < plan->fields.size(); ++i) {
    const FieldPlan& field = plan->fields[i];
    const FieldFormat& format = field.format;
    plan->max_fixed_output += kMaxFieldOverhead + (plan->spells_out_names ? format.name.size() : 0);
    if (field.encoding == Encoding::kInteger && format.meaning != FieldMeaning::kCodeAddress) {
      const uint32_t shift = 64 - 8 * format.size;
      plan->integer_steps.push_back({static_cast<int32_t>(format.offset + format.size) - 8, shift,
                                     format.is_signed ? UINT64_MAX : UINT64_MAX >> shift,
                                     EncodedTag(field.number, WireType::kVarint)});
      plan->fixed_record_size = std::max(plan->fixed_record_size, format.offset + format.size);
      continue;
    }
    plan->other_fields.push_back(i);
    const uint32_t growth = field.encoding == Encoding::kRepeatedInteger ? 12 : 1;
    if (field.encoding == Encoding::kStringPointer)
      plan->max_fixed_output += kMaxConstantStringSize;
    if (format.storage == FieldStorage::kInline) {
      plan->max_fixed_output += format.size * growth;
    } else {
      plan->output_per_byte += growth;
    }
  }
  plan->has_only_integers = plan->other_fields.empty() && plan->constant_fields.empty();
  if (!HasUsualCommonFields(plan->format) || plan->spells_out_names)
    plan->fixed_record_size = UINT32_MAX;
}

// A GenericEventDescriptor, which holds a DescriptorProto.
std::string Describe(const EventPlan& plan) {
  enum : uint32_t { kName = 1, kField = 2, kNumber = 3, kType = 5 };
  enum : uint32_t { kInt64 = 3, kUint64 = 4, kString = 9, kBytes = 12 };
  namespace descriptor = fields::FtraceEventBundle::GenericEventDescriptor;
  WireWriter out;
  const auto describe_field = [&](const FieldPlan& field) {
    uint32_t type = field.format.is_signed ? kInt64 : kUint64;
    if (field.encoding == Encoding::kString || field.encoding == Encoding::kStringPointer)
      type = kString;
    if (field.encoding == Encoding::kBytes) type = kBytes;
    out.Bytes(kName, field.format.name);
    out.Integer(kNumber, field.number);
    out.Integer(kType, type);
  };
  out.Message(fields::FtraceEventBundle::kGenericEventDescriptors, [&] {
    out.Integer(descriptor::kFieldId, plan.number);
    out.Message(descriptor::kEventDescriptor, [&] {
      out.Bytes(kName, plan.name.name);
      for (const FieldPlan& field : plan.fields) {
        if (field.number < kCommonBitsField) out.Message(kField, [&] { describe_field(field); });
      }
      out.Message(kField, [&] {
        describe_field({{.name = "common_bits"}, kDescribedCommonBitsField, Encoding::kInteger});
      });
    });
    out.Bytes(descriptor::kGroupName, plan.name.group);
  });
  return out.bytes();
}

}  // namespace

EncodedTag::EncodedTag(uint32_t field, WireType type) {
  char* start = reinterpret_cast<char*>(&bytes);
  size = PutVarint(start, MakeTag(field, type)) - start;
}

bool IsGenericEvent(const EventPlan& plan) { return plan.number >= kFirstGenericEventNumber; }

EventPlan PlanEvent(const EventName& name, EventFormat format, bool dense_generic_encoding) {
  EventPlan plan;
  plan.name = name;
  plan.format = std::move(format);
  WireWriter constant;
  if (name.group == kKprobeGroup || name.group == kKretprobeGroup) {
    namespace type = fields::KprobeEvent::KprobeType;
    plan.number = fields::FtraceEvent::kKprobeEvent;
    constant.Bytes(fields::KprobeEvent::kName, name.name);
    constant.Integer(fields::KprobeEvent::kType,
                     name.group == kKprobeGroup ? type::kKprobeTypeBegin : type::kKprobeTypeEnd);
  } else {
    const std::optional<NumberedEvent> numbered = FindNumberedEvent(name.group, name.name);
    plan.number = numbered ? numbered->number : kFirstGenericEventNumber + plan.format.id;
    NumberFields(numbered, &plan);
  }
  plan.spells_out_names = IsGenericEvent(plan) && !dense_generic_encoding;
  if (plan.spells_out_names) {
    constant.Bytes(fields::GenericFtraceEvent::kEventName, name.name);
    constant.Integer(kSchemaNumberField, plan.number);
  } else if (IsGenericEvent(plan)) {
    plan.descriptor = Describe(plan);
  }
  plan.constant_fields = constant.bytes();
  plan.common_bits_tag = {plan.descriptor.empty() ? kCommonBitsField : kDescribedCommonBitsField,
                          WireType::kVarint};
  plan.payload_tag = {plan.spells_out_names ? fields::FtraceEvent::kGeneric : plan.number,
                      WireType::kBytes};
  // Perfetto tells by them whether an interrupt did the waking.
  plan.writes_common_flags = name == EventName{"sched", "sched_waking"};
  CompileSteps(&plan);
  return plan;
}

void MarkInstantKprobe(EventPlan* plan) {
  plan->constant_fields.back() = fields::KprobeEvent::KprobeType::kKprobeTypeInstant;
}

WireWriter DescribeSchema(const EventPlan& plan, std::string_view format_text, uint32_t long_size) {
  namespace schema = fields::EventSchema;
  WireWriter out;
  if (plan.number == fields::FtraceEvent::kKprobeEvent) return out;
  const auto describe_field = [&](const FieldPlan& field) {
    out.Bytes(schema::Field::kName, field.format.name);
    out.Integer(schema::Field::kNumber, field.number);
    out.Integer(schema::Field::kEncoding, field.encoding);
    if (field.address_number != 0) out.Integer(schema::Field::kAddressNumber, field.address_number);
  };
  out.Message(fields::TracePacket::kTracerd, [&] {
    out.Message(fields::TracerdPacket::kEventSchema, [&] {
      out.Integer(schema::kNumber, plan.number);
      out.Bytes(schema::kGroup, plan.name.group);
      out.Bytes(schema::kName, plan.name.name);
      out.Bytes(schema::kFormat, format_text);
      for (const FieldPlan& field : plan.fields)
        out.Message(schema::kField, [&] { describe_field(field); });
      out.Integer(schema::kLongSize, long_size);
      if (!plan.format.definition.empty()) out.Bytes(schema::kDefinition, plan.format.definition);
    });
  });
  return out;
}

}  // namespace tracerd
