// A format, then a NUL and a record to print with it.

#include "analysis/print/event_printer.h"

namespace tracerd {
namespace {

void Fuzz(std::string_view input) {
  const std::string_view text = input.substr(0, input.find('\0'));
  const std::string_view record = input.substr(text.size());
  const uint32_t long_size = input.size() % 2 == 0 ? 8 : 4;
  const Result<EventFormat> format = ParseEventFormat(text, long_size);
  if (!format.ok()) return;
  std::vector<FieldValue> values;
  for (const FieldFormat& field : format->fields) {
    values.push_back(field.kind == FieldKind::kInteger
                         ? FieldValue::Integer(FieldInteger(field, record).value_or(0))
                         : FieldValue::Bytes(FieldBytes(field, record)));
  }
  std::string line;
  EventPrinter("kmem", *format, {.long_size = long_size}).AppendLine({}, {values}, &line);
}

}  // namespace
}  // namespace tracerd

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  tracerd::Fuzz({data, size});
  return 0;
}
