#include "analysis/sql/event_fields.h"

#include <fmt/format.h>
#include <sys/sysmacros.h>

#include "analysis/model/event_text.h"

namespace tracerd {

Cell::Type SqlTypeOf(const FieldFormat& field) {
  if (field.kind != FieldKind::kInteger) return Cell::Type::kText;
  const bool may_be_text = field.meaning == FieldMeaning::kCodeAddress || field.type.ends_with('*');
  return may_be_text ? Cell::Type::kNull : Cell::Type::kInteger;
}

Cell CellOf(const ArgValue& value, const StringPool& strings) {
  return value.type == ArgValue::Type::kString ? Cell::Text(strings[value.text()])
                                               : Cell::Integer(value.number);
}

void EventFields::AddMessage() {
  message_ = MessageOf(*trace_, event_, decoded_);
  // An unknown format makes none.
  if (!message_.empty()) decoded_.fields[layout_->message_field] = FieldValue::Bytes(message_);
}

Cell EventFields::Value(uint16_t field) {
  if (field == EventLayout::kNoField) return {};
  const FieldValue& value = decoded_.fields[field];
  const FieldFormat& format = layout_->format.fields[field];
  if (value.kind == FieldValue::Kind::kMissing) return {};
  if (value.kind == FieldValue::Kind::kBytes)
    return format.kind == FieldKind::kArray ? Array(format, value.bytes) : Cell::Text(value.bytes);
  if (value.kind == FieldValue::Kind::kSymbolIndex || format.meaning == FieldMeaning::kCodeAddress)
    return Symbol(value);
  if (format.meaning == FieldMeaning::kDevice)
    return Cell::Integer(makedev(value.integer >> 20, value.integer & 0xfffff));
  return Cell::Integer(static_cast<int64_t>(value.integer));
}

Cell EventFields::Symbol(const FieldValue& value) const {
  std::optional<CodeSymbol> symbol;
  if (const SymbolLookup* symbols = trace_->SymbolsOf(event_))
    symbol = value.kind == FieldValue::Kind::kSymbolIndex ? symbols->FindByIndex(value.integer)
                                                          : symbols->FindByAddress(value.integer);
  if (symbol && !symbol->name.empty()) return Cell::Text(symbol->name);
  return Cell::Integer(static_cast<int64_t>(symbol ? symbol->address : value.integer));
}

Cell EventFields::Array(const FieldFormat& format, std::string_view bytes) {
  array_.assign(1, '[');
  for (; bytes.size() >= format.element_size; bytes.remove_prefix(format.element_size)) {
    if (array_.size() > 1) array_ += ',';
    const uint64_t element = LoadInteger(bytes.substr(0, format.element_size), format.is_signed);
    array_ +=
        format.is_signed ? fmt::to_string(static_cast<int64_t>(element)) : fmt::to_string(element);
  }
  return Cell::Text(array_ += ']');
}

}  // namespace tracerd
