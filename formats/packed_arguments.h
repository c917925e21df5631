// The arguments of a trace_printk call, as the kernel's vbin_printf packs them into a bprint
// record.
//
// They have no types of their own: the call's format says what comes next. A number is aligned to
// its size, or to four bytes if it is larger. A string is copied, with its NUL.

#ifndef TRACERD_FORMATS_PACKED_ARGUMENTS_H_
#define TRACERD_FORMATS_PACKED_ARGUMENTS_H_

#include <cstdint>
#include <string_view>
#include <vector>

namespace tracerd {

struct PackedArgument {
  // Whether it is an address that is printed as a symbol.
  bool is_symbol() const;

  // What takes it, as in PrintCall::conversions.
  std::string_view conversion;
  bool is_text = false;
  uint64_t number = 0;
  std::string_view text;
};

struct PackingRules {
  // sizeof(long) in the kernel.
  uint32_t long_size = 8;
  // Since Linux 4.16, a %p that reads memory, such as %pI4, is packed as its finished text.
  bool packs_pointees = true;
  // Since Linux 6.14, %hd and %hhd take the room of an int.
  bool widens_short_numbers = false;
};

// One for each conversion and each `*`, as far as the bytes go. The views are into the arguments.
std::vector<PackedArgument> UnpackArguments(std::string_view format, std::string_view bytes,
                                            PackingRules rules);

}  // namespace tracerd

#endif  // TRACERD_FORMATS_PACKED_ARGUMENTS_H_
