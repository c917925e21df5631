#include "analysis/model/memory_share.h"

#include <algorithm>
#include <cstdlib>

#include "analysis/model/focused_replay.h"

namespace tracerd {

std::vector<MemoryShare> ListMemoryShares(const TraceModel& trace) {
  constexpr int64_t kLargestStep = 256 << 10;
  std::vector<MemoryShare> shares;
  std::vector<int64_t> listed(trace.processes.size());
  ReplayMemoryInFocus(trace, [&](int64_t ts, uint32_t upid, const Holding& holding) {
    const int64_t size = holding.Share();
    const int64_t change = size - listed[upid];
    if (change == 0 || std::abs(change) < std::min(size / 256, kLargestStep)) return;
    listed[upid] = size;
    shares.push_back({ts, upid, size, change});
  });
  return shares;
}

}  // namespace tracerd
