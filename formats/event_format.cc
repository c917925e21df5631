#include "formats/event_format.h"

#include <algorithm>
#include <cctype>
#include <cstring>
#include <utility>

#include "base/strings.h"
#include "formats/print_call.h"

namespace tracerd {
namespace {

constexpr size_t kNotFound = std::string_view::npos;
// 128 pages of 64 KiB: the largest sub-buffer that any kernel offers.
constexpr uint32_t kMaxPageSize = 8 << 20;

bool IsIntegerSize(uint32_t size) { return size == 1 || size == 2 || size == 4 || size == 8; }

bool HasWord(std::string_view type, std::string_view word) {
  const std::vector<std::string_view> words = Split(type);
  return std::find(words.begin(), words.end(), word) != words.end();
}

// Zero for a type that the name does not tell the size of.
uint32_t SizeOfType(std::string_view type, uint32_t long_size) {
  if (type.find('*') != kNotFound || type == "size_t" || type == "cpumask_t") return long_size;
  if (type.find("long long") != kNotFound) return 8;
  if (HasWord(type, "long")) return long_size;
  if (HasWord(type, "short")) return 2;
  if (HasWord(type, "char") || type == "bool") return 1;
  if (HasWord(type, "int") || type == "unsigned" || type == "pid_t") return 4;
  if (HasWord(type, "struct") || HasWord(type, "union")) return 0;
  if (type.ends_with("_t")) type.remove_suffix(2);
  for (const uint32_t size : {8, 4, 2, 1}) {
    if (type.ends_with(std::to_string(size * 8))) return size;
  }
  return 0;
}

// For kernels that print no "signed:".
bool LooksSigned(std::string_view type) {
  if (HasWord(type, "unsigned") || type.find('*') != kNotFound) return false;
  const auto is_in_type = [&](std::string_view word) { return HasWord(type, word); };
  constexpr std::string_view kSigned[] = {"int", "long", "short", "pid_t",  "s8",
                                          "s16", "s32",  "s64",   "loff_t", "ssize_t"};
  return std::any_of(std::begin(kSigned), std::end(kSigned), is_in_type);
}

// The number in "KEY:NUMBER;".
std::optional<uint32_t> FindAttribute(std::string_view line, std::string_view key) {
  const size_t start = line.find(key);
  if (start == kNotFound) return std::nullopt;
  line.remove_prefix(start + key.size());
  return ParseNumber<uint32_t>(Trim(line.substr(0, line.find(';'))));
}

// Removes the brackets, wherever they stand, and returns what they held.
std::optional<std::string> TakeBrackets(std::string* declaration) {
  const size_t open = declaration->find('[');
  const size_t close = declaration->rfind(']');
  if (open == kNotFound || close == kNotFound || close < open) return std::nullopt;
  std::string content = declaration->substr(open + 1, close - open - 1);
  declaration->replace(open, close - open + 1, " ");
  return content;
}

void ReadTypeAndName(std::string_view declaration, FieldFormat* field) {
  declaration = Trim(declaration);
  if (declaration.starts_with("__data_loc")) field->storage = FieldStorage::kDataLoc;
  if (declaration.starts_with("__rel_loc")) field->storage = FieldStorage::kRelLoc;
  if (field->storage != FieldStorage::kInline) {
    declaration.remove_prefix(declaration.find("_loc") + 4);
  }
  const size_t name_start = declaration.find_last_of(" \t*") + 1;
  field->name = declaration.substr(name_start);
  field->type = Trim(declaration.substr(0, name_start));
  // Drivers write "char*" too.
  const size_t star = field->type.find('*');
  if (star != std::string::npos && star != 0 && field->type[star - 1] != ' ')
    field->type.insert(star, " ");
}

uint32_t ElementSize(const FieldFormat& field, std::string_view bracket_text, uint32_t long_size) {
  const uint32_t by_type = SizeOfType(field.type, long_size);
  if (field.storage != FieldStorage::kInline) return std::max(by_type, 1u);
  if (by_type != 0 && field.size % by_type == 0) return by_type;
  const uint32_t count = ParseNumber<uint32_t>(Trim(bracket_text)).value_or(0);
  const bool divides = count != 0 && field.size % count == 0;
  return divides && IsIntegerSize(field.size / count) ? field.size / count : 1;
}

std::optional<FieldFormat> ParseField(std::string_view line, uint32_t long_size) {
  const size_t colon = line.find(':');
  const size_t semicolon = line.find(';');
  if (semicolon == kNotFound || colon > semicolon) return std::nullopt;
  const std::string_view attributes = line.substr(semicolon);
  const std::optional<uint32_t> offset = FindAttribute(attributes, "offset:");
  const std::optional<uint32_t> size = FindAttribute(attributes, "size:");
  if (!offset || !size || *offset > kMaxPageSize || *size > kMaxPageSize) return std::nullopt;

  FieldFormat field;
  field.offset = *offset;
  field.size = *size;
  std::string declaration(line.substr(colon + 1, semicolon - colon - 1));
  const std::optional<std::string> brackets = TakeBrackets(&declaration);
  ReadTypeAndName(declaration, &field);
  if (field.name.empty()) return std::nullopt;
  field.is_signed = FindAttribute(attributes, "signed:").value_or(LooksSigned(field.type)) != 0;
  if (field.storage == FieldStorage::kInline && field.size == 0) {
    field.storage = FieldStorage::kTail;
  }

  if (field.storage == FieldStorage::kInline && !brackets && IsIntegerSize(field.size)) {
    field.element_size = field.size;
    return field;
  }
  field.element_size = ElementSize(field, brackets.value_or(""), long_size);
  const bool is_text = field.type == "char" || field.type == "const char";
  field.kind = is_text ? FieldKind::kString : FieldKind::kArray;
  return field;
}

// Declarations don't tell text from bytes, or code addresses from numbers. The
// way the kernel prints a field does.
void RefineByUse(const PrintCall& call, uint32_t long_size, FieldFormat* field) {
  const FieldUse use = FindFieldUse(call, field->name);
  if (field->kind != FieldKind::kInteger) {
    if (field->element_size == 1 && use.as_string != use.as_bytes) {
      field->kind = use.as_string ? FieldKind::kString : FieldKind::kArray;
    }
    if (field->element_size == long_size && use.as_symbol)
      field->meaning = FieldMeaning::kCodeAddress;
  } else if (field->type == "dev_t" && field->size == 4) {
    field->meaning = FieldMeaning::kDevice;
  } else if (field->size >= long_size && use.as_symbol) {
    field->meaning = FieldMeaning::kCodeAddress;
  } else if (field->type.ends_with("char *") && use.as_string) {
    field->meaning = FieldMeaning::kStringPointer;
  }
}

void AddField(FieldFormat field, EventFormat* format) {
  const bool is_common = format->fields.empty() && field.name.starts_with("common_");
  while (format->FindField(field.name) != nullptr) field.name += '_';
  (is_common ? format->common_fields : format->fields).push_back(std::move(field));
}

// A probe's array of strings is a row of locators.
void SplitStringArrays(EventFormat* format) {
  constexpr uint32_t kLocatorSize = 4;
  // The kernel's limit.
  constexpr uint32_t kMaxElements = 64;
  const size_t declared_count = format->fields.size();
  for (size_t i = 0; i < declared_count; ++i) {
    if (!format->fields[i].may_fault) continue;
    const uint32_t count = std::min(format->fields[i].size / kLocatorSize, kMaxElements);
    format->fields[i].size = kLocatorSize;
    for (uint32_t index = 1; index < count; ++index) {
      FieldFormat element = format->fields[i];
      element.name += "_" + std::to_string(index);
      element.offset += index * kLocatorSize;
      AddField(std::move(element), format);
    }
  }
}

// The kernel prints a probe with code of its own, of which the format gives only a sketch.
void RefineProbe(const PrintCall& call, EventFormat* format) {
  for (FieldFormat& field : format->fields) {
    if (field.name.starts_with("__probe_") && field.kind == FieldKind::kInteger)
      field.meaning = FieldMeaning::kCodeAddress;
    // No other format escapes its quotes.
    const auto has = [&](std::string_view start) {
      return call.format.find(" " + field.name + std::string(start) + R"(\"%s\")") != kNotFound;
    };
    field.may_fault = field.storage == FieldStorage::kDataLoc && (has("=") || has("={"));
  }
  SplitStringArrays(format);
}

// Old kernels' formats show addresses, though the kernel's own text has names.
void ShowTracedFunctionsByName(EventFormat* format) {
  if (format->name != "function" && !format->name.starts_with("funcgraph_")) return;
  std::string& text = format->print_format;
  for (size_t at = text.find("%lx"); at != kNotFound; at = text.find("%lx", at))
    text.replace(at, 3, "%ps");
}

// The stacks of the ftrace group are not what their formats say.
void RefineStack(EventFormat* format) {
  if (format->fields.empty() || format->fields.back().name != "caller") return;
  FieldFormat& callers = format->fields.back();
  // It is declared with eight callers, and has as many as there were.
  if (format->name == "kernel_stack" && callers.kind == FieldKind::kArray)
    callers.storage = FieldStorage::kTail;
  if (format->name == "user_stack") callers.meaning = FieldMeaning::kNumber;
}

}  // namespace

const FieldFormat* EventFormat::FindField(std::string_view field_name) const {
  for (const auto* list : {&fields, &common_fields}) {
    for (const FieldFormat& field : *list) {
      if (field.name == field_name) return &field;
    }
  }
  return nullptr;
}

Result<EventFormat> ParseEventFormat(std::string_view text, uint32_t long_size) {
  EventFormat format;
  constexpr std::string_view kPrintLabel = "\nprint fmt:";
  if (const size_t start = text.find(kPrintLabel); start != kNotFound) {
    format.print_format = Trim(text.substr(start + kPrintLabel.size()));
    text = text.substr(0, start);
  }
  std::optional<uint32_t> id;
  for (std::string_view line : Split(text, "\n")) {
    line = Trim(line);
    if (line.starts_with("name:")) format.name = Trim(line.substr(5));
    if (line.starts_with("ID:")) id = ParseNumber<uint16_t>(Trim(line.substr(3)));
    if (!line.starts_with("field")) continue;
    if (std::optional<FieldFormat> field = ParseField(line, long_size)) {
      AddField(*std::move(field), &format);
    } else {
      format.unreadable_fields.emplace_back(line);
    }
  }
  if (format.name.empty()) return Error("its format file has no name line");
  if (!id) return Error("its format file has no valid ID line");
  format.id = *id;
  ShowTracedFunctionsByName(&format);
  const PrintCall call = SplitPrintCall(format.print_format);
  for (FieldFormat& field : format.fields) RefineByUse(call, long_size, &field);
  RefineProbe(call, &format);
  RefineStack(&format);
  return format;
}

std::string_view FieldBytes(const FieldFormat& field, std::string_view record) {
  size_t start = field.offset;
  size_t size = field.storage == FieldStorage::kTail ? record.size() : field.size;
  if (field.storage == FieldStorage::kDataLoc || field.storage == FieldStorage::kRelLoc) {
    if (start + 4 > record.size()) return {};
    const uint64_t locator = LoadInteger(record.substr(start, 4), false);
    start = (locator & 0xffff) + (field.storage == FieldStorage::kRelLoc ? start + 4 : 0);
    size = locator >> 16;
  }
  const std::string_view bytes = record.substr(std::min(start, record.size()), size);
  return field.kind == FieldKind::kString ? bytes.substr(0, bytes.find('\0')) : bytes;
}

bool HasFaulted(const FieldFormat& field, std::string_view record) {
  if (!field.may_fault || field.offset + 4 > record.size()) return false;
  return LoadInteger(record.substr(field.offset, 4), false) >> 16 == 0;
}

std::optional<uint64_t> FieldInteger(const FieldFormat& field, std::string_view record) {
  if (field.kind != FieldKind::kInteger || field.offset + field.size > record.size()) return {};
  return LoadInteger(record.substr(field.offset, field.size), field.is_signed);
}

uint64_t LoadInteger(std::string_view bytes, bool is_signed) {
  uint64_t value = 0;
  std::memcpy(&value, bytes.data(), bytes.size());
  const size_t unused_bits = 64 - 8 * bytes.size();
  return is_signed ? static_cast<int64_t>(value << unused_bits) >> unused_bits : value;
}

Result<PageLayout> ParsePageLayout(std::string_view header_page) {
  std::optional<FieldFormat> commit;
  std::optional<FieldFormat> data;
  for (const std::string_view line : Split(header_page, "\n")) {
    const std::optional<FieldFormat> field = ParseField(line, 8);
    if (field && field->name == "commit") commit = field;
    if (field && field->name == "data") data = field;
  }
  if (!commit || !data) return Error("header_page does not describe commit and data");
  const PageLayout layout{commit->offset, commit->size, data->offset, data->offset + data->size};
  const bool is_plausible = (layout.long_size == 4 || layout.long_size == 8) &&
                            layout.commit_offset >= 8 && data->size >= 64 &&
                            layout.commit_offset + layout.long_size <= layout.data_offset &&
                            layout.page_size <= kMaxPageSize;
  if (!is_plausible) return Error("header_page describes an impossible layout");
  return layout;
}

}  // namespace tracerd
