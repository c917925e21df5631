// What a history is made of.
//
// A *series* is one figure of one thing, such as a cgroup's limit. A *moment* has a reading of each
// series that there is at one time. Kills and other findings are *incidents*. Times are Unix time
// in nanoseconds.

#ifndef TRACERD_ANALYSIS_HISTORY_MOMENT_H_
#define TRACERD_ANALYSIS_HISTORY_MOMENT_H_

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/memory/thresholds.h"

namespace tracerd::history {

enum class Topic : uint8_t {
  kMachine,
  kCategory,
  kCgroup,
  // These three are the account's holders. A cache is one that the kernel sizes by itself.
  kProgram,
  kThing,
  kCache,
};

enum class Figure : uint8_t {
  // Bytes.
  kSize,
  kPart,
  kAvailable,
  kSwap,
  kWorkingSet,
  kLimit,
  kHighLimit,
  // Thousandths of the time in which some tasks, or all, waited for memory.
  kSomeStall,
  kFullStall,
  kProcesses,
  // Of a program's largest process.
  kPid,
  // Since the recorder started.
  kLostEvents,
  kLostStretches,
};

// The file has these names, so they never change.
inline constexpr auto kTopicNames =
    std::to_array<std::string_view>({"machine", "category", "cgroup", "program", "thing", "cache"});
inline constexpr auto kFigureNames = std::to_array<std::string_view>(
    {"size", "part", "available", "swap", "working_set", "limit", "high_limit", "some_stall",
     "full_stall", "processes", "pid", "lost_events", "lost_stretches"});

inline std::string_view NameOf(Topic topic) { return kTopicNames[static_cast<size_t>(topic)]; }
inline std::string_view NameOf(Figure figure) { return kFigureNames[static_cast<size_t>(figure)]; }
// The others are rates, settings and counts.
inline bool IsAmountHeld(Figure figure) { return figure <= Figure::kWorkingSet; }
inline bool IsStall(Figure figure) {
  return figure == Figure::kSomeStall || figure == Figure::kFullStall;
}
inline bool IsHolder(Topic topic) { return topic >= Topic::kProgram; }

// In their order, all series of one thing follow its size.
struct SeriesKey {
  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 sees the 0 in the generated body.
  auto operator<=>(const SeriesKey&) const = default;
  SeriesKey With(Figure other, std::string other_part = {}) const {
    return {topic, name, cgroup, other, std::move(other_part)};
  }

  Topic topic = Topic::kMachine;
  // A cgroup's is its container's, if it has one.
  std::string name;
  std::string cgroup;
  Figure figure = Figure::kSize;
  // For kPart. A thing's size has its category here, unless it is only that category's rest.
  std::string part;
};

struct Reading {
  static Reading Of(int64_t value, std::string note = {}) {
    return {value, value, value, std::move(note)};
  }
  bool operator==(const Reading&) const = default;

  // Where one reading stands for many, these are the last, the least and the most of them.
  int64_t value = 0;
  int64_t lowest = 0;
  int64_t highest = 0;
  // What the memory is, in words.
  std::string note;
};

using Readings = std::map<SeriesKey, Reading>;

struct Moment {
  int64_t time = 0;
  // The same on the clock that nobody sets.
  int64_t boot_time = 0;
  Readings readings;
};

struct Machine {
  std::string host;
  std::string kernel;
  std::string boot_id;
};

struct Victim {
  int64_t time = 0;
  std::string program;
  std::string process;
  int64_t pid = 0;
  std::string cgroup;
  // One of kKillCauses.
  std::string cause;
  std::optional<int64_t> size;
  // Its container's name. The file has that only for the whole incident.
  std::string container;
};

// For the kernel's kills, what ran out. For the others, the killer.
inline constexpr auto kKillCauses =
    std::to_array<std::string_view>({"unknown", "machine", "cgroup_limit", "numa_nodes", "lmk",
                                     "systemd-oomd", "earlyoom", "oomd", "kubelet"});

inline constexpr std::string_view kKillKind = "kill";
inline constexpr std::string_view kLeakKind = "leak";
inline constexpr std::string_view kCrashKind = "crash";

struct Incident {
  // As a report's findings have it.
  std::string kind;
  int64_t from_time = 0;
  int64_t time = 0;
  // It has no figures in it, so it is the same for as long as the trouble lasts.
  std::string headline;
  // The program or the thing that it is about. Empty if there is none.
  std::string name;
  std::string cgroup;
  // What the victims held, or what has leaked.
  std::optional<int64_t> size;
  std::string text;
  // An object in JSON.
  std::string facts;
  // Within the history's directory. Empty if there is none.
  std::string trace;
  std::vector<Victim> victims;
  // The name of the cgroup's container, if its path does not say it. The file has it in `facts`.
  std::string container;
};

// A time of which the history has nothing.
struct Gap {
  enum class Cause : uint8_t {
    kWatchStopped,
    kWatchDied,
    kReboot,
    // The machine went down with the watch still running.
    kReset,
    kClockStep,
    // Or the machine slept.
    kStall,
    kWriteFailure,
  };

  int64_t from_time = 0;
  int64_t time = 0;
  Cause cause = Cause::kWatchStopped;
  // How far the clock was set ahead meanwhile, within one boot.
  int64_t clock_step = 0;
};

}  // namespace tracerd::history

#endif  // TRACERD_ANALYSIS_HISTORY_MOMENT_H_
