// Picks what a history keeps of the account's present.

#ifndef TRACERD_ANALYSIS_LIVE_PRESENT_READINGS_H_
#define TRACERD_ANALYSIS_LIVE_PRESENT_READINGS_H_

#include "analysis/history/moment.h"
#include "analysis/memory/memory_account.h"

namespace tracerd {

// These bound a moment, and so a history's size and the number of metrics.
inline constexpr size_t kMostCgroupsKept = 200;
inline constexpr size_t kMostProgramsKept = 200;
inline constexpr size_t kMostThingsKept = 50;
inline constexpr size_t kMostCachesKept = 30;

// Stalls are here still totals, in microseconds.
history::Readings TakeReadings(const TraceModel& trace, const LedgerSample& ledger,
                               const AccountPresent& present);

// These two are empty for kNone.
std::string PathOfCgroup(const TraceModel& trace, uint32_t cgroup);
std::string NameProgram(const TraceModel& trace, uint32_t upid);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_LIVE_PRESENT_READINGS_H_
