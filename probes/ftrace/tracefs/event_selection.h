// From the names in a config to this kernel's events. It only reads tracefs.

#ifndef TRACERD_PROBES_FTRACE_TRACEFS_EVENT_SELECTION_H_
#define TRACERD_PROBES_FTRACE_TRACEFS_EVENT_SELECTION_H_

#include <map>
#include <set>
#include <string>
#include <vector>

#include "config/settings.h"
#include "probes/ftrace/tracefs/tracefs.h"

namespace tracerd {

inline const EventName kMarkerEvent{"ftrace", "print"};
inline const EventName kRssEvent{"kmem", "rss_stat"};
inline const EventName kThrottledRssEvent{"synthetic", "rss_stat_throttled"};
inline const EventName kScoreUpdateEvent{"oom", "oom_score_adj_update"};
inline const EventName kOomKillEvent{"oom", "mark_victim"};
inline const EventName kLowMemoryKillEvent{"lowmemorykiller", "lowmemory_kill"};
inline const EventName kSignalEvent{"signal", "signal_generate"};
inline const EventName kCgroupMoveEvent{"cgroup", "cgroup_attach_task"};
inline const EventName kDmaHeapEvent{"dmabuf_heap", "dma_heap_stat"};

struct UnavailableEvent {
  std::string name;
  std::string reason;
  // Categories and presets list events for many kernels, so a missing one is no surprise.
  bool is_optional = false;
};

struct EventSelection {
  bool Has(const EventName& event) const;

  // Each once, in the config's order.
  std::vector<EventName> events;
  // Those of them that nobody asked for by name.
  std::set<EventName> optional_events;
  std::vector<UnavailableEvent> unavailable;
  // The kernel-side filter for syscall_events. Empty lets all pass.
  std::string syscall_filter;
  // The line of dynamic_events for each of `events` that is a probe.
  std::map<EventName, std::string> definitions;
  bool wants_dmabufs = false;
  // kLowMemoryKillEvent is wanted on a device where lmkd does the killing, so markers are selected.
  bool wants_lmkd_kills = false;
  // And nothing else wants markers.
  bool has_markers_only_for_lmkd = false;
};

EventSelection SelectEvents(const Tracefs& tracefs, const FtraceSettings& settings);

// Whether kmem/rss_stat is wanted only as a part of a category, and for the whole machine.
bool WantsRssInSteps(const FtraceSettings& settings);

// Whether a busy machine makes at most thousands of it a second, and not millions.
bool IsRare(const EventName& event);

// All that a pattern matches, in order.
Result<std::vector<EventName>> MatchEvents(const Tracefs& tracefs, const std::string& pattern);

// Why an event's file could not be used, in a few words.
std::string ReasonFor(const Status& error);

}  // namespace tracerd

#endif  // TRACERD_PROBES_FTRACE_TRACEFS_EVENT_SELECTION_H_
