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

// Those of jemalloc, tcmalloc and mimalloc, whose `new` does not call malloc.
constexpr std::string_view kMarksOfOwnNew[] = {"mallctl", "tc_new", "mi_new"};

std::string_view NameOf(const CodeFile::Function& function) {
  return function.symbol.substr(0, function.symbol.find('@'));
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

std::map<uint64_t, HeapCall> FindAllocatorFunctions(CodeFile* file) {
  const std::vector<CodeFile::Function>& functions = file->Functions();
  const auto has = [&](std::string_view name) {
    return std::ranges::any_of(functions,
                               [&](const auto& function) { return NameOf(function) == name; });
  };
  // The dynamic linker has stand-ins for these two and for calloc and realloc, but no more.
  if (!has("malloc") || !has("free") ||
      !(has("memalign") || has("aligned_alloc") || has("posix_memalign") ||
        has("malloc_usable_size")))
    return {};
  const bool has_own_new = std::ranges::any_of(kMarksOfOwnNew, has);
  std::map<uint64_t, HeapCall> found;
  for (const CodeFile::Function& function : functions) {
    const std::optional<HeapCall> call = CallOf(NameOf(function), has_own_new);
    const std::optional<uint64_t> offset = file->OffsetOfAddress(function.address);
    if (call && offset) found.emplace(*offset, *call);
  }
  return found;
}

}  // namespace tracerd
