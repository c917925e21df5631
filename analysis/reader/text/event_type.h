// One name of event in a text trace, and the format that is made up for it.
//
// Text comes without formats, so the format grows from the lines: it has each field that any of
// them showed. A field that Perfetto's schema knows gets its number there, which lets Perfetto and
// our importers find it. Text can't always be turned back into the kernel's number:
// gfp_flags=GFP_KERNEL stays a string, under a number that only our schema has.
//
// One more field, `text`, holds all that the line said. The format prints just that, so `tracerq
// text` gives the line back even where its fields were not understood.

#ifndef TRACERD_ANALYSIS_READER_TEXT_EVENT_TYPE_H_
#define TRACERD_ANALYSIS_READER_TEXT_EVENT_TYPE_H_

#include <array>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "analysis/reader/text/event_line.h"
#include "analysis/reader/text/field_pattern.h"
#include "analysis/reader/text/text_field.h"
#include "formats/encode/address_names.h"
#include "protos/numbered_events.h"
#include "protos/wire_writer.h"

namespace tracerd {

// Text has the names of functions and not their addresses, so each gets a number from 1 up.
class TextSymbols {
 public:
  // The name must last as long as this does.
  uint64_t NumberOf(std::string_view name);
  // The fields of a packet in which each number is both an index and an address.
  WireWriter Describe() const;

 private:
  std::unordered_map<std::string_view, uint64_t> numbers_;
};

class TextEventType {
 public:
  // `listed` has the event's group and name. Its number is zero if Perfetto's schema lacks it, and
  // then `ordinal`, which no other type has, gives it one.
  TextEventType(NumberedEvent listed, uint32_t ordinal);

  // `text` follows the event's name. Adds to `fields`.
  void ReadFields(std::string_view text, std::vector<TextField>* fields) const;
  // Writes a field of FtraceEventBundle.
  void Encode(const EventLine& line, std::string_view text, const std::vector<TextField>& fields,
              TextSymbols* symbols, WireWriter* out);
  // The fields of a packet with its schema, once all events are encoded.
  WireWriter Describe() const;

 private:
  struct Column {
    std::string name;
    // For each kind of value, its number in the payload. Zero if there has been none.
    std::array<uint32_t, TextField::kKindCount> numbers{};
  };

  bool is_numbered() const { return listed_.number != 0; }
  // Null once there are too many.
  Column* ColumnOf(std::string_view name, size_t likely_index);
  uint32_t NumberOf(Column* column, TextField::Kind kind);
  void EncodeNumbered(Column* column, const TextField& field, TextSymbols* symbols,
                      WireWriter* out);
  void EncodeNamed(Column* column, const TextField& field, WireWriter* out);
  std::string FormatFile() const;

  const NumberedEvent listed_;
  const uint32_t number_;
  const std::vector<FieldPattern> patterns_;
  // Some events are printed from their fields.
  const bool keeps_text_;
  std::vector<Column> columns_;
  Column text_column_{"text"};
  uint32_t next_spare_number_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_READER_TEXT_EVENT_TYPE_H_
