// Which cgroup a user means by --cgroup, in a trace or in a history.

#ifndef TRACERD_ANALYSIS_MODEL_CGROUP_CHOICE_H_
#define TRACERD_ANALYSIS_MODEL_CGROUP_CHOICE_H_

#include <map>
#include <string>

#include "base/status.h"

namespace tracerd {

// `names` has the name of each cgroup's unit or container, by its path. `wanted` is a path, such a
// name, a container's ID, or the end of a path. Returns the cgroup's path, which is empty if there
// is none. The error is for several, and goes on a sentence: "has several cgroups named".
Result<std::string> ChooseCgroup(const std::map<std::string, std::string>& names,
                                 const std::string& wanted);

// As a trace has it: without the place where cgroups are mounted.
std::string PathOfWantedCgroup(const std::string& wanted);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MODEL_CGROUP_CHOICE_H_
