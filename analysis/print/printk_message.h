// The text of a trace_printk call, from its format and its packed arguments.

#ifndef TRACERD_ANALYSIS_PRINT_PRINTK_MESSAGE_H_
#define TRACERD_ANALYSIS_PRINT_PRINTK_MESSAGE_H_

#include <string>
#include <string_view>

#include "analysis/print/expression.h"
#include "formats/packed_arguments.h"

namespace tracerd {

PackingRules PackingRulesOf(const KernelDescription& kernel);

struct PrintkCall {
  std::string_view format;
  std::string_view packed_arguments;
  PackingRules rules;
};

// With `escapes`, only the format can break a line, though an argument can end the last one.
void AppendPrintkMessage(const PrintkCall& call, bool escapes, Evaluation& evaluation,
                         std::string* out);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_PRINT_PRINTK_MESSAGE_H_
