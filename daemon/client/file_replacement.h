#ifndef TRACERD_DAEMON_CLIENT_FILE_REPLACEMENT_H_
#define TRACERD_DAEMON_CLIENT_FILE_REPLACEMENT_H_

#include <memory>
#include <string>

#include "base/status.h"
#include "base/unique_fd.h"

namespace tracerd {

// A new file that is to take another's place. Until then the old one stays under its name, and
// after that it stays whole for those who have it open. If it never does, it is removed.
class FileReplacement {
 public:
  // `old_file` was opened as `path`. Null if it can only be written over: it is a mount point, its
  // directory is closed to this user, or the name has come to mean another file.
  static Result<std::unique_ptr<FileReplacement>> Begin(const std::string& path, int old_file);

  FileReplacement() = default;
  FileReplacement(const FileReplacement&) = delete;
  FileReplacement& operator=(const FileReplacement&) = delete;
  ~FileReplacement();

  UniqueFd TakeFile() { return std::move(file_); }
  // Of the new file, until it is in place.
  const std::string& temporary_path() const { return temporary_path_; }
  // If it fails, the new file stays beside the old one, and the error names it.
  Status PutInPlace();

 private:
  UniqueFd directory_;
  std::string name_;
  std::string temporary_name_;
  std::string temporary_path_;
  UniqueFd file_;
};

// Whether another user has put that file into a directory that is open to all.
bool IsPlanted(const std::string& path, int file);

}  // namespace tracerd

#endif  // TRACERD_DAEMON_CLIENT_FILE_REPLACEMENT_H_
