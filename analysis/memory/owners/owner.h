#ifndef TRACERD_ANALYSIS_MEMORY_OWNERS_OWNER_H_
#define TRACERD_ANALYSIS_MEMORY_OWNERS_OWNER_H_

#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/model/ids.h"
#include "analysis/model/memory_category.h"
#include "analysis/model/string_pool.h"

namespace tracerd {

// A part of one category at one moment: what it is, and who took it.
struct MemoryOwner {
  // The part of a category that nothing explains.
  bool is_unexplained() const { return kind == Thing::kUnnamed && upid == kNone; }
  bool is_exact() const { return variance == 0; }
  int64_t Part(double fraction) const { return std::llround(fraction * static_cast<double>(size)); }
  void Rename(Thing new_kind, std::string new_name) {
    kind = new_kind;
    name = std::move(new_name);
  }

  int64_t ts = 0;
  Category category = Category::kUnaccounted;
  Thing kind = Thing::kUnnamed;
  // Of a file, a slab cache, a purpose or a kernel function. Alternatives have kOr between them.
  std::string name;
  // The kernel function that asked for it, if samples tell.
  StringId allocator = StringId::kNull;
  // Who took it or, where that is not known, its first holder.
  uint32_t upid = kNone;
  bool is_only_holder = false;
  // Cached files that its process wrote, and did not read.
  bool is_written = false;
  bool has_exited = false;
  uint32_t cgroup = kNone;
  // A census has told where it is charged. Otherwise that is its process's cgroup.
  bool is_charge_known = false;
  std::vector<uint32_t> holders;
  // Beyond those.
  int64_t more_holders = 0;
  int64_t size = 0;
  // Since the window began.
  int64_t growth = 0;
  // The square of the standard error of `size`. Empty for an estimate whose error is not known.
  std::optional<double> variance = 0;
  // Of the kernel's objects.
  int64_t count = 0;
  // Only a census tells.
  std::optional<CacheFractions> cache;
  // These two are for one that has been merged from several. The rest is then its largest piece's.
  int64_t processes = 0;
  bool has_more_names = false;
};

inline constexpr std::string_view kOr = " or ";

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MEMORY_OWNERS_OWNER_H_
