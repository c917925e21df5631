// The records of the ftrace group.

#include <fmt/core.h>

#include "analysis/print/escape.h"
#include "analysis/print/printk_message.h"
#include "analysis/print/record_printers.h"
#include "analysis/print/symbol_text.h"

namespace tracerd {
namespace {

std::string_view WithoutLastNewline(std::string_view text) {
  return text.substr(0, text.size() - (text.ends_with('\n') ? 1 : 0));
}

RecordPrinter MarkerPrinter(const EventFormat& format) {
  return [ip = IndexOfField(format, "ip"), text = IndexOfField(format, "buf")](Evaluation& e,
                                                                               std::string* out) {
    // The kernel's code writes these too. Where the caller is not known, a program did.
    const std::optional<CodeSymbol> caller =
        ip < e.event.fields.size() ? FindSymbol(e.event.fields[ip], e.event) : std::nullopt;
    AppendEscaped(caller && !caller->name.empty() ? caller->name : "tracing_mark_write", out);
    *out += ": ";
    AppendEscaped(WithoutLastNewline(e.Field(text).bytes), out);
  };
}

// A bputs record is a bprint record whose text is no format.
RecordPrinter PrintkPrinter(const EventFormat& format, const KernelDescription& kernel) {
  const bool has_arguments = format.name == "bprint";
  return [has_arguments, ip = IndexOfField(format, "ip"),
          constant = IndexOfField(format, has_arguments ? "fmt" : "str"),
          packed = IndexOfField(format, "buf"),
          rules = PackingRulesOf(kernel)](Evaluation& e, std::string* out) {
    AppendSymbol(e.Field(ip), SymbolForm::kTracersName, e, out);
    *out += ": ";
    const FieldValue& text = e.Field(constant);
    if (text.kind != FieldValue::Kind::kBytes) {
      e.doubt = "a string that is not in printk_formats";
      *out += "(unknown)";
    } else if (has_arguments) {
      AppendPrintkMessage({text.bytes, e.Field(packed).bytes, rules}, true, e, out);
    } else {
      *out += text.bytes;
    }
    if (out->back() == '\n') out->pop_back();
  };
}

RecordPrinter RawMarkerPrinter(const EventFormat& format) {
  return [id = IndexOfField(format, "id"), data = IndexOfField(format, "buf")](Evaluation& e,
                                                                               std::string* out) {
    *out += fmt::format("# {:x} buf:", static_cast<uint32_t>(e.Field(id).integer));
    for (const uint8_t byte : e.Field(data).bytes) *out += fmt::format(" {:02x}", byte);
  };
}

RecordPrinter KernelStackPrinter(const EventFormat& format, uint32_t long_size) {
  return [long_size, count = IndexOfField(format, "size"),
          callers = IndexOfField(format, "caller")](Evaluation& e, std::string* out) {
    // What the kernel stores in place of a frame in one of ftrace's trampolines.
    constexpr uint64_t kTrampoline = INT32_MAX;
    std::vector<uint64_t> frames = SplitAddresses(e.Field(callers).bytes, long_size);
    if (frames.size() < e.Field(count).integer) e.doubt = "callers that the trace lacks";
    frames.resize(std::min<uint64_t>(frames.size(), e.Field(count).integer));
    *out += "<stack trace>";
    for (const uint64_t frame : frames) {
      *out += "\n => ";
      if (frame == kTrampoline) {
        *out += "[FTRACE TRAMPOLINE]";
      } else {
        AppendSymbol(FieldValue::Integer(frame), SymbolForm::kTracersName, e, out);
      }
    }
  };
}

RecordPrinter UserStackPrinter(const EventFormat& format, uint32_t long_size) {
  return [long_size, callers = IndexOfField(format, "caller")](Evaluation& e, std::string* out) {
    *out += "<user stack trace>";
    for (const uint64_t frame : SplitAddresses(e.Field(callers).bytes, long_size)) {
      if (frame == 0) break;
      *out += fmt::format("\n =>  <{:0{}x}>", frame, 2 * long_size);
    }
  };
}

RecordPrinter FunctionPrinter(const EventFormat& format) {
  return [ip = IndexOfField(format, "ip"), parent = IndexOfField(format, "parent_ip")](
             Evaluation& e, std::string* out) {
    AppendSymbol(e.Field(ip), SymbolForm::kTracersName, e, out);
    if (e.Field(parent).integer == 0) return;
    *out += " <-";
    AppendSymbol(e.Field(parent), SymbolForm::kTracersName, e, out);
  };
}

}  // namespace

RecordPrinter FindFtracePrinter(const EventFormat& format, const KernelDescription& kernel) {
  if (format.name == "print") return MarkerPrinter(format);
  if (format.print_format.empty()) return nullptr;
  if (format.name == "bprint" || format.name == "bputs") return PrintkPrinter(format, kernel);
  if (format.name == "raw_data") return RawMarkerPrinter(format);
  if (format.name == "kernel_stack") return KernelStackPrinter(format, kernel.long_size);
  if (format.name == "user_stack") return UserStackPrinter(format, kernel.long_size);
  if (format.name == "function") return FunctionPrinter(format);
  return nullptr;
}

}  // namespace tracerd
