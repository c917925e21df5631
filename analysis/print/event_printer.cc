#include "analysis/print/event_printer.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/print/builtin_formats.h"
#include "analysis/print/conversion.h"
#include "analysis/print/escape.h"
#include "analysis/print/expression_parser.h"
#include "analysis/print/gfp_flags.h"
#include "analysis/print/line_prefix.h"
#include "analysis/print/pointer_conversion.h"
#include "formats/print_call.h"

namespace tracerd {
namespace {

// Literal text, and the conversion after it.
struct Piece {
  std::string text;
  Conversion conversion;
  Expression width;
  Expression precision;
  Expression argument;
};

struct Program {
  std::vector<Piece> pieces;
  std::string tail;
};

Status CheckPiece(const Piece& piece) {
  const Conversion& conversion = piece.conversion;
  const Expression& argument = piece.argument;
  if ((conversion.width == Conversion::kFromArgument && !piece.width.integer) ||
      (conversion.precision == Conversion::kFromArgument && !piece.precision.integer))
    return Error("a width that is no number");
  if (conversion.letter == 'p' && CanPrintPointer(conversion, argument)) return {};
  if (!argument.is_known()) return Status(argument.problem);
  if (conversion.letter == 's' && argument.bytes) return {};
  if (std::string_view("diuxXoc").find(conversion.letter) != std::string_view::npos &&
      argument.integer)
    return {};
  return Error("%{}{} of memory that the trace lacks", conversion.letter, conversion.extension);
}

Result<Program> Compile(const std::string& print_format, const EventFormat& format,
                        const KernelDescription& kernel) {
  if (print_format.empty()) return Error("no format in the trace");
  const PrintCall call = SplitPrintCall(print_format);
  if (call.format.data() == nullptr) return Error("brackets or quotes that don't pair up");
  size_t used = 0;
  const auto next_argument = [&] {
    return used < call.arguments.size()
               ? ParseArgument(call.arguments[used++], format, kernel).value
               : Expression::Unknown("too few arguments");
  };
  Program program;
  std::string_view rest = call.format;
  for (size_t percent = 0; (percent = rest.find('%')) != std::string_view::npos;) {
    program.tail += rest.substr(0, percent);
    rest.remove_prefix(percent + 1);
    Piece piece{.conversion = Conversion::Take(&rest, kernel.long_size)};
    if (piece.conversion.letter == '%') {
      program.tail += '%';
      continue;
    }
    piece.text = std::exchange(program.tail, {});
    if (piece.conversion.width == Conversion::kFromArgument) piece.width = next_argument();
    if (piece.conversion.precision == Conversion::kFromArgument) piece.precision = next_argument();
    piece.argument = next_argument();
    RETURN_IF_ERROR(CheckPiece(piece));
    program.pieces.push_back(std::move(piece));
  }
  program.tail += rest;
  return program;
}

void Convert(const Conversion& conversion, const Expression& argument, Evaluation& e,
             std::string* out) {
  if (conversion.letter == 'p') {
    AppendPointer(conversion, argument, e, out);
  } else if (conversion.letter == 's') {
    const size_t start = out->size();
    const std::string_view text = argument.bytes(e);
    conversion.AppendText(text.data() == nullptr ? "(null)" : text.substr(0, text.find('\0')), out);
    if (!argument.is_from_format) EscapeFrom(start, out);
  } else if (conversion.letter == 'c') {
    const size_t start = out->size();
    conversion.AppendText(std::string(1, static_cast<char>(argument.integer(e))), out);
    EscapeFrom(start, out);
  } else {
    conversion.AppendInteger(argument.integer(e), out);
  }
}

void Run(const Program& program, Evaluation& e, std::string* out) {
  for (const Piece& piece : program.pieces) {
    *out += piece.text;
    if (!piece.width.integer && !piece.precision.integer) {
      Convert(piece.conversion, piece.argument, e, out);
      continue;
    }
    Conversion conversion = piece.conversion;
    if (piece.width.integer) conversion.SetWidth(piece.width.integer(e));
    if (piece.precision.integer) conversion.SetPrecision(piece.precision.integer(e));
    Convert(conversion, piece.argument, e, out);
  }
  *out += program.tail;
}

void AppendPlainValue(const FieldFormat& field, const FieldValue& value,
                      const SymbolLookup* symbols, std::string* out) {
  const auto number = [&](uint64_t bits) {
    return field.is_signed ? std::to_string(static_cast<int64_t>(bits)) : std::to_string(bits);
  };
  if (value.kind == FieldValue::Kind::kSymbolIndex) {
    const CodeSymbol symbol =
        (symbols != nullptr ? symbols->FindByIndex(value.integer) : std::nullopt)
            .value_or(CodeSymbol{});
    if (symbol.name.empty()) AppendHex(symbol.address, out);
    *out += symbol.name;
  } else if (value.kind == FieldValue::Kind::kInteger) {
    if (field.type.ends_with('*')) return AppendHex(value.integer, out);
    *out += number(value.integer);
  } else if (field.kind == FieldKind::kArray) {
    *out += '{';
    for (size_t at = 0; at < value.bytes.size(); at += field.element_size)
      *out += (at == 0 ? "" : ",") +
              number(LoadInteger(value.bytes.substr(at, field.element_size), field.is_signed));
    *out += '}';
  } else {
    *out += value.bytes;
  }
}

}  // namespace

struct EventPrinter::Compiled {
  void AppendPairs(const EventValues& event, std::string* out) const {
    const size_t start = out->size();
    std::string_view separator;
    for (size_t i = 0; i < std::min(fields.size(), event.fields.size()); ++i) {
      const FieldValue& value = event.fields[i];
      if (value.kind == FieldValue::Kind::kMissing) continue;
      out->append(std::exchange(separator, " ")).append(fields[i].name).append("=");
      if (value.kind == FieldValue::Kind::kInteger &&
          (fields[i].name == "gfp_flags" || fields[i].type == "gfp_t")) {
        gfp_names.Append(value.integer, out);
      } else {
        AppendPlainValue(fields[i], value, event.symbols, out);
      }
    }
    EscapeFrom(start, out);
  }

  std::string label;
  KernelRelease release;
  Status status;
  // The first, or else the second.
  RecordPrinter printer;
  Program program;
  // For the fallback.
  std::vector<FieldFormat> fields;
  GfpFlagNames gfp_names;
};

EventPrinter::EventPrinter(std::string_view group, const EventFormat& format,
                           const KernelDescription& kernel) {
  const EffectiveFormat effective = FindEffectiveFormat(group, format, kernel);
  Compiled compiled{.label = effective.label, .release = KernelRelease::Parse(kernel.release)};
  if (effective.printer) {
    compiled.printer = effective.printer;
  } else if (Result<Program> program = Compile(effective.print_format, format, kernel);
             program.ok()) {
    compiled.program = std::move(*program);
  } else {
    compiled.status = program.status();
    compiled.fields = format.fields;
    compiled.gfp_names =
        GfpFlagNames::FromFormat(format, kernel).value_or(GfpFlagNames::ForRelease(kernel.release));
  }
  compiled_ = std::make_shared<const Compiled>(std::move(compiled));
}

const Status& EventPrinter::status() const { return compiled_->status; }

std::string_view EventPrinter::AppendBody(const EventValues& event, std::string* out) const {
  if (!compiled_->status.ok()) {
    compiled_->AppendPairs(event, out);
    return compiled_->status.message();
  }
  Evaluation evaluation{event};
  if (compiled_->printer) {
    compiled_->printer(evaluation, out);
  } else {
    Run(compiled_->program, evaluation, out);
  }
  return evaluation.doubt;
}

std::string_view EventPrinter::AppendLine(const LineContext& context, const EventValues& event,
                                          std::string* out) const {
  AppendLinePrefix(context, event, compiled_->release, out);
  *out += compiled_->label;
  const std::string_view doubt = AppendBody(event, out);
  *out += '\n';
  return doubt;
}

}  // namespace tracerd
