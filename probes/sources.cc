#include "probes/sources.h"

#include "probes/atrace/atrace_source.h"
#include "probes/dmabuf/dmabuf_tracker.h"
#include "probes/ftrace/dump_info.h"
#include "probes/ftrace/ftrace_source.h"
#include "probes/ftrace/kernel_triggers.h"
#include "probes/procfs/process_poller.h"
#include "probes/procfs/system_counters.h"
#include "probes/procfs/system_source.h"
#include "probes/procfs/task_events.h"

namespace tracerd {

std::vector<SourceFactory> LiveSources() {
  return {
      MakeSystemSource,
      // Those below can listen in on it, and are flushed when its rings have been drained.
      MakeFtraceSource,
      MakeDmaBufTracker,
      MakeKernelTriggers,
      MakeTaskNames,
      MakeProcessPoller,
      MakeSystemCounters,
      MakeAtraceSource,
  };
}

std::vector<SourceFactory> DumpSources() {
  return {MakeDumpInfo, MakeFtraceSource, MakeKernelTriggers};
}

}  // namespace tracerd
