// The kernel's format files as data. Pure: text in, structures out.

#ifndef TRACERD_FORMATS_EVENT_FORMAT_H_
#define TRACERD_FORMATS_EVENT_FORMAT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace tracerd {

enum class FieldKind { kInteger, kString, kArray };

enum class FieldStorage {
  kInline,
  // From `offset` to the end of the record.
  kTail,
  // A 32-bit locator: the length above, and below it the offset in the record.
  kDataLoc,
  // The same, with the offset counted from the locator's end.
  kRelLoc,
};

// What an integer stands for, or each element of an array.
enum class FieldMeaning { kNumber, kDevice, kStringPointer, kCodeAddress };

struct FieldFormat {
  std::string name;
  // As declared, without the name, brackets and locator: "unsigned long", "const char *".
  std::string type;
  uint32_t offset = 0;
  uint32_t size = 0;
  bool is_signed = false;
  FieldKind kind = FieldKind::kInteger;
  FieldStorage storage = FieldStorage::kInline;
  FieldMeaning meaning = FieldMeaning::kNumber;
  // 1, 2, 4 or 8. An integer is its own element; opaque structures have bytes.
  uint32_t element_size = 1;
  // A string that a probe fetches. Its locator has no length if the memory could not be read.
  bool may_fault = false;
};

struct EventFormat {
  std::string name;
  uint32_t id = 0;
  std::vector<FieldFormat> common_fields;
  // Names are unique: a repeated one gets trailing underscores. A probe's array of strings is a
  // field for each: NAME in its place, and NAME_1, NAME_2 and so on at the end.
  std::vector<FieldFormat> fields;
  // What follows "print fmt: ".
  std::string print_format;
  // Field lines that gave no offset or size.
  std::vector<std::string> unreadable_fields;
  // For a probe, its line of dynamic_events. It is no part of the format file, and may be unknown.
  std::string definition;

  // Among the event's own fields and the common ones. Null if there is none.
  const FieldFormat* FindField(std::string_view field_name) const;
};

// `long_size` is sizeof(long) in the kernel. Fails only without a name or an ID.
Result<EventFormat> ParseEventFormat(std::string_view text, uint32_t long_size);

// The bytes of a field in one record: as much as the record has of them, and for
// a string no further than its NUL.
std::string_view FieldBytes(const FieldFormat& field, std::string_view record);

// Whether a probe failed to fetch that string, which is not the same as an empty one.
bool HasFaulted(const FieldFormat& field, std::string_view record);

// An integer field, sign-extended if it is signed. Empty if the record is too short.
std::optional<uint64_t> FieldInteger(const FieldFormat& field, std::string_view record);

// One record's fields by name, for code that is not hot. One that it lacks is zero, or empty.
class RecordFields {
 public:
  RecordFields(const EventFormat& format, std::string_view record)
      : format_(format), record_(record) {}

  uint64_t Integer(std::string_view name) const {
    const FieldFormat* field = format_.FindField(name);
    return field == nullptr ? 0 : FieldInteger(*field, record_).value_or(0);
  }
  std::string_view Text(std::string_view name) const {
    const FieldFormat* field = format_.FindField(name);
    return field == nullptr ? "" : FieldBytes(*field, record_);
  }

 private:
  const EventFormat& format_;
  const std::string_view record_;
};

// From 1 to 8 little-endian bytes.
uint64_t LoadInteger(std::string_view bytes, bool is_signed);

// A sub-buffer of the ring, as events/header_page describes it.
struct PageLayout {
  uint32_t commit_offset = 8;
  // The width of the commit word, which is a kernel long.
  uint32_t long_size = 8;
  uint32_t data_offset = 16;
  uint32_t page_size = 4096;
};

Result<PageLayout> ParsePageLayout(std::string_view header_page);

}  // namespace tracerd

#endif  // TRACERD_FORMATS_EVENT_FORMAT_H_
