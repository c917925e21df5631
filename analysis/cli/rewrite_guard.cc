#include "analysis/cli/rewrite_guard.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/files.h"

namespace tracerd {

RewriteGuard::RewriteGuard(std::string path) : path_(std::move(path)) {
  struct stat info {};
  if (path_ == "-" || stat(path_.c_str(), &info) != 0 || !S_ISREG(info.st_mode)) return;
  file_ = OpenFile(path_, O_RDONLY).value_or({});
  size_ = info.st_size;
  ends_ = ReadBothEnds();
}

std::string RewriteGuard::ReadBothEnds() const {
  // Enough to hold timestamps, so no other trace has the same.
  const off_t length = std::min<off_t>(size_, 64 << 10);
  std::string ends;
  for (const off_t offset : {off_t{0}, size_ - length}) {
    std::string end(length, '\0');
    end.resize(std::max<ssize_t>(pread(file_.get(), end.data(), end.size(), offset), 0));
    ends += end;
  }
  return ends;
}

Status RewriteGuard::Check() const {
  if (!file_.valid() || ReadBothEnds() == ends_) return {};
  return Error("{} has been written over since it was opened. Start tracerq again", path_);
}

}  // namespace tracerd
