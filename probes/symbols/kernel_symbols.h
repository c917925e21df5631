// What kernel addresses stand for. Each table is read when it is first needed.

#ifndef TRACERD_PROBES_SYMBOLS_KERNEL_SYMBOLS_H_
#define TRACERD_PROBES_SYMBOLS_KERNEL_SYMBOLS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "probes/ftrace/tracefs/tracefs.h"

namespace tracerd {

class KernelSymbols {
 public:
  struct Symbol {
    std::string_view name;
    std::string_view module;
    uint64_t offset = 0;
    uint64_t size = 0;
  };

  // A dump can hold a kallsyms file of its own.
  explicit KernelSymbols(const Tracefs* tracefs) : tracefs_(tracefs) {}

  std::optional<Symbol> FindCode(uint64_t address);
  // Among the constants in printk_formats. Null if it is not there.
  const std::string* FindString(uint64_t address);

 private:
  struct Entry {
    uint64_t address;
    // Into names_: the name, a tab and the module.
    uint32_t name_start;
    uint16_t name_size;
  };

  void LoadCode();
  void LoadStrings();

  const Tracefs* const tracefs_;
  bool has_code_ = false;
  bool has_strings_ = false;
  std::vector<Entry> entries_;
  std::string names_;
  std::unordered_map<uint64_t, std::string> strings_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_SYMBOLS_KERNEL_SYMBOLS_H_
