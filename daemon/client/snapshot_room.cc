#include "daemon/client/snapshot_room.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/files.h"
#include "probes/procfs/procfs.h"

namespace tracerd {
namespace {

bool IsOnTmpfs(const std::string& path) {
  struct statfs filesystem {};
  return statfs(path.c_str(), &filesystem) == 0 && filesystem.f_type == TMPFS_MAGIC;
}

// On the machine, and under the limits of this process's cgroups.
uint64_t AvailableMemory() {
  const Procfs proc;
  int64_t available = LeadingNumber(ValueOf(proc.Read("/proc/meminfo"), "MemAvailable")) << 10;
  const std::string cgroups = proc.Read("/proc/self/cgroup");
  std::string directory = "/sys/fs/cgroup";
  const auto apply_limit = [&] {
    if (const int64_t limit = LeadingNumber(proc.Read(directory + "/memory.max")); limit != 0)
      available =
          std::min(available, limit - LeadingNumber(proc.Read(directory + "/memory.current")));
  };
  apply_limit();
  for (const std::string_view level : Split(ValueOf(cgroups, "0:"), "/")) {
    directory += fmt::format("/{}", level);
    apply_limit();
  }
  return std::max<int64_t>(available, 0);
}

uint64_t AvailableSpace(const std::string& directory) {
  struct statfs filesystem {};
  statfs(directory.c_str(), &filesystem);
  const bool has_no_limit = filesystem.f_blocks == 0;
  return has_no_limit ? UINT64_MAX : uint64_t{filesystem.f_bavail} * filesystem.f_bsize;
}

}  // namespace

SnapshotRoom::SnapshotRoom(std::string directory, uint64_t size)
    : directory_(std::move(directory)), size_(size), is_in_memory_(IsOnTmpfs(directory_)) {}

void SnapshotRoom::Prepare() {
  if (!is_in_memory_ || file_.valid()) return;
  if (std::min(AvailableMemory(), AvailableSpace(directory_)) < 2 * size_) return;
  file_ = OpenFile(directory_, O_WRONLY | O_TMPFILE, 0600).value_or({});
  if (fallocate(file_.get(), FALLOC_FL_KEEP_SIZE, 0, static_cast<off_t>(size_)) != 0) file_.Reset();
}

Result<UniqueFd> SnapshotRoom::Take(const std::string& path) {
  const std::string unnamed = fmt::format("/proc/self/fd/{}", file_.get());
  if (linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) != 0)
    return ErrnoError("cannot create {}", path);
  return std::move(file_);
}

void SnapshotRoom::Trim(const std::string& path) {
  if (!IsOnTmpfs(path)) return;
  const UniqueFd file = OpenFile(path, O_WRONLY | O_NOFOLLOW | O_NONBLOCK).value_or({});
  if (struct stat info{}; fstat(file.get(), &info) == 0)
    std::ignore = ftruncate(file.get(), info.st_size);
}

}  // namespace tracerd
