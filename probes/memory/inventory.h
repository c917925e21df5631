// The things that hold memory and have names: files on tmpfs, memfds, slab caches and so on. Page
// samples tell who took memory. An inventory tells what it is, and has what is older than they are.

#ifndef TRACERD_PROBES_MEMORY_INVENTORY_H_
#define TRACERD_PROBES_MEMORY_INVENTORY_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "probes/procfs/procfs.h"
#include "protos/wire_writer.h"

namespace tracerd {

// A smaller thing is not listed on its own.
inline constexpr uint64_t kSmallestItem = 1 << 20;
inline constexpr size_t kMaxItemNameSize = 512;

struct InventoryItem {
  void AddHolder(int32_t pid);

  // A MemoryInventory.Kind.
  uint32_t kind = 0;
  std::string name;
  uint64_t size = 0;
  // In seconds of the wall clock. Zero is unknown.
  int64_t created_at = 0;
  std::vector<int32_t> holders;
  int64_t written_at = 0;
  // Of a file or a directory.
  uint64_t device = 0;
};

struct Inventory {
  uint64_t time = 0;
  int64_t wall_seconds = 0;
  // By a key that stays the same when a file is renamed or deleted.
  std::map<std::string, InventoryItem> items;
  // It was cut short, so there is shared memory that it lacks.
  bool lacks_shared_memory = false;
  // Each tmpfs that could not be reached, or only in part.
  std::set<uint64_t> unreached_devices;
  // What is missing and why, as sentences. Those about one mount are apart, since a machine can
  // make new mounts without end.
  std::set<std::string> notes;
  std::set<std::string> notes_on_mounts;
};

// It can block, so it belongs on a Worker. It stops looking after about `time_limit` nanoseconds.
Inventory TakeInventory(const Procfs& proc, uint64_t time_limit);

// The fields of a MemoryInventory, with the largest items and those that have grown most since
// `first`. Adds to `notes` if it leaves some out.
WireWriter EncodeInventory(const Inventory& inventory, const Inventory& first,
                           std::set<std::string>* notes);

}  // namespace tracerd

#endif  // TRACERD_PROBES_MEMORY_INVENTORY_H_
