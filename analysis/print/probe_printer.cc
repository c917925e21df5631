// Probes print where they fired and then their arguments:
//
//   (do_sys_openat2+0x0/0xe0) path="/proc/version" flags={0x0,0x1}
//
// Their `print fmt` tells how each argument is printed. It has the place as bare addresses, in the
// wrong order for a return probe, and it does not tell one kind of probe from another.

#include <fmt/core.h>

#include <algorithm>

#include "analysis/print/conversion.h"
#include "analysis/print/escape.h"
#include "analysis/print/record_printers.h"
#include "analysis/print/symbol_text.h"
#include "base/strings.h"
#include "formats/print_call.h"

namespace tracerd {
namespace {

struct Argument {
  std::string name;
  FieldFormat format;
  // One, but for an array of strings.
  std::vector<size_t> fields;
  bool is_array = false;
  // Around each value: 0x, or quotes.
  std::string prefix;
  std::string suffix;
  Conversion conversion;
};

// `word` is such as `n=%d`, `words={0x%x,0x%x}` or `path=\"%s\"`.
std::optional<Argument> ParseArgumentWord(std::string_view word, const EventFormat& format,
                                          uint32_t long_size) {
  const size_t equals = word.find('=');
  Argument argument{.name = std::string(word.substr(0, equals))};
  const size_t index = IndexOfField(format, argument.name);
  const std::vector<std::string_view> elements = Split(word.substr(equals + 1), "{,}");
  if (index == format.fields.size() || elements.empty()) return std::nullopt;
  argument.format = format.fields[index];
  argument.is_array = word.ends_with('}');

  std::string_view rest = elements.front();
  const size_t percent = rest.find('%');
  if (percent == std::string_view::npos) return std::nullopt;
  argument.prefix = rest.substr(0, percent);
  rest.remove_prefix(percent + 1);
  argument.conversion = Conversion::Take(&rest, long_size);
  argument.suffix = rest;

  const size_t field_count = argument.conversion.letter == 's' ? elements.size() : 1;
  for (size_t element = 0; element < field_count; ++element) {
    const uint32_t offset = argument.format.offset + element * argument.format.size;
    argument.fields.push_back(std::ranges::find(format.fields, offset, &FieldFormat::offset) -
                              format.fields.begin());
  }
  return argument;
}

void AppendString(const FieldValue& value, std::string* out) {
  if (value.kind == FieldValue::Kind::kMissing) {
    *out += "(fault)";
    return;
  }
  *out += '"';
  AppendEscaped(value.bytes, out);
  *out += '"';
}

void AppendNumber(const Argument& argument, uint64_t value, Evaluation& e, std::string* out) {
  *out += argument.prefix;
  if (argument.conversion.letter == 'p') {
    AppendSymbol(FieldValue::Integer(value), SymbolForm::kWithOffset, e, out);
  } else if (argument.conversion.letter == 'c') {
    AppendEscaped(std::string(1, static_cast<char>(value)), out);
  } else {
    argument.conversion.AppendInteger(value, out);
  }
  *out += argument.suffix;
}

void AppendValues(const Argument& argument, Evaluation& e, std::string* out) {
  std::string_view separator;
  if (argument.conversion.letter == 's') {
    for (const size_t field : argument.fields) {
      *out += std::exchange(separator, ",");
      AppendString(field < e.event.fields.size() ? e.event.fields[field] : FieldValue{}, out);
    }
    return;
  }
  const FieldValue& value = e.Field(argument.fields.front());
  if (value.kind != FieldValue::Kind::kBytes) return AppendNumber(argument, value.integer, e, out);
  const size_t size = argument.format.element_size;
  for (std::string_view rest = value.bytes; rest.size() >= size; rest.remove_prefix(size)) {
    *out += std::exchange(separator, ",");
    AppendNumber(argument, LoadInteger(rest.substr(0, size), argument.format.is_signed), e, out);
  }
}

// `source` is the event that it is attached to: "sched.sched_switch".
RecordPrinter EventPlace(std::string_view source) {
  return [source = std::string(source)](Evaluation& e, std::string* out) {
    if (source.empty()) e.doubt = "the trace does not say which event it probes";
    AppendEscaped(source.empty() ? "?" : source, out);
  };
}

RecordPrinter CodePlace(const EventFormat& format, bool is_in_a_program) {
  const bool is_return = format.FindField("__probe_func") != nullptr;
  return [is_return, is_in_a_program, function = IndexOfField(format, "__probe_func"),
          address = IndexOfField(format, is_return ? "__probe_ret_ip" : "__probe_ip")](
             Evaluation& e, std::string* out) {
    if (is_in_a_program) {
      *out += fmt::format("{:#x}", e.Field(address).integer);
      if (is_return) *out += fmt::format(" <- {:#x}", e.Field(function).integer);
      return;
    }
    AppendSymbol(e.Field(address), SymbolForm::kTracersOffset, e, out);
    if (is_return)
      AppendSymbol(e.Field(function), SymbolForm::kTracersName, e, &out->append(" <- "));
  };
}

// Null if it is no probe.
RecordPrinter FindPlacePrinter(std::string_view group, const EventFormat& format) {
  // KIND:GROUP/NAME PLACE ARGUMENT...
  const std::vector<std::string_view> words = Split(format.definition);
  const std::string_view place = words.size() > 1 ? words[1] : "";
  if (format.FindField("__probe_ip") != nullptr || format.FindField("__probe_func") != nullptr) {
    // A uprobe's place is FILE:0xOFFSET.
    return CodePlace(format,
                     place.empty() ? group == "uprobes" : place.find(":0x") != std::string::npos);
  }
  const bool is_eprobe = format.definition.starts_with("e:") ||
                         std::ranges::any_of(format.fields, &FieldFormat::may_fault);
  return is_eprobe ? EventPlace(place) : nullptr;
}

}  // namespace

RecordPrinter FindProbePrinter(std::string_view group, const EventFormat& format,
                               const KernelDescription& kernel) {
  RecordPrinter place = FindPlacePrinter(group, format);
  if (!place) return nullptr;
  std::vector<Argument> arguments;
  for (const std::string_view word : Split(SplitPrintCall(format.print_format).format)) {
    if (word.find('=') == std::string_view::npos) continue;
    std::optional<Argument> argument = ParseArgumentWord(word, format, kernel.long_size);
    if (!argument) return nullptr;
    arguments.push_back(*std::move(argument));
  }
  return [place = std::move(place), arguments = std::move(arguments)](Evaluation& e,
                                                                      std::string* out) {
    place(e, &out->append("("));
    *out += ')';
    for (const Argument& argument : arguments) {
      out->append(" ").append(argument.name).append(argument.is_array ? "={" : "=");
      AppendValues(argument, e, out);
      if (argument.is_array) *out += '}';
    }
  };
}

}  // namespace tracerd
