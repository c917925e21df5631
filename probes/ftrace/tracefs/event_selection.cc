#include "probes/ftrace/tracefs/event_selection.h"

#include <sys/utsname.h>

#include <algorithm>
#include <set>

#include "base/strings.h"
#include "config/categories.h"
#include "probes/ftrace/tracefs/ftrace_group.h"
#include "probes/ftrace/tracefs/other_tracers.h"
#include "protos/syscalls.h"

namespace tracerd {
namespace {

constexpr std::string_view kMissing = "not in this kernel";

bool HasWildcard(std::string_view pattern) {
  return pattern.find_first_of("*?[") != std::string_view::npos;
}

// Only phones' kernels have these, so nobody misses them elsewhere.
bool IsOnlyOnAndroid(std::string_view pattern) {
  constexpr std::string_view kBeginnings =
      "gpu_mem/ ion/ kmem/dmabuf_rss_stat kmem/ion_ lowmemorykiller/ mm_event/ msm_bus/ scm/ "
      "sched/sched_blocked_reason systrace/";
  return std::ranges::any_of(Split(kBeginnings), [&](std::string_view beginning) {
    return pattern.starts_with(beginning);
  });
}

class Selector {
 public:
  Selector(const Tracefs& tracefs, const FtraceSettings& settings)
      : tracefs_(tracefs), settings_(settings) {}

  void Add(EventName event, bool is_optional = false) {
    if (event == kRssEvent && settings_.kernel.throttle_rss_stat && tracefs_.is_live())
      event = kThrottledRssEvent;
    if (!seen_.insert(event.FullName()).second) return;
    if (is_optional) selection.optional_events.insert(event);
    selection.events.push_back(std::move(event));
  }

  void Refuse(const std::string& name, std::string_view reason, bool is_optional = false) {
    if (seen_.insert(name).second)
      selection.unavailable.push_back({name, std::string(reason), is_optional});
  }

  void AddPattern(const std::string& pattern, bool is_optional) {
    const auto names = [&](const EventName& event) {
      return !HasWildcard(pattern) && event.Matches(pattern);
    };
    if (names(kThrottledRssEvent) && tracefs_.is_live()) return Add(kThrottledRssEvent);
    if (names(kDmaHeapEvent)) selection.wants_dmabufs = true;
    if (IsLeftToLmkd(pattern)) {
      selection.wants_lmkd_kills = true;
      return;
    }
    const Result<std::vector<EventName>> matches = MatchEvents(tracefs_, pattern);
    if (!matches.ok()) return Refuse(pattern, ReasonFor(matches.status()), is_optional);
    for (const EventName& event : *matches) Add(event, is_optional);
    const bool is_missed = !is_optional || tracefs_.is_android() || !IsOnlyOnAndroid(pattern);
    if (matches->empty() && is_missed)
      Refuse(pattern, is_optional ? std::string(kMissing) : ExplainMissing(pattern), is_optional);
  }

  void AddAppMarkers() {
    if (!IsAnInstance(tracefs_)) return Add(kMarkerEvent);
    Refuse("app markers", "they go to the top level, and --tracefs names an instance");
  }

  // It comes after all else that can want markers.
  void AddLmkdMarkers() {
    if (!selection.wants_lmkd_kills || selection.Has(kMarkerEvent) || IsAnInstance(tracefs_))
      return;
    selection.has_markers_only_for_lmkd = true;
    Add(kMarkerEvent);
  }

  void AddCategory(const std::string& name) {
    const EventCategory* category = FindCategory(name);
    if (category != nullptr && !settings_.userspace_only) {
      for (const std::string_view pattern : Split(category->events))
        AddPattern(std::string(pattern), true);
    }
    if (tracefs_.is_android()) {
      if (SwitchesOnAppMarkers(name)) AddAppMarkers();
      return;
    }
    if (category == nullptr) {
      std::vector<std::string> known;
      for (const EventCategory& other : AllCategories()) known.emplace_back(other.name);
      const auto nearest = NearestName(name, known, 2);
      Refuse(name, "no such category" + (nearest ? " (did you mean " + *nearest + "?)" : ""));
    } else if (category->events.empty() || settings_.userspace_only) {
      Refuse(name, "a category of app markers, which need Android's atrace");
    }
  }

  void AddSyscalls() {
    utsname system{};
    uname(&system);
    const std::vector<std::string> known = SyscallNames(system.machine);
    std::vector<std::string> tests;
    for (const std::string& wanted : settings_.syscalls) {
      const std::string name = wanted.starts_with("sys_") ? wanted.substr(4) : wanted;
      const size_t before = tests.size();
      for (size_t id = 0; id < known.size(); ++id) {
        if (!known[id].empty() && MatchesGlob(name, known[id]))
          tests.push_back(fmt::format("id == {}", id));
      }
      if (tests.size() == before)
        Refuse(wanted, fmt::format("no system call of {}", system.machine));
    }
    if (tests.empty()) return;
    const bool wants_all = std::ranges::any_of(settings_.syscalls, [](const std::string& wanted) {
      return wanted == "*" || wanted == "sys_*";
    });
    if (!wants_all) selection.syscall_filter = Join(tests, " || ");
    AddPattern("raw_syscalls/sys_enter", false);
    AddPattern("raw_syscalls/sys_exit", false);
  }

  void AddKprobe(const KprobeSettings& probe) {
    if (!tracefs_.Exists("kprobe_events"))
      return Refuse("kprobe/" + probe.function, "this kernel has no kprobe events",
                    probe.is_optional);
    if (probe.on_entry) Add({std::string(kKprobeGroup), probe.function}, probe.is_optional);
    if (probe.on_return) Add({std::string(kKretprobeGroup), probe.function});
  }

  void AddDefinitions() {
    // Before Linux 5.0 there is only a file for each kind, and only uprobes need telling apart.
    const std::string text =
        tracefs_.Read(tracefs_.Exists("dynamic_events") ? "dynamic_events" : "uprobe_events")
            .value_or("");
    // KIND:GROUP/NAME PLACE ARGUMENT...
    for (const std::string_view line : Split(text, "\n")) {
      const std::vector<std::string_view> parts = Split(line, ":/ \t");
      if (parts.size() < 3) continue;
      const EventName event{std::string(parts[1]), std::string(parts[2])};
      const bool is_probe = parts[0] != "s" && parts[0] != "u";
      if (is_probe && selection.Has(event)) selection.definitions.emplace(event, line);
    }
  }

  EventSelection selection;

 private:
  bool IsLeftToLmkd(const std::string& pattern) const {
    const bool is_named = pattern.find("lowmemory") != std::string::npos;
    return is_named && kLowMemoryKillEvent.Matches(pattern) && tracefs_.is_android() &&
           !tracefs_.Exists(kLowMemoryKillEvent.Directory() + "/format");
  }

  std::string ExplainMissing(const std::string& pattern) const {
    const size_t slash = pattern.find_first_of("/:");
    if (slash == std::string::npos) return std::string(kMissing);
    const auto siblings = tracefs_.List("events/" + pattern.substr(0, slash)).value_or({});
    const auto nearest = NearestName(pattern.substr(slash + 1), siblings, 2);
    return nearest ? fmt::format("{} (did you mean {}?)", kMissing, *nearest)
                   : std::string(kMissing);
  }

  const Tracefs& tracefs_;
  const FtraceSettings& settings_;
  std::set<std::string> seen_;
};

}  // namespace

bool EventSelection::Has(const EventName& event) const {
  return std::ranges::count(events, event) != 0;
}

Result<std::vector<EventName>> MatchEvents(const Tracefs& tracefs, const std::string& pattern) {
  const size_t slash = pattern.find_first_of("/:");
  const std::string group_pattern = slash == std::string::npos ? "*" : pattern.substr(0, slash);
  const std::string name_pattern = pattern.substr(slash + 1);
  std::vector<std::string> groups{group_pattern};
  if (HasWildcard(group_pattern)) {
    ASSIGN_OR_RETURN(groups, tracefs.List("events"));
  }
  std::vector<EventName> events;
  for (const std::string& group : groups) {
    if (!MatchesGlob(group_pattern, group)) continue;
    std::vector<std::string> names{name_pattern};
    if (HasWildcard(name_pattern)) {
      auto listed = tracefs.List("events/" + group);
      if (groups.size() == 1 && listed.status().error_number() == EACCES) return listed.status();
      names = std::move(listed).value_or({});
    }
    for (const std::string& name : names) {
      EventName event{group, name};
      // Most of the ftrace group needs a tracer. And trace_printk's records are taken away from
      // the top level, so the group at least must be named.
      const bool is_implied =
          event == kMarkerEvent || (IsTracePrintk(event) && group_pattern == group);
      if (group == "ftrace" && HasWildcard(name_pattern) && !is_implied) continue;
      if (MatchesGlob(name_pattern, name) && tracefs.Exists(event.Directory() + "/format"))
        events.push_back(std::move(event));
    }
  }
  return events;
}

EventSelection SelectEvents(const Tracefs& tracefs, const FtraceSettings& settings) {
  Selector selector(tracefs, settings);
  for (const std::string& pattern : settings.events) selector.AddPattern(pattern, false);
  for (const std::string& pattern : settings.trigger_events) selector.AddPattern(pattern, false);
  for (const std::string& pattern : settings.optional_events) selector.AddPattern(pattern, true);
  for (const std::string& category : settings.categories) selector.AddCategory(category);
  if (!settings.apps.empty()) selector.AddAppMarkers();
  selector.AddLmkdMarkers();
  selector.AddSyscalls();
  for (const KprobeSettings& probe : settings.kernel.kprobes) selector.AddKprobe(probe);
  if (settings.kernel.function_graph) {
    selector.AddPattern("ftrace/funcgraph_entry", false);
    selector.AddPattern("ftrace/funcgraph_exit", false);
  }
  selector.AddDefinitions();
  return std::move(selector.selection);
}

bool WantsRssInSteps(const FtraceSettings& settings) {
  const auto names_rss = [](const std::string& pattern) { return kRssEvent.Matches(pattern); };
  const KernelSettings& kernel = settings.kernel;
  const bool is_in_category =
      !settings.userspace_only && std::ranges::count(settings.categories, "memory") != 0;
  const bool is_named = std::ranges::any_of(settings.events, names_rss) ||
                        std::ranges::any_of(settings.optional_events, names_rss) ||
                        std::ranges::any_of(kernel.filters, [&](const auto& filter) {
                          return names_rss(filter.first);
                        });
  const bool is_narrowed = !kernel.tids.empty() || !kernel.pids.empty() ||
                           !settings.cgroup.empty() || !kernel.cpu_mask.empty();
  return settings.rss_step != 0 && is_in_category && !is_named && !is_narrowed &&
         !kernel.throttle_rss_stat && !kernel.preserve_buffer;
}

bool IsRare(const EventName& event) {
  constexpr std::string_view kRare =
      "cgroup/* dmabuf_heap/* gpu_mem/* ion/* kmem/dmabuf_rss_stat kmem/ion_heap_* "
      "lowmemorykiller/* mm_event/* oom/* "
      "sched/sched_process_* signal/* task/* vmscan/*_reclaim_begin vmscan/*_reclaim_end";
  return std::ranges::any_of(
      Split(kRare), [&](std::string_view pattern) { return event.Matches(std::string(pattern)); });
}

std::string ReasonFor(const Status& error) {
  if (error.error_number() == ENOENT) return std::string(kMissing);
  if (error.error_number() == EACCES || error.error_number() == EPERM) return "permission denied";
  return error.message();
}

}  // namespace tracerd
