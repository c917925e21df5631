#ifndef TRACERD_PROBES_PERSISTENT_BOOT_SAVER_H_
#define TRACERD_PROBES_PERSISTENT_BOOT_SAVER_H_

#include <memory>

#include "probes/data_source.h"

namespace tracerd {

class FtraceSource;

// For a persistent recording: saves what the next boot cannot know, before the first event, and the
// symbols again after a module has been loaded.
std::unique_ptr<DataSource> MakeBootSaver(const SourceContext& context, FtraceSource* kernel);

}  // namespace tracerd

#endif  // TRACERD_PROBES_PERSISTENT_BOOT_SAVER_H_
