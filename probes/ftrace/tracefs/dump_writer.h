// Copies tracefs into a plain directory that can be replayed.

#ifndef TRACERD_PROBES_FTRACE_TRACEFS_DUMP_WRITER_H_
#define TRACERD_PROBES_FTRACE_TRACEFS_DUMP_WRITER_H_

#include <functional>
#include <string>
#include <vector>

#include "config/settings.h"
#include "probes/ftrace/tracefs/tracefs.h"

namespace tracerd {

struct DumpRequest {
  std::string directory;
  // With no events and no categories, every format is copied and nothing is recorded.
  FtraceSettings settings;
  // Adds /proc/kallsyms, and the kernel's own text for the same records as `trace`.
  bool with_symbols = false;
  bool with_text = false;
  // Runs while the events are on.
  std::function<Status()> wait;
};

struct DumpSummary {
  size_t formats = 0;
  size_t pages = 0;
  // "NAME: REASON".
  std::vector<std::string> unavailable;
};

Result<DumpSummary> WriteDump(Tracefs* tracefs, const DumpRequest& request);

}  // namespace tracerd

#endif  // TRACERD_PROBES_FTRACE_TRACEFS_DUMP_WRITER_H_
