#include "formats/packed_arguments.h"

#include <algorithm>

#include "formats/event_format.h"
#include "formats/print_call.h"

namespace tracerd {
namespace {

bool IsSymbol(std::string_view conversion) {
  // %pf and %pF were symbols until Linux 5.5, which brought %pfw for firmware nodes.
  return conversion.starts_with("ps") || conversion.starts_with("pS") || conversion == "pf" ||
         conversion == "pF";
}

bool IsPackedAsText(std::string_view conversion, PackingRules rules) {
  if (!conversion.starts_with('p')) return conversion.ends_with('s');
  const bool is_only_an_address = conversion == "p" || IsSymbol(conversion) ||
                                  std::string_view("xKe").find(conversion[1]) != std::string::npos;
  return rules.packs_pointees && !is_only_an_address;
}

size_t SizeOfNumber(std::string_view conversion, PackingRules rules) {
  if (conversion.starts_with("ll") || conversion.starts_with('L')) return 8;
  if (conversion.find_first_of("plzZt") == 0) return rules.long_size;
  if (conversion == "c") return 1;
  if (rules.widens_short_numbers || !conversion.starts_with('h')) return 4;
  return conversion.starts_with("hh") ? 1 : 2;
}

}  // namespace

bool PackedArgument::is_symbol() const { return IsSymbol(conversion); }

std::vector<PackedArgument> UnpackArguments(std::string_view format, std::string_view bytes,
                                            PackingRules rules) {
  std::vector<PackedArgument> arguments;
  size_t next = 0;
  for (const std::string_view conversion : FindConversions(format)) {
    PackedArgument argument{.conversion = conversion, .is_text = IsPackedAsText(conversion, rules)};
    if (argument.is_text) {
      const size_t end = bytes.find('\0', next);
      if (end == std::string_view::npos) break;
      argument.text = bytes.substr(next, end - next);
      next = end + 1;
    } else {
      const size_t size = SizeOfNumber(conversion, rules);
      const size_t alignment = std::min<size_t>(size, 4);
      const size_t start = (next + alignment - 1) / alignment * alignment;
      if (start + size > bytes.size()) break;
      argument.number = LoadInteger(bytes.substr(start, size), false);
      next = start + size;
    }
    arguments.push_back(argument);
  }
  return arguments;
}

}  // namespace tracerd
