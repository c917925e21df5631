// What a trace that was recovered after a reboot says of the end of its boot.

#ifndef TRACERD_ANALYSIS_CRASH_LAST_MOMENTS_H_
#define TRACERD_ANALYSIS_CRASH_LAST_MOMENTS_H_

#include <optional>
#include <string>
#include <vector>

#include "analysis/model/trace_model.h"

namespace tracerd {

struct BootEnding {
  bool is_crash() const;
  bool is_for_lack_of_memory() const;
  // "panic", "silence", "shutdown" or "stop".
  std::string_view kind_name() const;

  // A value of BootEnd.Kind.
  uint32_t kind = 0;
  int64_t ts = 0;
  // These three are only a panic's.
  std::string message;
  std::optional<uint32_t> cpu;
  uint32_t utid = kNone;
  // The first line of the oops that led to a panic, or of the last one before a silence.
  std::string oops;
  int64_t oops_ts = 0;
  // Where the CPU was then.
  std::string function;
};

struct LastActivity {
  uint32_t cpu = 0;
  uint32_t utid = kNone;
  // When that thread was given the CPU. Empty if the trace does not have that.
  std::optional<int64_t> since_ts;
  // The CPU's last event, but for the kernel's messages. kNone if it has no other.
  uint32_t event = kNone;
};

// Empty for any other trace, and for a cut that ends earlier.
std::optional<BootEnding> FindBootEnding(const TraceModel& trace);
// At that end, for each CPU that has events and was online.
std::vector<LastActivity> ListLastActivities(const TraceModel& trace);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_CRASH_LAST_MOMENTS_H_
