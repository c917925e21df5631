#include "analysis/print/gfp_flags.h"

#include "analysis/print/expression_parser.h"
#include "analysis/print/kernel_release.h"
#include "analysis/print/name_table.h"
#include "base/strings.h"
#include "formats/print_call.h"

namespace tracerd {

// gfp_flags.txt.
extern const char* const kGfpFlagsText;

std::optional<GfpFlagNames> GfpFlagNames::FromFormat(const EventFormat& format,
                                                     const KernelDescription& kernel) {
  for (const std::string_view source : SplitPrintCall(format.print_format).arguments) {
    if (source.find("\"GFP_KERNEL\"") == std::string_view::npos) continue;
    const ParsedArgument argument = ParseArgument(source, format, kernel);
    if (!argument.flag_names || !argument.value.bytes) continue;
    const EventValues zeros;
    Evaluation evaluation{zeros};
    GfpFlagNames names;
    names.table_ = argument.flag_names;
    names.zero_ = argument.value.bytes(evaluation);
    return names;
  }
  return std::nullopt;
}

GfpFlagNames GfpFlagNames::ForRelease(std::string_view release) {
  GfpFlagNames names;
  for (const std::string_view line : Split(kGfpFlagsText, "\n")) {
    if (line.starts_with('#') || KernelRelease::Parse(line) != KernelRelease::Parse(release))
      continue;
    const std::vector<std::string_view> words = Split(line, " =");
    const auto table = std::make_shared<NameTable>();
    for (size_t i = 2; i + 1 < words.size(); i += 2)
      table->entries.push_back(
          {ParseNumber<uint64_t>(words[i + 1], 16).value_or(0), std::string(words[i])});
    names.table_ = table;
    names.zero_ = words[1];
  }
  return names;
}

void GfpFlagNames::Append(uint64_t flags, std::string* out) const {
  if (!table_) {
    AppendHex(flags, out);
  } else if (flags == 0) {
    *out += zero_;
  } else {
    table_->AppendFlags(flags, "|", out);
  }
}

}  // namespace tracerd
