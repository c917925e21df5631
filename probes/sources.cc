#include "probes/sources.h"

#include "probes/android/device_source.h"
#include "probes/atrace/atrace_source.h"
#include "probes/bpf/rss_steps.h"
#include "probes/dmabuf/dmabuf_tracker.h"
#include "probes/ftrace/dump_info.h"
#include "probes/ftrace/ftrace_source.h"
#include "probes/ftrace/kernel_triggers.h"
#include "probes/memory/cgroup_follower.h"
#include "probes/memory/cgroup_poller.h"
#include "probes/memory/inventory_source.h"
#include "probes/memory/page_sampler.h"
#include "probes/procfs/device_counters.h"
#include "probes/procfs/process_poller.h"
#include "probes/procfs/system_counters.h"
#include "probes/procfs/system_source.h"
#include "probes/procfs/task_events.h"
#include "probes/stacks/heap_tracker.h"
#include "probes/stacks/kernel_heap_tracker.h"
#include "probes/stacks/perf_samplers.h"
#include "probes/stacks/stack_source.h"

namespace tracerd {

std::vector<SourceFactory> LiveSources() {
  return {
      MakeSystemSource,
      MakeRssProgramLoader,
      // Those below can listen in on it, and are flushed when its rings have been drained.
      MakeFtraceSource,
      MakeRssSteps,
      MakeDmaBufTracker,
      MakeKernelTriggers,
      MakeCgroupFollower,
      MakeTaskNames,
      // It names the stacks of the next four.
      MakeStackSource,
      MakePerfSamplers,
      MakeHeapTracker,
      MakeKernelHeapTracker,
      // It asks the task names who allocated.
      MakePageSampler,
      MakeProcessPoller,
      MakeSystemCounters,
      MakeDeviceCounters,
      MakeCgroupPoller,
      // It can be slow, and a triggered snapshot waits only so long for those after it.
      MakeInventorySource,
      MakeDeviceSource,
      MakeAtraceSource,
  };
}

std::vector<SourceFactory> DumpSources() {
  return {MakeDumpInfo, MakeFtraceSource, MakeKernelTriggers};
}

}  // namespace tracerd
