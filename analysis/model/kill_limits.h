// Whose limit a kill was for: the machine's, or which cgroup's.
//
// The kernel's event does not say. Its stack does, where pages were sampled. Which cgroup it was
// shows in that cgroup's own count of events.

#ifndef TRACERD_ANALYSIS_MODEL_KILL_LIMITS_H_
#define TRACERD_ANALYSIS_MODEL_KILL_LIMITS_H_

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "analysis/model/kills.h"
#include "analysis/model/ledger.h"

namespace tracerd {

struct LimitedKill : Kill {
  enum class Scope { kUnknown, kMachine, kCgroup };

  Scope scope = Scope::kUnknown;
  // For kCgroup, if it is known which. A daemon chooses a cgroup by its pressure, not at a limit.
  uint32_t cgroup = kNone;
  std::optional<int64_t> limit_size;
  // Set if the limit had just been lowered below what the cgroup held.
  std::optional<int64_t> earlier_limit_size;
  // The machine's MemAvailable, as last polled.
  std::optional<int64_t> available_size;
  // When the sampled pages were written down for it.
  int64_t samples_ts = 0;
};

// Empty for kUnknown.
std::string_view NameOf(LimitedKill::Scope scope);

std::vector<LimitedKill> ListLimitedKills(const TraceModel& trace, const Ledger& machine);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MODEL_KILL_LIMITS_H_
