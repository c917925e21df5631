#include "base/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

namespace tracerd {

Result<UniqueFd> OpenFile(const std::string& path, int flags, mode_t mode) {
  UniqueFd fd(open(path.c_str(), flags | O_CLOEXEC, mode));
  if (!fd.valid()) return ErrnoError("cannot open {}", path);
  return fd;
}

Result<std::string> ReadToEnd(int fd, std::string_view name, size_t max_size) {
  std::string content;
  char chunk[16384];
  for (;;) {
    const ssize_t size = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof(chunk)));
    if (size < 0) return ErrnoError("cannot read {}", name);
    if (size == 0) return content;
    content.append(chunk, size);
    if (content.size() > max_size) {
      return Status(fmt::format("{} is longer than the limit of {} bytes", name, max_size), EFBIG);
    }
  }
}

Result<std::string> ReadFile(const std::string& path, size_t max_size) {
  ASSIGN_OR_RETURN(const UniqueFd fd, OpenFile(path, O_RDONLY));
  return ReadToEnd(fd.get(), path, max_size);
}

Status WriteAll(int fd, std::string_view bytes, std::string_view name) {
  while (!bytes.empty()) {
    const ssize_t size = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
    if (size < 0) return ErrnoError("cannot write {}", name);
    if (size == 0) return Error("cannot write {}: it takes no more", name);
    bytes.remove_prefix(size);
  }
  return {};
}

Status WriteFile(const std::string& path, std::string_view bytes, mode_t mode) {
  ASSIGN_OR_RETURN(const UniqueFd fd, OpenFile(path, O_WRONLY | O_CREAT | O_TRUNC, mode));
  return WriteAll(fd.get(), bytes, path);
}

Result<std::vector<std::string>> ListDirectory(const std::string& path) {
  DIR* directory = opendir(path.c_str());
  if (directory == nullptr) return ErrnoError("cannot list {}", path);
  std::vector<std::string> names;
  while (const dirent* entry = readdir(directory)) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  closedir(directory);
  std::sort(names.begin(), names.end());
  return names;
}

}  // namespace tracerd
