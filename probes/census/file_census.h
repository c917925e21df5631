// Turns the sampled pages of files into an inventory's items.
//
// The samples only have to find a large file: the kernel knows how many of its pages are in memory.
// Small files are found by chance, so they are summed up by directory, with an error.

#ifndef TRACERD_PROBES_CENSUS_FILE_CENSUS_H_
#define TRACERD_PROBES_CENSUS_FILE_CENSUS_H_

#include <cstdint>
#include <map>
#include <string>

#include "probes/census/inventory.h"
#include "probes/census/kernel_files.h"
#include "probes/census/page_tally.h"

namespace tracerd {

// Paths, by inode.
using CgroupPaths = std::map<uint64_t, std::string>;

// `files` is null if the pages have no files. Then each cgroup gets one item.
void AddCachedFiles(const PageTally& tally, bool tells_active, KernelFiles* files,
                    const CgroupPaths& cgroups, Inventory* inventory);

// Gives the shared memory that is listed its cgroup, and adds what no listing could reach.
void AddSharedPages(const PageTally& tally, KernelFiles* files, const CgroupPaths& cgroups,
                    Inventory* inventory);

}  // namespace tracerd

#endif  // TRACERD_PROBES_CENSUS_FILE_CENSUS_H_
