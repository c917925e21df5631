// Paths of cgroups, such as "/system.slice/nginx.service". The root is "/".

#ifndef TRACERD_BASE_CGROUP_PATH_H_
#define TRACERD_BASE_CGROUP_PATH_H_

#include <string>
#include <string_view>

#include "base/strings.h"

namespace tracerd {

// With one slash before each name, and none at the end.
inline std::string NormalizeCgroupPath(std::string_view path) {
  std::string normal;
  for (const std::string_view name : Split(path, "/")) {
    if (name != ".") normal.append("/").append(name);
  }
  return normal.empty() ? "/" : normal;
}

// Whether `path` is `top`, or below it.
inline bool IsWithinCgroup(std::string_view path, std::string_view top) {
  if (top == "/" || path == top) return true;
  return path.starts_with(top) && path[top.size()] == '/';
}

// The name of its unit or its container, unless it has none or its path ends with that anyway.
inline std::string_view PreferCgroupName(std::string_view path, std::string_view name) {
  return name.empty() || path.substr(path.rfind('/') + 1) == name ? path : name;
}

}  // namespace tracerd

#endif  // TRACERD_BASE_CGROUP_PATH_H_
