// What the account's results are called, in tables and in sentences alike.

#ifndef TRACERD_ANALYSIS_SQL_MEMORY_NAMES_H_
#define TRACERD_ANALYSIS_SQL_MEMORY_NAMES_H_

#include <fmt/core.h>

#include <span>
#include <string>
#include <string_view>

#include "analysis/memory/account/totals.h"
#include "analysis/memory/owners/owner.h"
#include "analysis/sql/container_file_names.h"

namespace tracerd {

// These stand where a program's name does.
inline constexpr std::string_view kBeforeExec = "(before exec)";
inline constexpr std::string_view kUnmappedShmem = "(tmpfs and memfd)";
inline constexpr std::string_view kUnnamedProgram = "unknown";

// "shared memory", "page tables".
inline std::string_view CategoryInWords(Category category) {
  constexpr ByCategory<std::string_view> kWords = {{"free memory",
                                                    "anonymous memory",
                                                    "cached files",
                                                    "shared memory",
                                                    "swap cache",
                                                    "compressed memory in zram",
                                                    "compressed memory in zswap",
                                                    "reclaimable kernel memory",
                                                    "kernel memory",
                                                    "page tables",
                                                    "kernel stacks",
                                                    "kernel memory from vmalloc",
                                                    "per-CPU kernel memory",
                                                    "huge pages",
                                                    "TCP socket buffers",
                                                    "DMA-BUFs",
                                                    "GPU memory",
                                                    "ZFS's ARC",
                                                    "the hypervisor's balloon",
                                                    "tracerd's rings",
                                                    "kernel memory that meminfo does not list"}};
  return kWords[category];
}

inline std::string_view NameOf(const TraceModel& trace, const ProgramMemory& program) {
  if (program.kind == ProgramMemory::Kind::kBeforeExec) return kBeforeExec;
  if (program.kind == ProgramMemory::Kind::kUnmappedShmem) return kUnmappedShmem;
  return program.program == StringId::kNull ? kUnnamedProgram : trace.strings[program.program];
}

inline std::string NameOf(const TraceModel& trace, const MemoryOwner& owner) {
  if (owner.kind == Thing::kHeap)
    return std::string(trace.strings[trace.processes[owner.upid].display_name]);
  if (owner.kind == Thing::kSwappedPages) return "swapped pages";
  if (owner.kind == Thing::kFreedPages) return "freed pages";
  return owner.kind == Thing::kSmallerThings ? "(smaller ones)"
                                             : NameAsItsContainerDoes(trace, owner);
}

// "NAME (pid 12), ... and 8 more". It passes over kNone.
inline std::string NameWithIds(const TraceModel& trace, std::span<const uint32_t> upids,
                               int64_t more = 0) {
  std::string text;
  for (const uint32_t upid : upids) {
    if (upid == kNone) continue;
    const std::string_view name = trace.strings[trace.processes[upid].display_name];
    text += fmt::format("{}{} (pid {})", text.empty() ? "" : ", ",
                        name.empty() ? "an unnamed process" : name, trace.processes[upid].pid);
  }
  return text.empty() || more == 0 ? text : fmt::format("{} and {} more", text, more);
}

// As that, but with only the first of more than two.
inline std::string NameHolders(const TraceModel& trace, const MemoryOwner& held) {
  const int64_t others = std::ssize(held.holders) - 1 + held.more_holders;
  if (held.holders.empty() || others <= 1)
    return NameWithIds(trace, held.holders, held.more_holders);
  return NameWithIds(trace, {held.holders.data(), 1}, others);
}

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_SQL_MEMORY_NAMES_H_
