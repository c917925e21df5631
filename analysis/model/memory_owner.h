#ifndef TRACERD_ANALYSIS_MODEL_MEMORY_OWNER_H_
#define TRACERD_ANALYSIS_MODEL_MEMORY_OWNER_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/model/ids.h"
#include "analysis/model/memory_category.h"

namespace tracerd {

// A part of one category at one moment: what it is, and who took it. With neither a name nor a
// process, it is the part that nothing explains.
struct MemoryOwner {
  int64_t ts = 0;
  Category category = Category::kUnaccounted;
  // A file, a slab cache, a purpose or a kernel function.
  std::string name;
  // The name is "A or B".
  bool has_alternatives = false;
  // What sort of thing the name is, if an inventory has it.
  std::string_view kind;
  // The kernel function that asked for it, if samples tell.
  std::string_view allocator;
  // Who took it or, where that is not known, its first holder.
  uint32_t upid = kNone;
  bool is_only_holder = false;
  uint32_t cgroup = kNone;
  std::vector<uint32_t> holders;
  int64_t size = 0;
  // Since the trace or the focus began.
  int64_t growth = 0;
  // The square of the standard error of `size`. Empty for an estimate whose error is not known.
  std::optional<double> variance = 0;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MODEL_MEMORY_OWNER_H_
