// The macros and functions that a `print fmt` calls.

#ifndef TRACERD_ANALYSIS_PRINT_PRINT_HELPERS_H_
#define TRACERD_ANALYSIS_PRINT_PRINT_HELPERS_H_

#include <memory>
#include <string_view>
#include <vector>

#include "analysis/print/expression.h"
#include "analysis/print/name_table.h"

namespace tracerd {

struct HelperCall {
  std::string_view name;
  std::vector<Expression> arguments;
  // The arguments in braces.
  std::shared_ptr<const NameTable> table;
};

Expression CallHelper(HelperCall call, const KernelDescription& kernel);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_PRINT_PRINT_HELPERS_H_
