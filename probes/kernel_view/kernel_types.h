// The running kernel's types, as its BTF describes them.

#ifndef TRACERD_PROBES_KERNEL_VIEW_KERNEL_TYPES_H_
#define TRACERD_PROBES_KERNEL_VIEW_KERNEL_TYPES_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/status.h"

struct btf;

namespace tracerd {

// A member of a structure that is a number or a pointer, or else only the place of one.
struct KernelField {
  bool exists() const { return bits != 0; }
  uint64_t offset() const { return first_bit / 8; }
  // The aligned word of the structure that has it.
  uint64_t word_offset() const { return uint64_t{first_bit} / 64 * 8; }
  // Zero if the kernel lacks it.
  uint64_t ValueIn(uint64_t word) const {
    return bits >= 64 ? word : (word >> (first_bit % 64)) & ((uint64_t{1} << bits) - 1);
  }

  uint32_t first_bit = 0;
  uint32_t bits = 0;
};

// It takes megabytes, so keep only its answers.
class KernelTypes {
 public:
  static Result<KernelTypes> Load();

  // Each of the `paths` is like "d_name.len", and the first that this kernel has counts.
  KernelField Find(std::string_view structure, std::string_view paths) const;
  // These two give zero if it has none.
  uint64_t SizeOf(std::string_view structure) const;
  uint64_t MaskOf(std::string_view enumeration, std::string_view bit) const;
  // A small BTF file with those of the `structures` that this kernel has. Spaces part their names.
  std::string Extract(std::string_view structures) const;

 private:
  uint32_t IdOf(std::string_view name) const;

  std::shared_ptr<btf> btf_;
  // Of structures and enumerations.
  std::unordered_map<std::string_view, uint32_t> ids_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_KERNEL_VIEW_KERNEL_TYPES_H_
