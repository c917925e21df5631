#ifndef TRACERD_PROBES_MEMORY_INVENTORY_SOURCE_H_
#define TRACERD_PROBES_MEMORY_INVENTORY_SOURCE_H_

#include <memory>

#include "probes/data_source.h"

namespace tracerd {

// Takes an inventory at the start, the end, each snapshot and each kill, and when what it lists has
// grown: a memfd is gone with its process, and its name with it.
std::unique_ptr<DataSource> MakeInventorySource(SourceContext* context);

}  // namespace tracerd

#endif  // TRACERD_PROBES_MEMORY_INVENTORY_SOURCE_H_
