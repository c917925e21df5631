#ifndef TRACERD_ANALYSIS_HISTORY_CGROUP_NAMES_H_
#define TRACERD_ANALYSIS_HISTORY_CGROUP_NAMES_H_

#include <map>
#include <string>

#include "analysis/history/moment.h"

namespace tracerd::history {

// The names of containers and units, by their cgroups' paths.
class CgroupNames {
 public:
  // `series` is a map by SeriesKey.
  template <typename Map>
  explicit CgroupNames(const Map& series) {
    for (auto next = series.lower_bound({Topic::kCgroup});
         next != series.end() && next->first.topic == Topic::kCgroup; ++next)
      Add(next->first.cgroup, next->first.name);
  }

  void Add(const std::string& path, const std::string& name);
  // Empty if it has none, or if its path ends with it.
  std::string FindContainer(const std::string& path) const;
  std::string NameOrPath(const std::string& path) const;

  const std::map<std::string, std::string>& by_path() const { return names_; }

 private:
  std::map<std::string, std::string> names_;
};

}  // namespace tracerd::history

#endif  // TRACERD_ANALYSIS_HISTORY_CGROUP_NAMES_H_
