// The kernel's ways to print a code address.

#ifndef TRACERD_ANALYSIS_PRINT_SYMBOL_TEXT_H_
#define TRACERD_ANALYSIS_PRINT_SYMBOL_TEXT_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/print/expression.h"

namespace tracerd {

enum class SymbolForm {
  // %ps: "probe [disk]".
  kName,
  // %pS: "probe+0x4/0x20 [disk]".
  kWithOffset,
  // These two are the tracers' own, which print a null address as "0" and don't name a return
  // probe's trampoline. The first leaves out the module.
  kTracersName,
  kTracersOffset,
};

// `address` is an integer or a symbol's index.
std::optional<CodeSymbol> FindSymbol(const FieldValue& address, const EventValues& event);
void AppendSymbol(const FieldValue& address, SymbolForm form, Evaluation& evaluation,
                  std::string* out);

std::vector<uint64_t> SplitAddresses(std::string_view array, uint32_t address_size);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_PRINT_SYMBOL_TEXT_H_
