// Whole-file I/O whose errors name the path.

#ifndef TRACERD_BASE_FILES_H_
#define TRACERD_BASE_FILES_H_

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "base/unique_fd.h"

namespace tracerd {

// Adds O_CLOEXEC to `flags`.
Result<UniqueFd> OpenFile(const std::string& path, int flags, mode_t mode = 0666);

// Reads to the end, since the kernel's files have no usable size. Input longer
// than `max_size` is an error with EFBIG. `name` is for messages.
Result<std::string> ReadToEnd(int fd, std::string_view name, size_t max_size = SIZE_MAX);
Result<std::string> ReadFile(const std::string& path, size_t max_size = SIZE_MAX);

Status WriteAll(int fd, std::string_view bytes, std::string_view name);
// Creates or replaces the file.
Status WriteFile(const std::string& path, std::string_view bytes, mode_t mode = 0666);

// Sorted names, without "." and "..".
Result<std::vector<std::string>> ListDirectory(const std::string& path);

}  // namespace tracerd

#endif  // TRACERD_BASE_FILES_H_
