// Entries of system calls. Since Linux 6.19, a field `__NAME_val` has what the argument NAME
// points to.

#include <fmt/core.h>

#include "analysis/print/escape.h"
#include "analysis/print/kernel_release.h"
#include "analysis/print/name_table.h"
#include "analysis/print/record_printers.h"
#include "base/strings.h"

namespace tracerd {
namespace {

struct Argument {
  std::string name;
  size_t field = 0;
  std::optional<size_t> pointee;
  // Otherwise the pointee is a string. A buffer's size is the next argument.
  bool is_buffer = false;
};

std::vector<Argument> ListArguments(const EventFormat& format) {
  std::vector<Argument> arguments;
  for (size_t i = 0; i < format.fields.size(); ++i) {
    const FieldFormat& field = format.fields[i];
    if (field.name.starts_with("__") || field.kind != FieldKind::kInteger) continue;
    Argument& argument = arguments.emplace_back(Argument{field.name, i});
    const size_t pointee = IndexOfField(format, fmt::format("__{}_val", field.name));
    if (pointee == format.fields.size()) continue;
    argument.pointee = pointee;
    argument.is_buffer = format.fields[pointee].kind == FieldKind::kArray;
  }
  return arguments;
}

void AppendQuoted(std::string_view text, std::string* out) {
  AppendEscaped(text, &out->append(" \""));
  *out += '"';
}

void AppendBuffer(std::string_view bytes, uint64_t whole_size, std::string* out) {
  const auto is_printable = [](char byte) { return byte >= ' ' && byte <= '~'; };
  std::vector<std::string> digits;
  std::string text;
  for (const char byte : bytes) {
    digits.push_back(fmt::format("{:02x}", static_cast<uint8_t>(byte)));
    text += is_printable(byte) ? byte : '.';
  }
  const bool is_cut = bytes.size() < whole_size;
  *out += fmt::format(" ({}{})", Join(digits, ":"), is_cut ? ", ..." : "");
  if (std::ranges::any_of(bytes, is_printable))
    *out += fmt::format(" \"{}\"{}", text, is_cut ? "..." : "");
}

// The flags' values differ between architectures, so they are taken from the format. That lacks
// O_TMPFILE, which comes first in the table that is returned.
NameTable ReadOpenFlags(std::string_view print_format) {
  constexpr uint64_t kTemporaryFileBit = 0x400000;
  NameTable table;
  table.entries.push_back({kTemporaryFileBit, "O_TMPFILE"});
  for (const std::string_view piece : Split(print_format, "{}")) {
    const std::vector<std::string_view> words = Split(piece, " ,\"");
    if (words.size() != 2 || !words[0].starts_with("0x")) continue;
    const uint64_t bits = ParseNumber<uint64_t>(words[0].substr(2), 16).value_or(0);
    table.entries.push_back({bits, std::string(words[1])});
    if (words[1] == "O_DIRECTORY") table.entries.front().value |= bits;
  }
  return table;
}

RecordPrinter MakeOpenPrinter(const EventFormat& format, const std::vector<Argument>& arguments) {
  enum Place { kDirectory, kPath, kFlags, kMode, kCount };
  if (arguments.size() != kCount || !arguments[kPath].pointee) return nullptr;
  return [arguments, names = ReadOpenFlags(format.print_format)](Evaluation& e, std::string* out) {
    constexpr uint64_t kAccessMode = 3;
    constexpr uint64_t kCreate = 0x40;
    const auto value_at = [&](Place place) { return e.Field(arguments[place].field).integer; };
    *out += fmt::format("sys_openat(dfd: {}, filename: {}", value_at(kDirectory), value_at(kPath));
    AppendQuoted(e.Field(*arguments[kPath].pointee).bytes, out);
    const uint32_t flags = value_at(kFlags);
    *out += ", flags: ";
    if ((flags & kAccessMode) == 0) *out += flags == 0 ? "O_RDONLY" : "O_RDONLY|";
    std::string text;
    names.AppendFlags(flags, "|", &text);
    *out += text;
    if ((flags & (kCreate | names.entries.front().value)) != 0)
      *out += fmt::format(", mode: 0{:03o}", static_cast<uint32_t>(value_at(kMode)));
    *out += ')';
  };
}

}  // namespace

RecordPrinter MakeSyscallEntryPrinter(const EventFormat& format, const KernelDescription& kernel) {
  std::string call = format.name.substr(std::string_view("sys_enter_").size());
  std::vector<Argument> arguments = ListArguments(format);
  if (call == "openat") {
    if (RecordPrinter printer = MakeOpenPrinter(format, arguments)) return printer;
  }
  // Since 6.13, what could be mistaken for decimal has a prefix.
  const bool has_prefixes = !KernelRelease::Parse(kernel.release).IsBefore({6, 13});
  const CType word{kernel.long_size, false};
  return [call = Printable(call), arguments = std::move(arguments), has_prefixes, word](
             Evaluation& e, std::string* out) {
    *out += fmt::format("sys_{}(", call);
    for (const Argument& argument : arguments) {
      const uint64_t value = word.Fit(e.Field(argument.field).integer);
      *out += fmt::format("{}{}: {}{:x}", &argument == arguments.data() ? "" : ", ", argument.name,
                          has_prefixes && value >= 10 ? "0x" : "", value);
      if (!argument.pointee) continue;
      const std::string_view bytes = e.Field(*argument.pointee).bytes;
      if (argument.is_buffer) {
        AppendBuffer(bytes, e.Field(argument.field + 1).integer, out);
      } else {
        AppendQuoted(bytes, out);
      }
    }
    *out += ')';
  };
}

}  // namespace tracerd
