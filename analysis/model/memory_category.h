// The kinds of memory. Every byte of a machine is of exactly one.

#ifndef TRACERD_ANALYSIS_MODEL_MEMORY_CATEGORY_H_
#define TRACERD_ANALYSIS_MODEL_MEMORY_CATEGORY_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace tracerd {

enum class Category : uint8_t {
  kFree,
  kAnon,
  kPageCache,
  kShmem,
  kSwapCache,
  kZram,
  kZswap,
  kSlabReclaimable,
  kSlabUnreclaimable,
  kPageTables,
  kKernelStacks,
  kVmalloc,
  kPercpu,
  kHugetlb,
  kSockets,
  kDmabuf,
  kGpu,
  kZfsArc,
  kBalloon,
  kTracer,
  kUnaccounted,
};

// As SQL has them.
inline constexpr std::array<std::string_view, 21> kCategoryNames = {"free",
                                                                    "anon",
                                                                    "page_cache",
                                                                    "shmem",
                                                                    "swap_cache",
                                                                    "zram",
                                                                    "zswap",
                                                                    "slab_reclaimable",
                                                                    "slab_unreclaimable",
                                                                    "page_tables",
                                                                    "kernel_stacks",
                                                                    "vmalloc",
                                                                    "percpu",
                                                                    "hugetlb",
                                                                    "sockets",
                                                                    "dmabuf",
                                                                    "gpu",
                                                                    "zfs_arc",
                                                                    "balloon",
                                                                    "tracer",
                                                                    "unaccounted"};

inline std::string_view NameOf(Category category) {
  return kCategoryNames[static_cast<size_t>(category)];
}

// What sort of thing holds some memory.
enum class Thing : uint8_t {
  // An inventory lists these.
  kTmpfsFile,
  kDeletedFile,
  kTmpfsDirectory,
  kMemfd,
  kSystemVSegment,
  kSharedMapping,
  kSlabCache,
  kVmallocCaller,
  kHugePageMapping,
  kSharedPages,
  kCachedFile,
  kDeletedCachedFile,
  // Those below a directory or, without a name, all the rest.
  kCachedFiles,
  kCachedDevice,
  // The kernel's objects, by who holds them.
  kSocketQueues,
  kPipeBuffers,
  kBpfMaps,
  kRings,
  kWatches,
  kZombies,
  kThreads,
  kPageTables,
  kDyingCgroups,
  kOpenFiles,
  // Samples tell what pages are for, or else which kernel function asked for them.
  kPurpose,
  kFunction,
  // One of several listed things.
  kAlternatives,
  kSmallerThings,
  kHeap,
  kSwappedPages,
  // Those of a heap that were given up with MADV_FREE.
  kFreedPages,
  kUnnamed,
};

inline bool IsListed(Thing kind) { return kind < Thing::kPurpose; }
inline bool IsKernelObject(Thing kind) { return kind >= Thing::kSocketQueues && IsListed(kind); }

// As SQL has it. Empty for those that no inventory lists.
inline std::string_view NameOf(Thing kind) {
  constexpr std::string_view kNames[] = {
      "tmpfs file",       "deleted file",   "tmpfs directory", "memfd",
      "System V segment", "shared mapping", "slab cache",      "vmalloc caller",
      "mapping",          "shared pages",   "cached file",     "deleted cached file",
      "cached files",     "cached device",  "socket queues",   "pipe buffers",
      "BPF maps",         "rings",          "watches",         "zombies",
      "threads",          "page tables",    "removed cgroups", "open files"};
  return IsListed(kind) ? kNames[static_cast<size_t>(kind)] : "";
}

// The recorder lists these apart from their slab cache.
inline constexpr std::string_view kNegativeDentries = "negative dentries";

// The purpose of sampled pages that were cached to be written, and not read.
inline constexpr std::string_view kWrittenFiles = "written files";

// What is known of some cached files, as fractions of their size. The parts overlap.
struct CacheFractions {
  // What the kernel cannot drop at once.
  double Undroppable() const { return std::min(dirty + writeback + locked, 1.0); }

  double dirty = 0;
  double writeback = 0;
  double mapped = 0;
  double locked = 0;
  std::optional<double> active;
};

// A value for each category.
template <typename T>
struct ByCategory {
  T& operator[](Category category) { return values[static_cast<size_t>(category)]; }
  const T& operator[](Category category) const { return values[static_cast<size_t>(category)]; }

  std::array<T, kCategoryNames.size()> values{};
};

inline constexpr std::array<Category, kCategoryNames.size()> kCategories = [] {
  std::array<Category, kCategoryNames.size()> all{};
  for (size_t i = 0; i < all.size(); ++i) all[i] = static_cast<Category>(i);
  return all;
}();

// Keeps sums of sizes in range, whatever a trace says.
inline constexpr int64_t kLargestSize = int64_t{1} << 46;

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MODEL_MEMORY_CATEGORY_H_
