// The names of types and constants that formats use without defining them.

#ifndef TRACERD_ANALYSIS_PRINT_C_TYPES_H_
#define TRACERD_ANALYSIS_PRINT_C_TYPES_H_

#include <optional>
#include <string_view>
#include <vector>

#include "analysis/print/expression.h"

namespace tracerd {

// True for "unsigned", "u32", "gfp_t", "struct" and the like.
bool IsTypeWord(std::string_view word);

// From the words and stars of a type's name. Empty if its size is not known.
std::optional<CType> FindType(const std::vector<std::string_view>& words, uint32_t long_size);

// Formats compute a page's address, and don't give this. It holds for the usual configurations.
inline uint32_t StructPageSize(uint32_t long_size) { return 8 * long_size; }

// A literal such as 0x10UL, with the type that C gives it.
Expression ParseNumberLiteral(std::string_view text, uint32_t long_size);

Expression FindConstant(std::string_view name, const KernelDescription& kernel);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_PRINT_C_TYPES_H_
