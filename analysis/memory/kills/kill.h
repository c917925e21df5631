// How processes end.

#ifndef TRACERD_ANALYSIS_MEMORY_KILLS_KILL_H_
#define TRACERD_ANALYSIS_MEMORY_KILLS_KILL_H_

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "analysis/memory/account/cgroups.h"
#include "analysis/memory/account/holdings.h"
#include "analysis/memory/owners/owner.h"

namespace tracerd {

// One that finishes its work has given back all that it took, so it has not leaked, however it
// grew.
enum class Fate {
  kRunning,   // When the trace ended.
  kFinished,  // It exited, and no signal was seen to end it.
  kStopped,   // By a signal, even if it caught that and exited in good order.
  kKilled,    // It has a Kill.
};

// A process was killed for lack of memory.
struct Kill {
  // kNodes is for the NUMA nodes that a cpuset or a memory policy allows.
  enum class Scope { kUnknown, kMachine, kCgroup, kNodes };

  bool is_repeat() const { return round > 1 || is_of_group; }

  int64_t ts = 0;
  // For a daemon's signal, it has only the killer and the two tasks.
  KillMark mark;
  // The process that was running: the one whose allocation failed, or the daemon.
  uint32_t trigger_upid = kNone;
  // What the kernel's stack told, and when the sampled pages were written down for it.
  fact::OomStack::Cause cause = fact::OomStack::kUnknown;
  int64_t samples_ts = 0;

  // Among the window's kills, from 1.
  int64_t number = 0;
  Holding victim;
  Scope scope = Scope::kUnknown;
  // For kCgroup, if it is known which. A daemon chooses a cgroup by its pressure, not at a limit.
  uint32_t cgroup = kNone;
  std::optional<int64_t> limit_size;
  // Set if the limit had just been lowered below what the cgroup held.
  std::optional<int64_t> earlier_limit_size;
  // The machine's MemAvailable, as last polled.
  std::optional<int64_t> available_size;
  // The cgroup's kernel memory, as last polled.
  int64_t kernel_size = 0;
  // The last poll of the victim's cgroup.
  CgroupPoll victims_poll;
  // The trigger ran into the limit. Someone outside who lowers a cgroup's has asked for nothing.
  bool has_asker = false;
  // These two count from 1. An incident's kills have one reason, and come in one round or more.
  int64_t incident = 0;
  int64_t round = 1;
  // It is not the first of its round.
  bool is_of_group = false;
  // Who grew most there just before, and by how much.
  uint32_t grower_upid = kNone;
  int64_t growth = 0;
  // What filled the memory, largest first.
  std::vector<MemoryOwner> fillers;
};

// The first signal that was the end of a process.
struct FatalSignal {
  int64_t ts = 0;
  fact::Signal sending;
};

// These three are as SQL has them. The names of daemons are those of their programs.
inline std::string_view NameOf(Killer killer) {
  constexpr std::string_view kNames[] = {"oom",      "lmk",  "systemd-oomd",
                                         "earlyoom", "oomd", "kubelet"};
  return kNames[static_cast<size_t>(killer)];
}

inline std::string_view NameOf(Kill::Scope scope) {
  constexpr std::string_view kNames[] = {"", "machine", "cgroup", "nodes"};
  return kNames[static_cast<size_t>(scope)];
}

inline std::string_view NameOf(Fate fate) {
  constexpr std::string_view kNames[] = {"running", "finished", "stopped", "killed"};
  return kNames[static_cast<size_t>(fate)];
}

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MEMORY_KILLS_KILL_H_
