// Compiles one argument of a `print fmt`.

#ifndef TRACERD_ANALYSIS_PRINT_EXPRESSION_PARSER_H_
#define TRACERD_ANALYSIS_PRINT_EXPRESSION_PARSER_H_

#include <memory>
#include <string_view>

#include "analysis/print/expression.h"
#include "analysis/print/name_table.h"

namespace tracerd {

struct ParsedArgument {
  Expression value;
  // Of the first __print_flags in it, if there is one.
  std::shared_ptr<const NameTable> flag_names;
};

// A mistake gives an expression that is not known.
ParsedArgument ParseArgument(std::string_view source, const EventFormat& format,
                             const KernelDescription& kernel);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_PRINT_EXPRESSION_PARSER_H_
