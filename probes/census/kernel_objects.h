// The kernel's memory by who holds it. A slab cache or a function that called vmalloc says how
// memory was allocated. An engineer wants to know whom to restart: whose sockets, pipes or zombies
// they are. So objects are counted for their holders, and their bytes are then taken out of the
// caches and callers that have them. Each byte stays in one item.

#ifndef TRACERD_PROBES_CENSUS_KERNEL_OBJECTS_H_
#define TRACERD_PROBES_CENSUS_KERNEL_OBJECTS_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "probes/census/inventory.h"
#include "probes/census/process_walk.h"

namespace tracerd {

struct ObjectHolder {
  static ObjectHolder Of(const WalkedProcess& process);

  // Zero if no process holds it.
  int32_t pid = 0;
  // Processes that hold little are summed up with the others that have this: their parent and name.
  std::string family;
  // Only if no process holds it.
  std::string cgroup;
};

// Where some of an object's bytes are.
struct ObjectStore {
  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 sees the 0 in the generated body.
  auto operator<=>(const ObjectStore&) const = default;

  // A MemoryInventory.Place.
  uint32_t place = 0;
  // Patterns for the caches or callers that have them, between spaces. With none, it has room for
  // all.
  std::string patterns;
};

struct ObjectBytes {
  // Each takes as much as it has, in this order. What none has is not there.
  std::vector<ObjectStore> stores;
  uint64_t size = 0;
};

struct HeldObjects {
  // A MemoryInventory.Kind.
  uint32_t kind = 0;
  std::string name;
  uint64_t count = 0;
  std::vector<ObjectBytes> bytes;
  // The sizes are typical ones, and were not read from the objects.
  bool is_rough = false;
};

class KernelObjects {
 public:
  void Add(const ObjectHolder& holder, const HeldObjects& objects);
  // The inventory must have its caches and callers already.
  void MoveInto(Inventory* inventory) const;

 private:
  struct Sum {
    void Add(const Sum& other);
    uint64_t Size() const;

    ObjectHolder holder;
    // All but the place and the size.
    InventoryItem item;
    std::map<std::vector<ObjectStore>, uint64_t> bytes;
  };

  static void AddItems(const std::string& key, const Sum& sum, Inventory* inventory);

  // By kind, name and process.
  std::map<std::tuple<uint32_t, std::string, int32_t>, Sum> sums_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_CENSUS_KERNEL_OBJECTS_H_
