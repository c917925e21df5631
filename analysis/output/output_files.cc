#include "analysis/output/output_files.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/files.h"

namespace tracerd {
namespace {

namespace fs = std::filesystem;

constexpr mode_t kAllRead = S_IRGRP | S_IROTH;
constexpr mode_t kAllWrite = S_IWGRP | S_IWOTH;
constexpr mode_t kAllEnter = S_IXGRP | S_IXOTH;

// The bits that an output may have.
mode_t allowed_bits = S_IRWXU;

bool GrantsToAll(const fs::path& path, mode_t bits) {
  struct stat status {};
  // An ACL can shut out one user, whatever the mode says.
  return stat(path.c_str(), &status) == 0 && (status.st_mode & bits) == bits &&
         getxattr(path.c_str(), "system.posix_acl_access", nullptr, 0) <= 0;
}

bool IsWithin(const fs::path& folder, const fs::path& path) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

// A closed folder hides what is in it. That needs no mode of its own if it hides the output too.
bool IsReachableByAll(const fs::path& input, const fs::path& output) {
  for (fs::path folder = input.parent_path(); folder.has_relative_path();
       folder = folder.parent_path()) {
    if (!GrantsToAll(folder, kAllEnter) && !IsWithin(folder, output)) return false;
  }
  return true;
}

mode_t BitsAllowedBy(const std::string& name, const fs::path& output) {
  std::error_code error;
  const fs::path input = fs::canonical(name == "-" ? "/dev/stdin" : name, error);
  // Nothing tells how open the source of a pipe is.
  const bool is_stored = fs::is_regular_file(input, error) || fs::is_directory(input, error);
  if (!is_stored || !GrantsToAll(input, kAllRead) || !IsReachableByAll(input, output))
    return S_IRWXU;
  return S_IRWXU | kAllRead | kAllEnter | (GrantsToAll(input, kAllWrite) ? kAllWrite : 0);
}

void AllowWhatAllDo(const std::vector<std::string>& inputs, const fs::path& output) {
  allowed_bits = ACCESSPERMS;
  for (const std::string& input : inputs) allowed_bits &= BitsAllowedBy(input, output);
}

bool AreOutputsPrivate() { return (allowed_bits & kAllRead) == 0; }

// With nothing to hide, a file that is already there keeps the mode that its owner gave it.
bool IsTooOpen(const struct stat& file) {
  return AreOutputsPrivate() && (file.st_mode & ACCESSPERMS & ~allowed_bits) != 0;
}

// Returns false, with errno set, if it stays too open. Devices and pipes keep nothing.
bool Narrow(int fd) {
  struct stat file {};
  if (fstat(fd, &file) != 0) return false;
  return !S_ISREG(file.st_mode) || !IsTooOpen(file) || fchmod(fd, file.st_mode & allowed_bits) == 0;
}

bool IsEmpty(int fd) {
  struct stat file {};
  return fstat(fd, &file) == 0 && file.st_size == 0;
}

// A file that is appended to, or has text in it already, is somebody's log.
void NarrowStandardOutput() {
  const bool appends = (fcntl(STDOUT_FILENO, F_GETFL) & O_APPEND) != 0;
  // Only its owner may change it, and another user who hands it over has chosen its mode.
  if (!appends && IsEmpty(STDOUT_FILENO)) Narrow(STDOUT_FILENO);
}

// For VACUUM INTO, ATTACH, exported tables and their journals. A database that has content is the
// user's own, which may be attached only to be read.
int OpenForSqlite(const char* path, int flags, int mode) {
  UniqueFd fd(open(path, flags, mode & allowed_bits));
  const bool is_new = fd.valid() && (flags & O_CREAT) != 0 && IsEmpty(fd.get());
  return is_new && !Narrow(fd.get()) ? -1 : fd.Release();
}

// Whoever has opened the old file, or owns it, could read what is written into it.
void RemoveIfExposed(const std::string& path) {
  struct stat file {};
  if (lstat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) return;
  const bool is_exposed = IsTooOpen(file) || (AreOutputsPrivate() && file.st_uid != geteuid());
  // Where the folder does not allow that, the file is narrowed in place.
  if (is_exposed && access(path.c_str(), W_OK) == 0) unlink(path.c_str());
}

}  // namespace

void LimitOutputsTo(const std::vector<std::string>& inputs, const std::string& output) {
  fs::path place;
  if (std::error_code unknown; !output.empty() && output != "-")
    place = fs::weakly_canonical(fs::absolute(output, unknown), unknown);
  // The folder that hides `output` need not hide the standard output.
  AllowWhatAllDo(inputs, {});
  NarrowStandardOutput();
  AllowWhatAllDo(inputs, place);

  sqlite3_vfs* const files = sqlite3_vfs_find(nullptr);
  files->xSetSystemCall(files, "open", reinterpret_cast<sqlite3_syscall_ptr>(OpenForSqlite));
}

Result<UniqueFd> OpenOutput(const std::string& path) {
  RemoveIfExposed(path);
  ASSIGN_OR_RETURN(UniqueFd fd, OpenFile(path, O_WRONLY | O_CREAT, DEFFILEMODE & allowed_bits));
  // Before it is emptied, so that a refusal loses nothing.
  if (!Narrow(fd.get())) return ErrnoError("cannot make {} as private as the trace", path);
  if (!IsEmpty(fd.get()) && ftruncate(fd.get(), 0) != 0) return ErrnoError("cannot write {}", path);
  return fd;
}

Status WriteOutput(const std::string& path, std::string_view bytes) {
  ASSIGN_OR_RETURN(const UniqueFd fd, OpenOutput(path));
  return WriteAll(fd.get(), bytes, path);
}

Status MakeOutputFolder(const std::string& path) {
  if (std::error_code absent; fs::is_directory(path, absent)) return {};
  if (mkdir(path.c_str(), allowed_bits) != 0) return ErrnoError("cannot make the folder {}", path);
  return {};
}

}  // namespace tracerd
