// What a census needs of cgroups: their paths, and those that were removed and still linger.

#ifndef TRACERD_PROBES_CENSUS_CGROUP_OBJECTS_H_
#define TRACERD_PROBES_CENSUS_CGROUP_OBJECTS_H_

#include "probes/census/file_census.h"
#include "probes/census/kernel_objects.h"

namespace tracerd {

// A removed cgroup stays for as long as a page or an object is charged to it. It adds those to
// `objects`, and returns the paths of the others.
CgroupPaths WalkCgroups(const Procfs& proc, KernelObjects* objects);

}  // namespace tracerd

#endif  // TRACERD_PROBES_CENSUS_CGROUP_OBJECTS_H_
