#include "probes/procfs/cgroup_tree.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <mutex>

#include "base/cgroup_path.h"
#include "base/files.h"
#include "probes/procfs/mounts.h"

namespace tracerd {
namespace {

bool NamesMemory(std::string_view controllers) {
  return std::ranges::count(Split(controllers, ","), "memory") != 0;
}

// How many levels a mount's root lies above that of the namespace, as "/../.." does. It is negative
// for one below, and empty for one beside it.
std::optional<int64_t> MeasureHeight(std::string_view root) {
  const std::vector<std::string_view> names = Split(root, "/");
  const int64_t ups = std::ranges::count(names, "..");
  if (ups == 0) return -std::ssize(names);
  return ups == std::ssize(names) ? std::optional(ups) : std::nullopt;
}

// A process keeps its namespace, and this is asked for each new task.
std::string RecallNamespaceRoot(const Procfs& proc) {
  static auto* const mutex = new std::mutex;
  static auto* const roots = new std::map<std::string, std::string>;
  const std::lock_guard lock(*mutex);
  const auto [entry, is_new] = roots->try_emplace(proc.PathOf("/"), "/");
  if (is_new && !proc.HasKernelCgroupPaths()) {
    if (const Result<CgroupTree> tree = CgroupTree::Find(proc); tree.ok())
      entry->second = tree->namespace_root();
  }
  return entry->second;
}

}  // namespace

CgroupMembership ParseMembership(std::string_view text) {
  constexpr std::string_view kRemovedMark = " (deleted)";
  CgroupMembership unified;
  // HIERARCHY:CONTROLLERS:PATH
  for (const std::string_view line : Split(text, "\n")) {
    const size_t first_colon = line.find(':');
    const size_t second_colon = line.find(':', first_colon + 1);
    if (second_colon == std::string_view::npos) continue;
    std::string_view path = line.substr(second_colon + 1);
    if (path.ends_with(kRemovedMark)) path.remove_suffix(kRemovedMark.size());
    if (NamesMemory(line.substr(first_colon + 1, second_colon - first_colon - 1)))
      return {LeadingNumber(line), std::string(path)};
    if (line.starts_with("0::")) unified.path = path;
  }
  return unified;
}

std::string ReadCgroupOfTask(const Procfs& proc, int32_t tid) {
  std::string path = ParseMembership(proc.ReadTaskFile(tid, "cgroup")).path;
  const std::string root = RecallNamespaceRoot(proc);
  if (path.empty() || root == "/") return path;
  return NormalizeCgroupPath(std::filesystem::path(root + path).lexically_normal().string());
}

Result<CgroupTree> CgroupTree::Find(const Procfs& proc) {
  CgroupTree tree;
  tree.proc_ = proc;
  // A container may have its own part of the hierarchy, and the machine's too.
  std::optional<std::pair<bool, std::optional<int64_t>>> best;
  for (const Mount& mount : ParseMounts(proc.Read("/proc/self/mountinfo"))) {
    const bool is_version_1 = mount.type == "cgroup" && NamesMemory(mount.options);
    const std::pair rank(is_version_1, MeasureHeight(mount.root));
    if ((!is_version_1 && mount.type != "cgroup2") || (best && rank <= *best)) continue;
    best = rank;
    tree.mount_point_ = mount.point;
    tree.top_ = mount.root;
    tree.is_version_1_ = is_version_1;
  }
  if (!best) return Error("no cgroup file system is mounted");
  if (best->second > 0) tree.FindNamespaceRoot(*best->second);
  return tree;
}

// The kernel does not tell a namespace where it is, so this process looks for itself.
void CgroupTree::FindNamespaceRoot(size_t depth) {
  const std::string own = ParseMembership(proc_.Read("/proc/self/cgroup")).path;
  if (own.starts_with("/..")) return;
  const std::string seen_top = std::exchange(top_, "/");
  const std::string found = FindOwnBelow(top_, depth + Split(own, "/").size());
  if (found.empty() || (own != "/" && !found.ends_with(own))) {
    top_ = seen_top;
  } else {
    namespace_root_ = own == "/" ? found : found.substr(0, found.size() - own.size());
  }
}

std::string CgroupTree::FindOwnBelow(const std::string& cgroup, size_t depth) const {
  if (depth == 0) {
    const std::string members = Read(cgroup, "cgroup.procs");
    return std::ranges::count(Split(members), std::to_string(getpid())) != 0 ? cgroup : "";
  }
  for (const std::string& child : ListChildren(cgroup)) {
    if (std::string found = FindOwnBelow(child, depth - 1); !found.empty()) return found;
  }
  return "";
}

bool CgroupTree::HasKernelPaths() const {
  if (namespace_root_ == "/") return proc_.HasKernelCgroupPaths();
  // Only the true root has the first of these files, and only it lacks the second.
  return is_version_1_ ? !Read(top_, "cgroup.sane_behavior").empty()
                       : Read(top_, "cgroup.events").empty();
}

std::string CgroupTree::DirectoryOf(std::string_view cgroup) const {
  if (top_ != "/") cgroup.remove_prefix(top_.size());
  return proc_.PathOf(mount_point_ + std::string(cgroup));
}

Result<std::string> CgroupTree::Resolve(std::string_view wanted) const {
  std::string cgroup = NormalizeCgroupPath(wanted);
  if (IsWithinCgroup(cgroup, mount_point_))
    cgroup = NormalizeCgroupPath(top_ + cgroup.substr(mount_point_.size()));
  std::error_code ignored;
  if (!IsWithinCgroup(cgroup, top_) || !std::filesystem::is_directory(DirectoryOf(cgroup), ignored))
    return Error("there is no cgroup {} in {}", Printable(cgroup), mount_point_);
  return cgroup;
}

std::string CgroupTree::Read(const std::string& cgroup, std::string_view file) const {
  return ReadFile(fmt::format("{}/{}", DirectoryOf(cgroup), file)).value_or("");
}

std::vector<std::string> CgroupTree::ListChildren(const std::string& cgroup) const {
  // A directory has a link for each child beside these. Listing its dozens of files costs far more.
  constexpr nlink_t kLinksOfLeaf = 2;
  const std::string directory = DirectoryOf(cgroup);
  std::vector<std::string> children;
  struct stat info {};
  if (stat(directory.c_str(), &info) != 0 || info.st_nlink == kLinksOfLeaf) return children;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(directory, error), end; !error && entry != end;
       entry.increment(error)) {
    if (std::error_code gone; entry->is_directory(gone))
      children.push_back((cgroup == "/" ? "" : cgroup) + "/" + entry->path().filename().string());
  }
  return children;
}

uint64_t CgroupTree::InodeOf(const std::string& cgroup) const {
  struct stat info {};
  return stat(DirectoryOf(cgroup).c_str(), &info) == 0 ? info.st_ino : 0;
}

std::vector<int32_t> CgroupTree::ListThreads(const std::string& cgroup) const {
  std::vector<int32_t> threads;
  for (std::vector<std::string> pending{cgroup}; !pending.empty();) {
    const std::string next = std::move(pending.back());
    pending.pop_back();
    const std::string list = Read(next, is_version_1_ ? "tasks" : "cgroup.threads");
    for (const std::string_view id : Split(list)) {
      if (const int32_t tid = proc_.Translate(LeadingNumber(id)); tid != 0) threads.push_back(tid);
    }
    for (std::string& child : ListChildren(next)) pending.push_back(std::move(child));
  }
  return threads;
}

}  // namespace tracerd
