#include "analysis/print/name_table.h"

#include <array>
#include <charconv>

namespace tracerd {

bool NameTable::AppendFlags(uint64_t flags, std::string_view separator, std::string* out) const {
  std::string_view before;
  for (const Entry& entry : entries) {
    if (flags == 0) break;
    if ((flags & entry.value) != entry.value) continue;
    flags &= ~entry.value;
    out->append(before).append(entry.name);
    before = separator;
  }
  if (flags != 0) AppendHex(flags, &out->append(before));
  return flags == 0;
}

bool NameTable::AppendSymbol(uint64_t value, std::string* out) const {
  for (const Entry& entry : entries) {
    if (entry.value != value) continue;
    if (entry.name.empty()) break;
    out->append(entry.name);
    return true;
  }
  AppendHex(value, out);
  return false;
}

void AppendHex(uint64_t value, std::string* out) {
  std::array<char, 16> digits{};
  out->append("0x").append(digits.data(),
                           std::to_chars(digits.begin(), digits.end(), value, 16).ptr);
}

}  // namespace tracerd
