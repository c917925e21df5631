#include "probes/unwinder/allocator_functions.h"

#include <algorithm>
#include <optional>

namespace tracerd {
namespace {

constexpr std::pair<std::string_view, HeapCall> kFunctions[] = {
    {"malloc", kCallMalloc},
    {"valloc", kCallMalloc},
    {"pvalloc", kCallMalloc},
    {"mallocx", kCallMalloc},
    {"calloc", kCallCalloc},
    {"realloc", kCallRealloc},
    {"rallocx", kCallRealloc},
    {"memalign", kCallMemalign},
    {"aligned_alloc", kCallMemalign},
    {"posix_memalign", kCallPosixMemalign},
    {"free", kCallFree},
    {"free_sized", kCallFree},
    {"free_aligned_sized", kCallFree},
    {"dallocx", kCallFree},
    {"sdallocx", kCallFree}};

// Without its version, and the prefix of an allocator that is linked in beside the C library's.
std::string_view NameOf(const CodeFile::Function& function) {
  std::string_view name = function.symbol.substr(0, function.symbol.find('@'));
  for (const std::string_view prefix : {"je_", "_rjem_", "tc_", "mi_"}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  return name;
}

bool HasFunction(CodeFile* file, std::string_view name) {
  return std::ranges::any_of(file->Functions(), [&](const CodeFile::Function& function) {
    return NameOf(function) == name;
  });
}

std::optional<HeapCall> CallOf(std::string_view name, bool has_own_new) {
  for (const auto& [known, call] : kFunctions) {
    if (name == known) return call;
  }
  if (!has_own_new) return std::nullopt;
  if (name.starts_with("_ZdlPv") || name.starts_with("_ZdaPv")) return kCallFree;
  // The form with a pointer only places an object.
  const bool is_new = name.starts_with("_Znwm") || name.starts_with("_Znam");
  return is_new && !name.ends_with("Pv") ? std::optional(kCallMalloc) : std::nullopt;
}

}  // namespace

bool HasOtherAllocator(CodeFile* file) {
  // jemalloc has the first, and tcmalloc and mimalloc have the second.
  return HasFunction(file, "mallctl") || HasFunction(file, "new_nothrow");
}

std::map<uint64_t, HeapCall> FindAllocatorFunctions(CodeFile* file) {
  const auto has = [&](std::string_view name) { return HasFunction(file, name); };
  // The dynamic linker has stand-ins for malloc and free, but for none of these.
  const bool is_whole =
      has("memalign") || has("aligned_alloc") || has("posix_memalign") || has("malloc_usable_size");
  if (!has("malloc") || !has("free") || !is_whole) return {};
  // Their `new` does not call malloc.
  const bool has_own_new = HasOtherAllocator(file);
  std::map<uint64_t, HeapCall> found;
  for (const CodeFile::Function& function : file->Functions()) {
    const std::optional<HeapCall> call = CallOf(NameOf(function), has_own_new);
    const std::optional<uint64_t> offset = file->OffsetOfAddress(function.address);
    if (call && offset) found.emplace(*offset, *call);
  }
  return found;
}

}  // namespace tracerd
