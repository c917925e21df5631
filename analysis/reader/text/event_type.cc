#include "analysis/reader/text/event_type.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/reader/limits.h"
#include "analysis/reader/text/field_pairs.h"
#include "protos/field_numbers.h"
#include "protos/trace_format.h"

namespace tracerd {
namespace {

namespace Encoding = fields::EventSchema::Encoding;
namespace event_field = fields::FtraceEvent;

bool Fits(TextField::Kind kind, NumberedType type) {
  if (type == NumberedType::kString) return kind == TextField::kString;
  if (type == NumberedType::kSymbol) return kind == TextField::kSymbol;
  if (type == NumberedType::kRepeatedUint64) return kind == TextField::kArray;
  return type != NumberedType::kBytes &&
         (kind == TextField::kInteger || kind == TextField::kDevice);
}

// These two are in the order of TextField::Kind.
constexpr uint32_t kEncodings[] = {Encoding::kInteger, Encoding::kString, Encoding::kSymbolIndex,
                                   Encoding::kDevice, Encoding::kRepeatedInteger};
struct Declaration {
  std::string_view type;
  uint32_t size;
};
constexpr Declaration kDeclarations[] = {
    {"s64", 8}, {"__data_loc char[]", 4}, {"void *", 8}, {"dev_t", 4}, {"__data_loc u64[]", 4}};

// SQL lets a pointer be a number or text, so that also suits a field that was both.
Declaration DeclarationOf(const std::array<uint32_t, TextField::kKindCount>& numbers) {
  const auto is_used = [](uint32_t number) { return number != 0; };
  if (std::ranges::count_if(numbers, is_used) != 1) return kDeclarations[TextField::kSymbol];
  return kDeclarations[std::ranges::find_if(numbers, is_used) - numbers.begin()];
}

}  // namespace

uint64_t TextSymbols::NumberOf(std::string_view name) {
  return numbers_.try_emplace(name, numbers_.size() + 1).first->second;
}

WireWriter TextSymbols::Describe() const {
  SymbolPacket packet;
  for (const auto& [name, number] : numbers_) {
    packet.Add(number, 0, CodeTable::Symbol{name});
    packet.Add(0, number, CodeTable::Symbol{name});
  }
  return packet.Take();
}

TextEventType::TextEventType(NumberedEvent listed, uint32_t ordinal)
    : listed_(std::move(listed)),
      number_(is_numbered() ? listed_.number : kFirstGenericEventNumber + ordinal),
      patterns_(FieldPattern::AllFor(listed_.name)),
      keeps_text_(number_ != kSchedSwitchNumber && listed_.group != "ftrace" &&
                  listed_.group != "syscalls" && listed_.group != "synthetic"),
      next_spare_number_(kSchemaNumberField + 1) {}

void TextEventType::ReadFields(std::string_view text, std::vector<TextField>* fields) const {
  for (const FieldPattern& pattern : patterns_) {
    if (const std::optional<std::string_view> rest = pattern.Match(text, fields))
      return ReadPairs(*rest, listed_, fields);
  }
  ReadPairs(text, listed_, fields);
  if (fields->empty()) ReadSpacedPairs(text, listed_, fields);
}

TextEventType::Column* TextEventType::ColumnOf(std::string_view name, size_t likely_index) {
  if (name == text_column_.name) name = "text_";
  if (likely_index < columns_.size() && columns_[likely_index].name == name)
    return &columns_[likely_index];
  const auto found = std::ranges::find(columns_, name, &Column::name);
  if (found != columns_.end()) return &*found;
  if (columns_.size() == kMaxTextFields) return nullptr;
  return &columns_.emplace_back(Column{std::string(name)});
}

uint32_t TextEventType::NumberOf(Column* column, TextField::Kind kind) {
  uint32_t& number = column->numbers[kind];
  if (number != 0) return number;
  const NumberedField* const known = FindListedField(listed_, column->name);
  const bool takes_listed_number = known != nullptr && column != &text_column_ &&
                                   Fits(kind, known->type) &&
                                   std::ranges::count(column->numbers, known->number) == 0;
  number = takes_listed_number ? known->number : next_spare_number_++;
  return number;
}

void TextEventType::EncodeNumbered(Column* column, const TextField& field, TextSymbols* symbols,
                                   WireWriter* out) {
  const uint32_t number = NumberOf(column, field.kind);
  if (field.kind == TextField::kString) return out->Bytes(number, field.text);
  if (field.kind == TextField::kSymbol) return out->Integer(number, symbols->NumberOf(field.text));
  if (field.kind != TextField::kArray) return out->Integer(number, field.number);
  for (const uint64_t element : field.elements) out->Integer(number, element);
}

void TextEventType::EncodeNamed(Column* column, const TextField& field, WireWriter* out) {
  namespace named = fields::GenericFtraceEvent::Field;
  // Perfetto looks up no symbol in such an event.
  const TextField::Kind kind = field.kind == TextField::kSymbol ? TextField::kString : field.kind;
  NumberOf(column, kind);
  out->Message(fields::GenericFtraceEvent::kField, [&] {
    out->Bytes(named::kName, column->name);
    if (kind == TextField::kString) return out->Bytes(named::kStrValue, field.text);
    if (kind != TextField::kArray) return out->Integer(named::kIntValue, field.number);
    out->Bytes(named::kStrValue, {reinterpret_cast<const char*>(field.elements.data()),
                                  field.elements.size() * sizeof(uint64_t)});
  });
}

void TextEventType::Encode(const EventLine& line, std::string_view text,
                           const std::vector<TextField>& fields, TextSymbols* symbols,
                           WireWriter* out) {
  const auto encode = [&](Column* column, const TextField& field) {
    if (column == nullptr) return;
    return is_numbered() ? EncodeNumbered(column, field, symbols, out)
                         : EncodeNamed(column, field, out);
  };
  out->Message(fields::FtraceEventBundle::kEvent, [&] {
    out->Integer(event_field::kTimestamp, line.ts);
    out->Integer(event_field::kPid, line.tid);
    if (number_ == kSchedWakingNumber) out->Integer(event_field::kCommonFlags, line.flags);
    out->Message(is_numbered() ? number_ : event_field::kGeneric, [&] {
      if (!is_numbered()) {
        out->Bytes(fields::GenericFtraceEvent::kEventName, listed_.name);
        out->Integer(kSchemaNumberField, number_);
      }
      for (size_t i = 0; i < fields.size(); ++i) encode(ColumnOf(fields[i].name, i), fields[i]);
      if (keeps_text_) encode(&text_column_, {.kind = TextField::kString, .text = text});
      out->Integer(kCommonBitsField, line.flags | line.preempt_count << 8);
    });
  });
}

std::string TextEventType::FormatFile() const {
  std::string text = fmt::format("name: {}\nID: 0\nformat:\n", listed_.name);
  const auto declare = [&](const Column& column) {
    const Declaration declared = DeclarationOf(column.numbers);
    text += fmt::format("\tfield:{} {};\toffset:0;\tsize:{};\n", declared.type, column.name,
                        declared.size);
  };
  std::ranges::for_each(columns_, declare);
  if (keeps_text_) {
    declare(text_column_);
    return text + R"(print fmt: "%s", __get_str(text))";
  }
  if (number_ == kSchedSwitchNumber) return text + "print fmt: " + SwitchPrintFormat();
  // This is what marks the callers as code.
  if (listed_.name == "kernel_stack") return text + R"(print fmt: "%ps", REC->caller[0])";
  return text;
}

WireWriter TextEventType::Describe() const {
  namespace schema = fields::EventSchema;
  WireWriter out;
  const auto describe = [&](const Column& column) {
    for (size_t kind = 0; kind < column.numbers.size(); ++kind) {
      if (column.numbers[kind] == 0) continue;
      const bool is_packed = kind == TextField::kArray && !is_numbered();
      out.Message(schema::kField, [&] {
        out.Bytes(schema::Field::kName, column.name);
        out.Integer(schema::Field::kNumber, column.numbers[kind]);
        out.Integer(schema::Field::kEncoding,
                    is_packed ? uint32_t{Encoding::kBytes} : kEncodings[kind]);
      });
    }
  };
  out.Message(fields::TracePacket::kTracerd, [&] {
    out.Message(fields::TracerdPacket::kEventSchema, [&] {
      out.Integer(schema::kNumber, number_);
      out.Bytes(schema::kGroup, listed_.group);
      out.Bytes(schema::kName, listed_.name);
      out.Bytes(schema::kFormat, FormatFile());
      std::ranges::for_each(columns_, describe);
      describe(text_column_);
    });
  });
  return out;
}

}  // namespace tracerd
