#ifndef TRACERD_ANALYSIS_CLI_REWRITE_GUARD_H_
#define TRACERD_ANALYSIS_CLI_REWRITE_GUARD_H_

#include <string>

#include "base/status.h"
#include "base/unique_fd.h"

namespace tracerd {

// A trace is mapped, and queries read events' fields from it. If another program writes over the
// file, their answers would silently change. Growing, or being replaced by a new file, is harmless.
class RewriteGuard {
 public:
  explicit RewriteGuard(std::string path);

  Status Check() const;

 private:
  std::string ReadBothEnds() const;

  const std::string path_;
  // Closed for a pipe, which has been read into memory.
  UniqueFd file_;
  off_t size_ = 0;
  std::string ends_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_CLI_REWRITE_GUARD_H_
