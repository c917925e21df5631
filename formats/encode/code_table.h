#ifndef TRACERD_FORMATS_ENCODE_CODE_TABLE_H_
#define TRACERD_FORMATS_ENCODE_CODE_TABLE_H_

#include <cstdint>
#include <istream>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tracerd {

// One reading of kallsyms.
class CodeTable {
 public:
  struct Symbol {
    std::string_view name;
    std::string_view module;
    uint64_t offset = 0;
    uint64_t size = 0;
  };

  CodeTable() = default;
  explicit CodeTable(std::istream& kallsyms);

  std::optional<Symbol> Find(uint64_t address) const;
  // Whether it lies in the kernel's own image, where no module can come or go.
  bool IsBuiltIn(uint64_t address) const;

 private:
  struct Entry {
    uint64_t address;
    // Into names_: the name, a tab and the module.
    uint32_t name_start;
    uint16_t name_size;
    bool is_in_module;
    bool is_function;
  };

  // The entry at or before the address. Null if there is none nearby.
  const Entry* EntryOf(uint64_t address) const;
  // The name and then the module, as far as it has them.
  std::vector<std::string_view> PartsOf(const Entry& entry) const;
  // Whether it is a module's, and the next symbol may lie beyond a hole.
  bool MayPrecedeAHole(const Entry& entry) const;

  std::vector<Entry> entries_;
  std::string names_;
};

}  // namespace tracerd

#endif  // TRACERD_FORMATS_ENCODE_CODE_TABLE_H_
