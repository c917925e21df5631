#ifndef TRACERD_ANALYSIS_IMPORTERS_CGROUP_TRACKER_H_
#define TRACERD_ANALYSIS_IMPORTERS_CGROUP_TRACKER_H_

#include <cstdint>
#include <map>
#include <string>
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
  // Gives a pod's or a container's own cgroup, and those below it, the name that the node has.
  void Name(uint32_t cgroup, std::string_view name);

 private:
  uint32_t FindChild(uint32_t parent, std::string_view path);
  void Keep(std::string_view path, std::string_view name);
  StringId ChooseName(std::string_view path) const;
  std::string_view FindGivenName(std::string_view path) const;

  TraceModel* const trace_;
  std::unordered_map<StringId, uint32_t> ids_;
  // By path.
  std::map<std::string, std::string, std::less<>> given_names_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_IMPORTERS_CGROUP_TRACKER_H_
