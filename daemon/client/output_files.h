// Names, opens and prunes a recording's files. The client does this, so that the service writes
// nowhere that the client could not.

#ifndef TRACERD_DAEMON_CLIENT_OUTPUT_FILES_H_
#define TRACERD_DAEMON_CLIENT_OUTPUT_FILES_H_

#include <string>

#include "base/status.h"
#include "base/unique_fd.h"

namespace tracerd {

class OutputFiles {
 public:
  static constexpr const char* kDefaultPath = "trace.pftrace";

  struct Naming {
    // "-" is standard output.
    std::string path;
    // The trace is NAME.0001.EXT and so on, after the highest number that is there.
    bool is_numbered = false;
    bool has_snapshots = false;
    // Of each numbered series. Zero keeps all.
    uint32_t keep = 0;
    bool no_clobber = false;
  };

  struct File {
    std::string path;
    UniqueFd fd;
  };

  explicit OutputFiles(Naming naming) : naming_(std::move(naming)) {}
  OutputFiles(const OutputFiles&) = delete;
  OutputFiles& operator=(const OutputFiles&) = delete;
  // Removes a file that Prepare made, if nothing took it.
  ~OutputFiles();

  // Finds out whether the files can be written, and leaves an earlier trace as it is.
  Status Prepare();
  Result<File> TakeTrace();
  Result<File> TakeSnapshot() { return TakeNumbered("snapshot-"); }

 private:
  Result<File> TakeNumbered(const std::string& series) const;

  const Naming naming_;
  UniqueFd prepared_;
  bool has_created_ = false;
};

}  // namespace tracerd

#endif  // TRACERD_DAEMON_CLIENT_OUTPUT_FILES_H_
