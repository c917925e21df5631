#ifndef TRACERD_ANALYSIS_IMPORTERS_CGROUP_TRACKER_H_
#define TRACERD_ANALYSIS_IMPORTERS_CGROUP_TRACKER_H_

#include <cstdint>
#include <string_view>
#include <unordered_map>

#include "analysis/model/trace_model.h"

namespace tracerd {

// Gives each cgroup's path an ID. One that is removed and made again keeps it.
class CgroupTracker {
 public:
  explicit CgroupTracker(TraceModel* trace) : trace_(trace) {}

  // Adds it and its ancestors if they are new. An empty path gives kNone.
  uint32_t Find(std::string_view path);

 private:
  uint32_t FindChild(uint32_t parent, std::string_view path);

  TraceModel* const trace_;
  std::unordered_map<StringId, uint32_t> ids_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_IMPORTERS_CGROUP_TRACKER_H_
