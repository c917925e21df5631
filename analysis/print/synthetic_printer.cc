// Synthetic events print `name=value` for each field, without the commas of their `print fmt`.

#include <algorithm>

#include "analysis/print/conversion.h"
#include "analysis/print/escape.h"
#include "analysis/print/gfp_flags.h"
#include "analysis/print/record_printers.h"
#include "analysis/print/symbol_text.h"
#include "formats/print_call.h"

namespace tracerd {
namespace {

struct SyntheticField {
  FieldFormat format;
  Conversion conversion;
};

void AppendStack(const FieldFormat& field, std::string_view bytes, Evaluation& e,
                 std::string* out) {
  *out += "STACK:\n";
  const std::vector<uint64_t> words = SplitAddresses(bytes, field.element_size);
  // The first is the number of frames.
  for (size_t i = 1; i < words.size(); ++i) {
    AppendSymbol(FieldValue::Integer(words[i]), SymbolForm::kWithOffset, e, &out->append("=> "));
    *out += '\n';
  }
}

void AppendGfpNames(const GfpFlagNames& names, uint64_t flags, Evaluation& e, std::string* out) {
  std::string text;
  if (flags != 0) names.Append(flags, &text);
  if (text.starts_with("0x")) e.doubt = "flags whose names the trace lacks";
  out->append(" (").append(text).append(")");
}

}  // namespace

RecordPrinter FindSyntheticPrinter(const EventFormat& format, const KernelDescription& kernel) {
  // Some kernels have %.*s for a string, and no argument for its star.
  std::vector<std::string_view> conversions = SplitPrintCall(format.print_format).conversions;
  std::erase(conversions, "*");
  if (conversions.empty() || conversions.size() != format.fields.size()) return nullptr;
  std::vector<SyntheticField> fields;
  for (size_t i = 0; i < conversions.size(); ++i)
    fields.push_back({format.fields[i], Conversion::Take(&conversions[i], kernel.long_size)});

  return [fields = std::move(fields), gfp_names = GfpFlagNames::ForRelease(kernel.release)](
             Evaluation& e, std::string* out) {
    for (size_t i = 0; i < fields.size(); ++i) {
      const FieldFormat& field = fields[i].format;
      const FieldValue& value = e.Field(i);
      out->append(field.name).append("=");
      if (field.kind == FieldKind::kArray && field.meaning == FieldMeaning::kCodeAddress) {
        AppendStack(field, value.bytes, e, out);
        continue;
      }
      if (field.kind == FieldKind::kInteger) {
        // The kernel does not extend the sign of a narrow field: an s8 of -2 prints as 254.
        const CType stored{std::clamp(field.size, 1U, 8U), false};
        fields[i].conversion.AppendInteger(stored.Fit(value.integer), out);
      } else {
        AppendEscaped(value.bytes, out);
      }
      if (i + 1 < fields.size()) *out += ' ';
      if (field.type == "gfp_t") AppendGfpNames(gfp_names, value.integer, e, out);
    }
  };
}

}  // namespace tracerd
