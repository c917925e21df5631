#include "analysis/sql/container_file_names.h"

#include <fmt/core.h>

#include <optional>
#include <set>

namespace tracerd {
namespace {

// How the container of a file knows `directory`, which is that file or above it. Empty if the
// container sees only a part of the directory.
std::optional<std::string> NameDirectory(const TraceModel& trace, std::string_view directory,
                                         std::string_view file_name, const ContainerFile& file) {
  const std::string_view rest = file_name.substr(directory.size());
  std::string_view path = trace.strings[file.path];
  if (!path.ends_with(rest)) return std::nullopt;
  path.remove_suffix(rest.size());
  return fmt::format("{}:{}", trace.strings[trace.cgroups[file.cgroup].container],
                     path.empty() ? "/" : path);
}

}  // namespace

std::string NameAsItsContainerDoes(const TraceModel& trace, const MemoryOwner& thing) {
  const std::string& name = thing.name;
  if (!name.starts_with('/')) return name;
  const auto& files = trace.memory.container_files;
  auto [next, end] = files.equal_range(name);
  const bool is_directory = next == end;
  if (is_directory) {
    // Those below it, since '0' follows '/'.
    next = files.lower_bound(name + "/");
    end = files.lower_bound(name + "0");
  }
  // A private tmpfs has the same name in each container, and the machine may have that name too.
  std::set<std::string> of_any;
  std::set<std::string> of_charged;
  for (; next != end; ++next) {
    const auto& [file_name, file] = *next;
    const std::optional<std::string> seen = NameDirectory(trace, name, file_name, file);
    if (!seen) return name;
    if (trace.IsInCgroup(thing.cgroup, file.cgroup)) of_charged.insert(*seen);
    const bool is_private = file_name == trace.strings[file.path];
    // A directory may also hold files that no container has.
    if (!is_private && !is_directory) of_any.insert(*seen);
  }
  const std::set<std::string>& names = of_charged.empty() ? of_any : of_charged;
  return names.size() == 1 ? *names.begin() : name;
}

}  // namespace tracerd
