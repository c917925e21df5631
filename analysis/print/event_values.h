// What the printer is told about one event and its kernel. Views belong to the caller, and
// need to last only for the call that takes them.

#ifndef TRACERD_ANALYSIS_PRINT_EVENT_VALUES_H_
#define TRACERD_ANALYSIS_PRINT_EVENT_VALUES_H_

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace tracerd {

struct FieldValue {
  enum class Kind : uint8_t {
    // The trace does not have the field.
    kMissing,
    // As the kernel stored it, sign-extended or not. A dev_t is in the kernel's encoding.
    kInteger,
    // A string, a little-endian array, or the text that a `const char *` field points to.
    kBytes,
    // A code address known by its index. Zero is the null address.
    kSymbolIndex,
  };

  static FieldValue Integer(uint64_t value) { return {Kind::kInteger, value, {}}; }
  static FieldValue Bytes(std::string_view value) { return {Kind::kBytes, 0, value}; }
  static FieldValue SymbolIndex(uint64_t index) { return {Kind::kSymbolIndex, index, {}}; }

  Kind kind = Kind::kMissing;
  uint64_t integer = 0;
  std::string_view bytes;
};

// An empty name means that only the address is known, and a zero size that only the name is.
struct CodeSymbol {
  std::string_view name;
  uint64_t offset = 0;
  uint64_t size = 0;
  std::string_view module;
  uint64_t address = 0;
};

class SymbolLookup {
 public:
  virtual ~SymbolLookup() = default;
  virtual std::optional<CodeSymbol> FindByAddress(uint64_t address) const = 0;
  virtual std::optional<CodeSymbol> FindByIndex(uint64_t index) const = 0;
};

struct EventValues {
  // Parallel to EventFormat::fields. Those past its end count as missing.
  std::span<const FieldValue> fields;
  // common_pid, common_flags and common_preempt_count.
  int32_t pid = 0;
  uint8_t flags = 0;
  uint8_t preempt_count = 0;
  // May be null.
  const SymbolLookup* symbols = nullptr;
};

// What a line holds besides the record.
struct LineContext {
  // Empty if unknown.
  std::string_view task_name;
  uint32_t cpu = 0;
  uint64_t timestamp_ns = 0;
};

struct KernelDescription {
  // sizeof(long) in the kernel: 4 or 8.
  uint32_t long_size = 8;
  // As `uname -r` prints it. It settles what formats don't tell, such as the meaning of
  // common_flags. Empty stands for a current kernel.
  std::string release;
  // Values for names that formats use and don't define: "vmemmap_base", "memstart_addr", "HZ",
  // or an enum's constant.
  std::map<std::string, uint64_t, std::less<>> variables;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_PRINT_EVENT_VALUES_H_
