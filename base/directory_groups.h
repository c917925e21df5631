// Makes a few names of many paths.

#ifndef TRACERD_BASE_DIRECTORY_GROUPS_H_
#define TRACERD_BASE_DIRECTORY_GROUPS_H_

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace tracerd {

struct SizedPath {
  std::string_view path;
  int64_t size = 0;
};

// Returns the group of each path. One that has `least` is its own. Smaller ones go by the deepest
// directory in which they have as much together, and the rest by the empty name.
std::vector<std::string_view> GroupByDirectory(std::span<const SizedPath> paths, int64_t least);

// Empty at the top, and for a name that is no path.
std::string_view ParentDirectoryOf(std::string_view path);

}  // namespace tracerd

#endif  // TRACERD_BASE_DIRECTORY_GROUPS_H_
