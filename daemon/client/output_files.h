// Names, opens and prunes a recording's files. The client does this, so that the service writes
// nowhere that the client could not.

#ifndef TRACERD_DAEMON_CLIENT_OUTPUT_FILES_H_
#define TRACERD_DAEMON_CLIENT_OUTPUT_FILES_H_

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "base/status.h"
#include "base/unique_fd.h"
#include "daemon/client/file_replacement.h"
#include "daemon/client/numbered_series.h"
#include "daemon/client/snapshot_room.h"

namespace tracerd {

class OutputFiles {
 public:
  static constexpr const char* kDefaultPath = "trace.pftrace";

  struct Naming {
    // "-" is standard output.
    std::string path;
    // The trace is NAME.0001.EXT and so on, after the highest number that is there. On standard
    // output, those files follow one another.
    bool is_numbered = false;
    // The most that a triggered snapshot takes. Zero if there are none.
    uint64_t snapshot_size = 0;
    // Of each numbered series. Zero keeps all.
    uint32_t keep = 0;
    // The trace is on the disk before it is called written.
    bool is_synced = false;
    bool no_clobber = false;
  };

  explicit OutputFiles(Naming naming) : naming_(std::move(naming)) {}
  OutputFiles(const OutputFiles&) = delete;
  OutputFiles& operator=(const OutputFiles&) = delete;
  // Removes the files that it has made and nothing has filled.
  ~OutputFiles();

  // Finds out whether the files can be written, and leaves an earlier trace as it is.
  Status Prepare();
  Result<OutputFile> TakeTrace();
  // The last file still has standard output, so the next may not be taken yet. Their bytes would
  // mix, and the writer that finishes would make the other's descriptor block: flags are shared.
  bool is_busy() const { return stream_ == Stream::kBusy; }
  Result<OutputFile> TakeSnapshot();
  // An earlier trace of that name stays until the new one is whole, or until this is called.
  Status ReplaceEarlierTrace();
  // Gives up the new trace instead. False if there is no earlier one.
  bool KeepEarlierTrace() { return std::exchange(replacement_, nullptr) != nullptr; }
  // Where a file that was taken now is, if closing it can remove an older one. It should then be
  // on the disk first.
  std::optional<std::string> PathToSync(const std::string& path) const;
  // For each file that was taken.
  Status OnClosed(const std::string& path, bool is_whole);
  // Call it now and then while recording.
  void PrepareNextSnapshot();

 private:
  enum class Stream { kFree, kBusy, kBroken };

  Status PrepareStream();
  Status PrepareSeries();
  Result<OutputFile> TakeStream();

  const Naming naming_;
  UniqueFd prepared_;
  Stream stream_ = Stream::kFree;
  bool has_created_ = false;
  bool replaces_at_once_ = false;
  std::unique_ptr<FileReplacement> replacement_;
  std::unique_ptr<NumberedSeries> traces_;
  std::unique_ptr<NumberedSeries> snapshots_;
  std::set<std::string> open_snapshots_;
  std::optional<SnapshotRoom> snapshot_room_;
};

}  // namespace tracerd

#endif  // TRACERD_DAEMON_CLIENT_OUTPUT_FILES_H_
