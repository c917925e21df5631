// On the command line, `memory` stands for all that config/mem.pbtxt records, since that is what
// the report needs. In a config it is only Perfetto's category: a few kernel events.

#ifndef TRACERD_DAEMON_CLI_MEMORY_PRESET_H_
#define TRACERD_DAEMON_CLI_MEMORY_PRESET_H_

#include <string_view>

#include "base/status.h"
#include "protos/trace_config.pb.h"

namespace tracerd {

inline constexpr std::string_view kMemoryPresetName = "memory";

// Adds the preset's data sources, but not its buffers. What the config has set already wins.
Status AddMemoryPreset(perfetto::protos::TraceConfig* config);

}  // namespace tracerd

#endif  // TRACERD_DAEMON_CLI_MEMORY_PRESET_H_
