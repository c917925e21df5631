// What the data source tracerd.memory has recorded, but for counters. Lists are in the order of
// time.

#ifndef TRACERD_ANALYSIS_MODEL_MEMORY_RECORDS_H_
#define TRACERD_ANALYSIS_MODEL_MEMORY_RECORDS_H_

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "analysis/model/ids.h"
#include "analysis/model/memory_category.h"
#include "analysis/model/string_pool.h"

namespace tracerd {

// The rows of one moment, of rows that are in the order of time.
template <typename Row>
std::span<const Row> RowsAt(const std::vector<Row>& rows, int64_t ts) {
  return {std::ranges::lower_bound(rows, ts, {}, &Row::ts),
          std::ranges::upper_bound(rows, ts, {}, &Row::ts)};
}

// One thread's sampled pages from one kernel stack.
struct SampledOwner {
  // Empty if the stack does not tell.
  std::optional<Category> category;
  // Such as "pipe buffers". Null if there is nothing to add to the category.
  StringId purpose = StringId::kNull;
  // The kernel function that asked for the pages.
  StringId allocator = StringId::kNull;
  // From the root to the leaf, joined by ";".
  StringId stack = StringId::kNull;
  uint32_t upid = kNone;
  uint32_t cgroup = kNone;
};

// What an owner holds from `ts` on.
struct SampleChange {
  int64_t ts = 0;
  uint32_t owner = kNone;
  int64_t size = 0;
  int64_t change = 0;
  // The square of the standard error of `size`.
  double variance = 0;
};

struct InventoryItemRow {
  int64_t ts = 0;
  Category category = Category::kShmem;
  // Such as "tmpfs file" or "slab cache".
  std::string_view kind;
  StringId name = StringId::kNull;
  int64_t size = 0;
  // When the recording began, which may be before the file does.
  int64_t size_at_start = 0;
  bool was_written = false;
  // The upids of some that have it open or mapped.
  std::vector<uint32_t> holders;
};

// The kernel's stack when it chose a victim has told whose limit was reached.
struct OomContext {
  int64_t ts = 0;
  std::optional<bool> is_at_cgroup_limit;
  // Someone asked for it with SysRq, and no limit was reached.
  bool is_forced = false;
};

struct MemoryRecords {
  // What a sample stands for. Zero if pages were not sampled.
  int64_t sample_interval = 0;
  bool has_lost_samples = false;
  std::vector<SampledOwner> owners;
  std::vector<SampleChange> changes;
  // An inventory may have no items.
  std::vector<int64_t> inventory_times;
  std::vector<InventoryItemRow> items;
  std::vector<OomContext> oom_contexts;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MODEL_MEMORY_RECORDS_H_
