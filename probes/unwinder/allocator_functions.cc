#include "probes/unwinder/allocator_functions.h"

#include <algorithm>
#include <map>

#include "elf/function_exits.h"
#include "probes/bpf/messages.h"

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
    {"reallocarray", kCallReallocArray},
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

HeapExit KindOf(FunctionExit exit) {
  if (exit == FunctionExit::kReturn) return kExitReturn;
  return exit == FunctionExit::kUnknownJump ? kExitUnknownJump : kExitReturnOfFirstArgument;
}

// `kinds` is by address.
void AddProbes(const CodeFile& file, const std::map<uint64_t, uint32_t>& kinds,
               google::protobuf::RepeatedPtrField<unwinder::Reply::Probe>* probes) {
  for (const auto& [address, kind] : kinds) {
    const std::optional<uint64_t> offset = file.OffsetOfAddress(address);
    if (!offset) continue;
    unwinder::Reply::Probe* const probe = probes->Add();
    probe->set_offset(*offset);
    probe->set_kind(kind);
  }
}

}  // namespace

bool HasOtherAllocator(CodeFile* file) {
  // jemalloc has the first, and tcmalloc and mimalloc have the second.
  return HasFunction(file, "mallctl") || HasFunction(file, "new_nothrow");
}

std::optional<unwinder::Reply::Allocator> FindAllocator(CodeFile* file) {
  const auto has = [&](std::string_view name) { return HasFunction(file, name); };
  // The dynamic linker has stand-ins for malloc and free, but for none of these.
  const bool is_whole =
      has("memalign") || has("aligned_alloc") || has("posix_memalign") || has("malloc_usable_size");
  if (!has("malloc") || !has("free") || !is_whole) return std::nullopt;
  // Their `new` does not call malloc.
  const bool has_own_new = HasOtherAllocator(file);
  const ExitFinder finder(file);
  unwinder::Reply::Allocator allocator;
  std::map<uint64_t, uint32_t> entries;
  std::map<uint64_t, uint32_t> exits;
  for (const CodeFile::Function& function : file->Functions()) {
    const std::optional<HeapCall> call = CallOf(NameOf(function), has_own_new);
    if (!call || !entries.emplace(function.address, *call).second || *call == kCallFree) continue;
    const Result<ExitFinder::Exits> found = finder.ExitsOf(function.address);
    // Without one of its functions, the heap would be wrong.
    if (!found.ok()) {
      allocator.set_obstacle(fmt::format("the returns of its {} cannot be found, since {}",
                                         NameOf(function), found.status().message()));
      return allocator;
    }
    for (const auto& [address, exit] : *found) exits[address] = KindOf(exit);
  }
  AddProbes(*file, entries, allocator.mutable_entry());
  AddProbes(*file, exits, allocator.mutable_exit());
  return allocator;
}

}  // namespace tracerd
