// The files by which a ring that outlived its boot can be read.
//
// Since Linux 6.12, a boot argument can put an instance's ring into memory that a reboot leaves
// alone. The next boot finds its pages, and nothing else: event IDs, addresses, thread IDs and the
// clock all mean something new. So a persistent recording
//
//   1. saves the formats and the symbols in the directory `armed` (boot_saver.h),
//   2. has the kernel write its events into the ring, and never reads them, and
//   3. writes its other packets, such as names and sizes, between them (journal_markers.h).
//
// To read a page is to take it from the ring, and to enable an event erases all of them. So before
// anything else, the next boot moves the pages into `armed`, which then becomes `rescued.NUMBER`
// (ring_rescue.h). Any number of traces can be made of that (frozen_source.h).
//
// Such a directory is laid out as a dump, with the formats in the file `boot`.

#ifndef TRACERD_PROBES_PERSISTENT_RING_STORE_H_
#define TRACERD_PROBES_PERSISTENT_RING_STORE_H_

#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "base/unique_fd.h"
#include "probes/ftrace/tracefs/tracefs.h"
#include "protos/persistent_ring.pb.h"

namespace tracerd {

// The directories of one instance. They are in /var/lib/tracerd, or in $TRACERD_STATE_DIR.
class RingStore {
 public:
  explicit RingStore(std::string_view instance);

  // Makes the store, and waits until no other process is changing it.
  Result<UniqueFd> Lock() const;
  std::string armed() const { return directory_ + "/armed"; }
  // The newest comes first.
  std::vector<std::string> ListRescued() const;
  // Also removes older ones, but for those of the last few crashes.
  Status MarkRescued() const;

 private:
  std::string directory_;
};

// These take one of a store's directories. What they write is on the disk when they return.
Result<persistent::SavedBoot> ReadSavedBoot(const std::string& directory);
Status WriteSavedBoot(const std::string& directory, const persistent::SavedBoot& boot);
Status SaveFile(const std::string& directory, const std::string& name, std::string_view bytes);
// Makes it anew, with the layout of the instance's pages. Returns what is alike for any recording.
Result<persistent::SavedBoot> BeginSavedBoot(const Tracefs& tracefs, std::string_view instance,
                                             const std::string& directory);

}  // namespace tracerd

#endif  // TRACERD_PROBES_PERSISTENT_RING_STORE_H_
