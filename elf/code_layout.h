// What a file's tables say of its code: where functions begin and end, and what it calls by name.

#ifndef TRACERD_ELF_CODE_LAYOUT_H_
#define TRACERD_ELF_CODE_LAYOUT_H_

#include <cstdint>
#include <map>
#include <set>
#include <string_view>

#include "elf/code_file.h"

namespace tracerd {

// The end of each function, by its start. Those that have no symbol are known from their unwinding
// information, and a function's rarely run part counts as another.
std::map<uint64_t, uint64_t> ReadFunctionExtents(CodeFile* file);

// Where the functions with such names are or, if they are chosen at run time, the code that
// chooses.
std::set<uint64_t> FindFunctions(const CodeFile& file, bool (*is_wanted)(std::string_view name));

// A function whose address the dynamic linker puts in a slot.
struct LinkedFunction {
  std::string_view name;
  // Zero if it is in another file, or is chosen at run time.
  uint64_t address = 0;
  // Of the code that chooses it. Then it has no name.
  uint64_t chooser = 0;
};

// By the address of the slot.
std::map<uint64_t, LinkedFunction> ReadLinkedFunctions(const CodeFile& file);

}  // namespace tracerd

#endif  // TRACERD_ELF_CODE_LAYOUT_H_
