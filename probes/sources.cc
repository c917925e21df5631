#include "probes/sources.h"

#include "probes/android/device_source.h"
#include "probes/atrace/atrace_source.h"
#include "probes/bpf/last_sizes.h"
#include "probes/bpf/rss_steps.h"
#include "probes/calls/long_calls.h"
#include "probes/census/census_source.h"
#include "probes/dmabuf/dmabuf_tracker.h"
#include "probes/ftrace/dump_info.h"
#include "probes/ftrace/ftrace_source.h"
#include "probes/ftrace/kernel_triggers.h"
#include "probes/memory/cgroup_follower.h"
#include "probes/memory/cgroup_poller.h"
#include "probes/memory/page_sampler.h"
#include "probes/persistent/boot_saver.h"
#include "probes/persistent/frozen_source.h"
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

SourceList LiveSources(RingHub* hub, Atrace* atrace, const control::Origin& origin) {
  SourceList list;
  list.Add(MakeSystemSource, Procfs());

  const Later<RssProgramLoader*> rss = list.Add(MakeRssProgramLoader);
  const Later<Status> rss_status(
      [rss] { return rss.get() != nullptr ? rss.get()->status() : Status("it is disabled"); });
  const Later<FtraceSource*> kernel = list.Add(MakeFtraceSource, hub, rss_status);
  // It numbers tasks as the kernel's events do.
  const Later<Procfs> proc(
      [kernel] { return kernel.get() != nullptr ? kernel.get()->proc() : Procfs(); });
  list.Add(MakeBootSaver, kernel);
  list.Add(MakeRssSteps, rss, kernel);
  list.Add(MakeDmaBufTracker, kernel);
  list.Add(MakeKernelTriggers, kernel);

  const Later<TaskNames*> names = list.Add(MakeTaskNames, proc, kernel);
  list.Add(MakeCgroupFollower, kernel, names);
  const Later<StackSource*> stacks = list.Add(MakeStackSource, hub, proc);
  list.Add(MakePerfSamplers, kernel, names, stacks);
  list.Add(MakeHeapTracker, origin, kernel, names, stacks);
  list.Add(MakeKernelHeapTracker, stacks);
  list.Add(MakePageSampler, hub, kernel, names, stacks);

  list.Add(MakeLongCalls, kernel);
  list.Add(MakeLastSizes, kernel, names);
  list.Add(MakeProcessPoller, proc, kernel, names);
  list.Add(MakeSystemCounters, proc, kernel);
  list.Add(MakeDeviceCounters, proc);
  list.Add(MakeCgroupPoller, proc, kernel);
  // It can be slow, and a triggered snapshot waits only so long for those after it.
  list.Add(MakeCensusSource, proc, kernel);
  list.Add(MakeDeviceSource, kernel);
  list.Add(MakeAtraceSource, atrace, kernel);
  return list;
}

SourceList FrozenSources(RingHub* hub) {
  SourceList list;
  list.Add(MakeFrozenSource, hub);
  return list;
}

SourceList DumpSources(RingHub* hub) {
  SourceList list;
  list.Add(MakeDumpInfo, hub);
  const Later<FtraceSource*> kernel = list.Add(MakeFtraceSource, hub, Status("this is a replay"));
  list.Add(MakeKernelTriggers, kernel);
  return list;
}

}  // namespace tracerd
