#include "base/file_sync.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "base/files.h"

namespace tracerd {
namespace {

Status Sync(const std::string& path, int flags) {
  const Result<UniqueFd> file = OpenFile(path, O_RDONLY | O_NONBLOCK | flags);
  // A directory may take files from a user who cannot list it.
  const int error = file.status().error_number();
  if (error == ENOENT || error == EACCES) return {};
  RETURN_IF_ERROR(file.status());
  if (fsync(file->get()) == 0 || errno == EINVAL) return {};
  return ErrnoError("cannot sync {}", path);
}

}  // namespace

Status SyncFileAndName(const std::string& path) {
  RETURN_IF_ERROR(Sync(path, O_NOFOLLOW));
  return Sync(std::filesystem::path(path).parent_path() / ".", O_DIRECTORY);
}

}  // namespace tracerd
