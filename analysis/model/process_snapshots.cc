#include "analysis/model/process_snapshots.h"

#include <algorithm>

#include "analysis/model/memory_replay.h"

namespace tracerd {

std::vector<ProcessSnapshot> SnapshotProcesses(const TraceModel& trace,
                                               const std::vector<int64_t>& times) {
  std::vector<ProcessSnapshot> snapshots;
  ProcessSnapshot now;
  std::vector<bool> was_seen(trace.processes.size());
  ReplayMemory(trace, [&](int64_t ts, uint32_t upid, const Holding& holding) {
    while (snapshots.size() < times.size() && times[snapshots.size()] <= ts)
      snapshots.push_back(now);
    const int64_t swap = holding.kinds[Holding::kSwap];
    const int64_t anon = std::min(holding.kinds[Holding::kAnon], holding.Share() - swap);
    const ProcessShare share{std::max<int64_t>(anon, 0), swap};
    if (share.anon == 0 && swap == 0) {
      now.erase(upid);
    } else {
      now[upid] = share;
    }
    const bool is_older = trace.processes[upid].start_ts.value_or(INT64_MIN) < trace.start_ts;
    if (was_seen[upid] || !is_older) return;
    was_seen[upid] = true;
    for (ProcessSnapshot& earlier : snapshots) earlier[upid] = share;
  });
  snapshots.resize(times.size(), now);
  return snapshots;
}

}  // namespace tracerd
