// The DMA-BUFs that exist, and who holds them.

#ifndef TRACERD_PROBES_DMABUF_DMABUF_INVENTORY_H_
#define TRACERD_PROBES_DMABUF_DMABUF_INVENTORY_H_

#include <cstdint>
#include <map>
#include <string>

#include "probes/procfs/procfs.h"
#include "protos/wire_writer.h"

namespace tracerd {

struct DmaBufInventory {
  struct Holder {
    uint32_t descriptors = 0;
    uint32_t mappings = 0;
  };
  struct Buffer {
    uint64_t size = 0;
    std::string exporter;
    // By process ID.
    std::map<int32_t, Holder> holders;
  };

  // The fields of a packet.
  WireWriter Encode() const;

  uint64_t timestamp = 0;
  // By inode.
  std::map<uint64_t, Buffer> buffers;
  // The kernel's own list was readable, so buffers that only drivers hold are here too.
  bool is_complete = false;
};

// Whether an inventory would be complete. It belongs on a Worker too.
bool CanListAllDmaBufs(const Procfs& proc);

// It walks the descriptors of every process, so it belongs on a Worker.
DmaBufInventory TakeDmaBufInventory(const Procfs& proc);

}  // namespace tracerd

#endif  // TRACERD_PROBES_DMABUF_DMABUF_INVENTORY_H_
