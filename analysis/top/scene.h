// All that a screen of `top` is drawn from.

#ifndef TRACERD_ANALYSIS_TOP_SCENE_H_
#define TRACERD_ANALYSIS_TOP_SCENE_H_

#include <set>
#include <string>
#include <vector>

#include "analysis/history/course.h"

namespace tracerd::top {

// What the history has.
struct Scene {
  int64_t time() const { return course.end_time(); }

  // It ends at the moment in view, and is never empty.
  history::Course course;
  // These two are of all times.
  std::vector<history::Incident> incidents;
  std::vector<history::Gap> gaps;
  std::string directory;
};

enum class Tab : uint8_t { kHolders, kPrograms, kCgroups, kIncidents };
inline constexpr std::string_view kTabNames[] = {"Holders", "Programs", "Cgroups", "Incidents"};

// What the user has chosen.
struct Choices {
  bool sorts_by_growth() const { return tabs_by_growth.contains(tab); }

  // How far back the curves and the growth reach.
  int64_t span = 10 * kMinute;
  Tab tab = Tab::kHolders;
  std::set<Tab> tabs_by_growth;
  std::string filter;
  // Only this one and those below it. Empty for all.
  std::string cgroup;
  // By ListRow::id.
  std::set<std::string> open_rows;
};

}  // namespace tracerd::top

#endif  // TRACERD_ANALYSIS_TOP_SCENE_H_
