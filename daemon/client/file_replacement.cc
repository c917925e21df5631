#include "daemon/client/file_replacement.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <utility>

#include "base/clock.h"
#include "base/files.h"

namespace tracerd {
namespace {

struct statx Examine(int directory, const std::string& name = "") {
  struct statx info {};
  statx(directory, name.c_str(), AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS, &info);
  return info;
}

bool IsSameFile(const struct statx& a, const struct statx& b) {
  return a.stx_ino == b.stx_ino && a.stx_dev_major == b.stx_dev_major &&
         a.stx_dev_minor == b.stx_dev_minor;
}

bool IsPlanted(const struct statx& file, const struct statx& directory) {
  return (directory.stx_mode & S_IWOTH) != 0 && file.stx_uid != geteuid() &&
         file.stx_uid != directory.stx_uid;
}

bool CanRenameOver(const struct statx& file, const struct statx& directory) {
  const bool is_guarded = (directory.stx_mode & S_ISVTX) != 0 && geteuid() != 0 &&
                          geteuid() != file.stx_uid && geteuid() != directory.stx_uid;
  return !is_guarded && (file.stx_attributes & STATX_ATTR_MOUNT_ROOT) == 0;
}

std::filesystem::path Resolve(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::canonical(path, ignored);
}

}  // namespace

bool IsPlanted(const std::string& path, int file) {
  return IsPlanted(Examine(file), Examine(AT_FDCWD, Resolve(path).parent_path()));
}

Result<std::unique_ptr<FileReplacement>> FileReplacement::Begin(const std::string& path,
                                                                int old_file) {
  const std::filesystem::path resolved = Resolve(path);
  auto replacement = std::make_unique<FileReplacement>();
  replacement->directory_ = OpenFile(resolved.parent_path(), O_PATH | O_DIRECTORY).value_or({});
  replacement->name_ = resolved.filename();
  const int directory = replacement->directory_.get();
  const struct statx old = Examine(directory, replacement->name_);
  if (!IsSameFile(old, Examine(old_file)) || !CanRenameOver(old, Examine(directory)))
    return std::unique_ptr<FileReplacement>();

  const std::string name = fmt::format("tracerd-new-{}", BootNanos());
  replacement->file_.Reset(
      openat(directory, name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!replacement->file_.valid()) {
    if (errno == ENOSPC) return ErrnoError("cannot write beside {}, which is kept", path);
    return std::unique_ptr<FileReplacement>();
  }
  replacement->temporary_name_ = name;
  replacement->temporary_path_ = resolved.parent_path() / name;
  const int file = replacement->file_.get();
  // A full disk may still have room for an empty file.
  if (fallocate(file, FALLOC_FL_KEEP_SIZE, 0, 4096) != 0 && errno == ENOSPC)
    return ErrnoError("cannot write beside {}, which is kept", path);
  if (!IsPlanted(old, Examine(directory))) std::ignore = fchown(file, old.stx_uid, old.stx_gid);
  return replacement;
}

FileReplacement::~FileReplacement() {
  if (!temporary_name_.empty()) unlinkat(directory_.get(), temporary_name_.c_str(), 0);
}

Status FileReplacement::PutInPlace() {
  const std::string temporary = std::exchange(temporary_name_, "");
  if (renameat(directory_.get(), temporary.c_str(), directory_.get(), name_.c_str()) == 0)
    return {};
  return ErrnoError("the trace is in {}, which cannot replace {}", temporary, name_);
}

}  // namespace tracerd
