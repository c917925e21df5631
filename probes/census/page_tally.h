// What the sampled frames of one census were used for.

#ifndef TRACERD_PROBES_CENSUS_PAGE_TALLY_H_
#define TRACERD_PROBES_CENSUS_PAGE_TALLY_H_

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace tracerd {

enum class PageUse : uint8_t { kAnonymous, kCached, kShared, kSlab, kOther };

// A sampled page of a file, on a disk or in shared memory.
struct FilePage {
  // Its file's `struct address_space`. Zero if that is not known.
  uint64_t mapping = 0;
  // The inode of its cgroup.
  uint64_t cgroup = 0;
  bool is_dirty = false;
  bool is_under_writeback = false;
  bool is_mapped = false;
  bool is_active = false;
  bool is_locked = false;
};

struct PageTally {
  void Add(PageUse use, const FilePage& page = {});
  uint64_t SizeOf(PageUse use) const { return counts[static_cast<size_t>(use)] * interval; }

  // What each sample stands for.
  uint64_t interval = 0;
  std::array<uint64_t, 5> counts{};
  std::vector<FilePage> cached;
  std::vector<FilePage> shared;
};

// The texts of /proc/meminfo on both sides of a census.
struct MeminfoAround {
  std::string_view before;
  std::string_view after;
};

// If its sums are not the kernel's own, then the pages were misread.
Status CheckAgainstMeminfo(const PageTally& tally, const MeminfoAround& meminfo);
// With the multi-generational LRU, no flag says that a page is active.
bool TellsActivePages(const PageTally& tally, const MeminfoAround& meminfo);

}  // namespace tracerd

#endif  // TRACERD_PROBES_CENSUS_PAGE_TALLY_H_
