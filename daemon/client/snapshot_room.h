#ifndef TRACERD_DAEMON_CLIENT_SNAPSHOT_ROOM_H_
#define TRACERD_DAEMON_CLIENT_SNAPSHOT_ROOM_H_

#include <cstdint>
#include <string>

#include "base/status.h"
#include "base/unique_fd.h"

namespace tracerd {

// A file on tmpfs takes as much memory as it is long, and a flight recorder writes it when there is
// none. So in such a directory the next snapshot's pages are taken beforehand, by a file that has
// no name yet. On a disk this does nothing.
class SnapshotRoom {
 public:
  SnapshotRoom(std::string directory, uint64_t size);

  // Does nothing while memory is short.
  void Prepare();
  // Gives the file that name. ENOENT if none is prepared.
  Result<UniqueFd> Take(const std::string& path);
  // Frees what the finished file has not used.
  static void Trim(const std::string& path);

 private:
  const std::string directory_;
  const uint64_t size_;
  const bool is_in_memory_;
  UniqueFd file_;
};

}  // namespace tracerd

#endif  // TRACERD_DAEMON_CLIENT_SNAPSHOT_ROOM_H_
