#include "probes/dmabuf/dmabuf_ledger.h"

#include <algorithm>

namespace tracerd {

void DmaBufLedger::Open(const DmaBufInventory& inventory) {
  for (const auto& [inode, buffer] : inventory.buffers) {
    alive_[inode] = {0, 0, 0, inode, static_cast<int64_t>(buffer.size), buffer.exporter};
    total_ += buffer.size;
  }
}

void DmaBufLedger::ReleaseMissing(const DmaBufInventory& inventory) {
  if (!inventory.is_complete) return;
  for (const auto& [inode, exported] : alive_) {
    if (!inventory.buffers.contains(inode) && exported.timestamp < inventory.timestamp)
      Note({inventory.timestamp, 0, 0, inode, -exported.size, ""});
  }
}

std::vector<DmaBufChange> DmaBufLedger::Settle(uint64_t time) {
  std::ranges::stable_sort(pending_, {}, &DmaBufChange::timestamp);
  const auto end = std::ranges::lower_bound(pending_, time, {}, &DmaBufChange::timestamp);
  std::vector<DmaBufChange> settled(pending_.begin(), end);
  pending_.erase(pending_.begin(), end);
  for (DmaBufChange& change : settled) {
    if (change.size > 0) {
      if (alive_.try_emplace(change.inode, change).second) total_ += change.size;
    } else if (const auto released = alive_.extract(change.inode)) {
      total_ -= released.mapped().size;
      change.exporter = released.mapped().exporter;
    }
    change.total = total_;
  }
  return settled;
}

}  // namespace tracerd
