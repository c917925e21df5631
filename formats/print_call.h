// A light reading of an event's `print fmt`: enough to tell how each field is printed.

#ifndef TRACERD_FORMATS_PRINT_CALL_H_
#define TRACERD_FORMATS_PRINT_CALL_H_

#include <string_view>
#include <vector>

namespace tracerd {

// Views into the text that was split.
struct PrintCall {
  // Between the outer quotes.
  std::string_view format;
  // C expressions.
  std::vector<std::string_view> arguments;
  // What takes each argument, without flags and widths: "s", "pS", "lu", or "*"
  // for a width.
  std::vector<std::string_view> conversions;
};

// As in PrintCall::conversions.
std::vector<std::string_view> FindConversions(std::string_view format);

// The kernel does not escape quotes in the format, so its end is taken to be the
// first quote after which the arguments match its conversions in number.
PrintCall SplitPrintCall(std::string_view print_format);

struct FieldUse {
  bool as_string = false;
  bool as_bytes = false;
  bool as_symbol = false;
};

FieldUse FindFieldUse(const PrintCall& call, std::string_view field_name);

}  // namespace tracerd

#endif  // TRACERD_FORMATS_PRINT_CALL_H_
