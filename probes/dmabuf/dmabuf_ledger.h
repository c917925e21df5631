#ifndef TRACERD_PROBES_DMABUF_DMABUF_LEDGER_H_
#define TRACERD_PROBES_DMABUF_DMABUF_LEDGER_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "probes/dmabuf/dmabuf_inventory.h"

namespace tracerd {

struct DmaBufChange {
  uint64_t timestamp = 0;
  uint32_t cpu = 0;
  int32_t tid = 0;
  uint64_t inode = 0;
  // Negative for a release.
  int64_t size = 0;
  std::string exporter;
  // After the change. The ledger fills it in.
  uint64_t total = 0;
};

// Puts exports and releases from all CPUs in order, and keeps their total. Pure.
class DmaBufLedger {
 public:
  // The buffers that are older than the recording.
  void Open(const DmaBufInventory& inventory);
  void Note(DmaBufChange change) { pending_.push_back(std::move(change)); }
  // Notes a release for each buffer that the inventory lacks, if it is complete. Otherwise a driver
  // may hold it still.
  void ReleaseMissing(const DmaBufInventory& inventory);

  // Takes the changes before `time`.
  std::vector<DmaBufChange> Settle(uint64_t time);
  bool empty() const { return alive_.empty(); }

 private:
  // By inode.
  std::map<uint64_t, DmaBufChange> alive_;
  uint64_t total_ = 0;
  std::vector<DmaBufChange> pending_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_DMABUF_DMABUF_LEDGER_H_
