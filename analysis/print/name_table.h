// The {value, "name"} lists of __print_flags and __print_symbolic.

#ifndef TRACERD_ANALYSIS_PRINT_NAME_TABLE_H_
#define TRACERD_ANALYSIS_PRINT_NAME_TABLE_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tracerd {

struct NameTable {
  struct Entry {
    uint64_t value = 0;
    std::string name;
  };

  // Both return false if they had to print a number.
  bool AppendFlags(uint64_t flags, std::string_view separator, std::string* out) const;
  bool AppendSymbol(uint64_t value, std::string* out) const;

  std::vector<Entry> entries;
  // Some entries were left out, because the format gives their values only as names.
  bool is_partial = false;
};

// "0x1f".
void AppendHex(uint64_t value, std::string* out);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_PRINT_NAME_TABLE_H_
