// Where the running kernel keeps what the DMA-BUF kprobes fetch.

#ifndef TRACERD_PROBES_DMABUF_KERNEL_LAYOUT_H_
#define TRACERD_PROBES_DMABUF_KERNEL_LAYOUT_H_

#include <cstdint>

#include "base/status.h"

namespace tracerd {

// In bytes, from the start of each structure.
struct DmaBufLayout {
  uint32_t buffer_file = 0;
  uint32_t buffer_exporter = 0;
  uint32_t file_inode = 0;
  uint32_t inode_number = 0;
  uint32_t inode_size = 0;
};

// From the kernel's BTF.
Result<DmaBufLayout> ReadDmaBufLayout();

}  // namespace tracerd

#endif  // TRACERD_PROBES_DMABUF_KERNEL_LAYOUT_H_
