// The things that hold memory and have names: files, memfds, sockets, slab caches and so on. Page
// samples tell who took memory. An inventory tells what it is, and has what is older than they are.

#ifndef TRACERD_PROBES_CENSUS_INVENTORY_H_
#define TRACERD_PROBES_CENSUS_INVENTORY_H_

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "probes/procfs/procfs.h"
#include "protos/wire_writer.h"

namespace tracerd {

// A smaller thing is not listed on its own.
inline constexpr uint64_t kSmallestItem = 1 << 20;
inline constexpr size_t kMaxItemNameSize = 512;

inline constexpr std::string_view kSharedMappingName = "shared anonymous memory";

// Parts of some cached files. They overlap.
struct CachedParts {
  uint64_t dirty = 0;
  uint64_t writeback = 0;
  uint64_t mapped = 0;
  uint64_t active = 0;
  uint64_t locked = 0;
  bool tells_active = true;
};

// Who has which file open, on file systems that are never asked about them.
class OpenFiles {
 public:
  void Add(uint64_t inode, std::string_view path, int32_t pid);
  std::vector<int32_t> HoldersOf(uint64_t inode, std::string_view path) const;

 private:
  // By inode and the path's last name: its directories differ between mount namespaces.
  std::map<std::pair<uint64_t, std::string>, std::vector<int32_t>> holders_;
};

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
  // The rest is as in MemoryInventory.Item.
  std::string cgroup;
  uint32_t place = 0;
  uint64_t count = 0;
  bool is_rough = false;
  double variance = 0;
  std::optional<CachedParts> cache;
  // Its cgroup. Empty unless the file is one container's.
  std::string container;
  std::string path_in_container;
};

struct Inventory {
  uint64_t time = 0;
  int64_t wall_seconds = 0;
  // By a key that stays the same when a file is renamed or deleted.
  std::map<std::string, InventoryItem> items;
  // It was cut short, so it lacks some shared memory and some holders.
  bool lacks_shared_memory = false;
  // Some shared memory is only mapped, and could not be looked at.
  bool lacks_mapped_files = false;
  // Each tmpfs that could not be reached, or only in part.
  std::set<uint64_t> unreached_devices;
  // And those that were.
  std::set<uint64_t> walked_devices;
  OpenFiles open_files;
  // As in MemoryInventory. Zero if there was no census of pages.
  uint32_t road = 0;
  uint64_t interval = 0;
  bool is_unprivileged = false;
  // What is missing and why, as sentences. Those about one mount are apart, since a machine can
  // make new mounts without end.
  std::set<std::string> notes;
  std::set<std::string> notes_on_mounts;
};

// The fields of a MemoryInventory, with the largest items and those that have grown most since
// `first`. Adds to `notes` if it leaves some out.
WireWriter EncodeInventory(const Inventory& inventory, const Inventory& first,
                           std::set<std::string>* notes);

}  // namespace tracerd

#endif  // TRACERD_PROBES_CENSUS_INVENTORY_H_
