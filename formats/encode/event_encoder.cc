#include "formats/encode/event_encoder.h"

#include <sys/sysmacros.h>

#include "formats/packed_arguments.h"

namespace tracerd {
namespace {

namespace Encoding = fields::EventSchema::Encoding;

char* PutBytes(char* out, uint32_t number, std::string_view bytes) {
  out = PutVarint(PutVarint(out, MakeTag(number, WireType::kBytes)), bytes.size());
  return out + bytes.copy(out, bytes.size());
}

void DescribeAddresses(std::string_view array, uint32_t address_size, AddressNames* symbols) {
  for (; array.size() >= address_size; array.remove_prefix(address_size))
    symbols->Describe(LoadInteger(array.substr(0, address_size), false));
}

// The addresses that a trace_printk call prints as symbols.
void DescribeArguments(std::string_view format, std::string_view packed, uint32_t long_size,
                       AddressNames* symbols) {
  // Kernels pack short numbers in two ways, and what is no address gets no name.
  for (const bool widens : {false, true}) {
    if (widens && format.find('h') == std::string_view::npos) return;
    for (const PackedArgument& argument : UnpackArguments(
             format, packed, {.long_size = long_size, .widens_short_numbers = widens})) {
      if (argument.is_symbol()) symbols->Describe(argument.number);
    }
  }
}

// `number` takes an integer and `bytes_number` anything else. They differ only where names are
// spelled out.
char* EncodeField(const FieldPlan& field, uint32_t number, uint32_t bytes_number,
                  std::string_view record, AddressNames* symbols, char* out) {
  const FieldFormat& format = field.format;
  if (field.encoding == Encoding::kRepeatedInteger) {
    std::string_view elements = FieldBytes(format, record);
    for (; elements.size() >= format.element_size; elements.remove_prefix(format.element_size)) {
      out = PutInteger(out, number, LoadInteger(elements.substr(0, format.element_size), false));
    }
    return out;
  }
  if (format.kind != FieldKind::kInteger) {
    if (format.may_fault && HasFaulted(format, record)) return out;
    const std::string_view bytes = FieldBytes(format, record);
    if (format.meaning == FieldMeaning::kCodeAddress)
      DescribeAddresses(bytes, format.element_size, symbols);
    return PutBytes(out, bytes_number, bytes);
  }

  const std::optional<uint64_t> value = FieldInteger(format, record);
  if (!value) return out;
  // Some kernels call a pointer signed.
  const uint64_t bits = *value & (UINT64_MAX >> (64 - 8 * format.size));
  switch (field.encoding) {
    case Encoding::kDevice:
      return PutInteger(out, number, makedev(bits >> 20, bits & 0xfffff));
    case Encoding::kSymbolIndex:
      return PutInteger(out, number, symbols->IndexOf(bits));
    case Encoding::kStringPointer:
      if (const std::string* text = symbols->FindString(bits)) {
        if (field.arguments)
          DescribeArguments(*text, FieldBytes(*field.arguments, record), format.size, symbols);
        return PutBytes(out, bytes_number,
                        std::string_view(*text).substr(0, kMaxConstantStringSize));
      }
      return PutInteger(PutBytes(out, bytes_number, ""), field.address_number, bits);
    default:
      if (format.meaning == FieldMeaning::kCodeAddress) symbols->Describe(bits);
      return PutInteger(out, number, *value);
  }
}

char* EncodeNamedField(const FieldPlan& field, std::string_view record, AddressNames* symbols,
                       char* out) {
  namespace named = fields::GenericFtraceEvent::Field;
  *out = MakeTag(fields::GenericFtraceEvent::kField, WireType::kBytes);
  char* const length = out + 1;
  out = PutBytes(length + 1, named::kName, field.format.name);
  out = EncodeField(field, field.format.is_signed ? named::kIntValue : named::kUintValue,
                    named::kStrValue, record, symbols, out);
  return encoder_internal::CloseMessage(length, out);
}

}  // namespace

namespace encoder_internal {

char* WidenLength(char* length, char* end) {
  const size_t size = end - length - 1;
  std::memmove(length + VarintSize(size), length + 1, size);
  return PutVarint(length, size) + size;
}

char* EncodeOtherFields(const EventPlan& plan, std::string_view record, AddressNames* symbols,
                        char* out) {
  out += plan.constant_fields.copy(out, plan.constant_fields.size());
  for (const uint32_t index : plan.other_fields) {
    const FieldPlan& field = plan.fields[index];
    out = EncodeField(field, field.number, field.number, record, symbols, out);
  }
  return out;
}

}  // namespace encoder_internal

char* EncodeEventCarefully(const EventPlan& plan, uint64_t timestamp, std::string_view record,
                           AddressNames* symbols, char* start) {
  const auto common = [&](std::string_view name) {
    const FieldFormat* field = plan.format.FindField(name);
    return field == nullptr ? 0 : FieldInteger(*field, record).value_or(0);
  };
  const encoder_internal::CommonFields fields{
      static_cast<uint32_t>(common("common_pid")),
      static_cast<uint16_t>((common("common_flags") & 0xff) | common("common_preempt_count") << 8)};
  return encoder_internal::EncodeEnvelope(plan, timestamp, fields, start, [&](char* out) {
    out += plan.constant_fields.copy(out, plan.constant_fields.size());
    for (const FieldPlan& field : plan.fields) {
      out = plan.spells_out_names
                ? EncodeNamedField(field, record, symbols, out)
                : EncodeField(field, field.number, field.number, record, symbols, out);
    }
    return out;
  });
}

}  // namespace tracerd
