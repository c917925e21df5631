// The kernel's %p conversions.

#ifndef TRACERD_ANALYSIS_PRINT_POINTER_CONVERSION_H_
#define TRACERD_ANALYSIS_PRINT_POINTER_CONVERSION_H_

#include <string>

#include "analysis/print/conversion.h"
#include "analysis/print/expression.h"

namespace tracerd {

// Whether AppendPointer can print that argument.
bool CanPrintPointer(const Conversion& conversion, const Expression& argument);

void AppendPointer(Conversion conversion, const Expression& argument, Evaluation& evaluation,
                   std::string* out);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_PRINT_POINTER_CONVERSION_H_
