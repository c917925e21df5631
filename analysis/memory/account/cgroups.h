// Each cgroup's recent polls, and how it went within the window.

#ifndef TRACERD_ANALYSIS_MEMORY_ACCOUNT_CGROUPS_H_
#define TRACERD_ANALYSIS_MEMORY_ACCOUNT_CGROUPS_H_

#include <array>
#include <map>
#include <optional>

#include "analysis/memory/account/ledger.h"

namespace tracerd {

struct CgroupPoll {
  std::optional<int64_t> Find(CgroupFigure figure) const {
    return figures[static_cast<size_t>(figure)];
  }
  int64_t operator[](CgroupFigure figure) const { return Find(figure).value_or(0); }
  // What Kubernetes goes by: all but the cached files that have not been used lately.
  std::optional<int64_t> WorkingSet() const;
  // Cached files that are clean and not locked. The rest takes swap, or a wait for the disk.
  std::optional<int64_t> Reclaimable() const;
  // Its categories add up to the cgroup's usage.
  LedgerSample ToLedger() const;

  int64_t ts = 0;
  std::array<std::optional<int64_t>, kCgroupFigureNames.size()> figures;
};

struct CgroupMemory {
  // How it suffers at a limit of its own, short of a kill.
  enum class Distress { kNone, kThrottled, kThrashing, kSwapping };

  Distress FindDistress() const;
  // Cached files fill any cgroup in time, and go when room is needed.
  int64_t HeldSize() const;
  bool IsNearlyFull() const;

  uint32_t cgroup = kNone;
  CgroupPoll last;
  // The last one that found it to have run into a limit.
  CgroupPoll at_limit;
  int64_t start_swap = 0;
  int64_t start_size = 0;
  int64_t peak_size = 0;
  int64_t times_at_limit = 0;
  int64_t times_at_high = 0;
  int64_t stalled_us = 0;
  // What it has read again, from files and from swap.
  int64_t refaulted = 0;
  int64_t swapped_in = 0;
  // Of its first poll in the window.
  int64_t first_ts = 0;
  // Of its own processes.
  int64_t kills = 0;
};

class Cgroups {
 public:
  explicit Cgroups(const Window& window) : window_(window) {}

  // Returns whether it begins a poll, which must then be settled when its time has come.
  bool Add(int64_t ts, const fact::CgroupCount& count);
  const CgroupPoll& Settle(int64_t ts, uint32_t cgroup);
  void CountKill(uint32_t victims_cgroup, uint32_t full_cgroup, int64_t limit_size);

  // Every cgroup is polled as a file begins, so one that is first seen later began with nothing.
  std::optional<int64_t> first_poll_ts() const { return first_poll_ts_; }
  // They reach from a second before the present as far as the account looks ahead.
  CgroupPoll Before(uint32_t cgroup, int64_t ts) const;
  // Only changes are written, so without a later poll it is the earlier one.
  CgroupPoll After(uint32_t cgroup, int64_t ts) const;

  // The one with least room below its limit, if that is less than `cgroup` has.
  std::optional<CgroupMemory> FindLimitingAncestor(const TraceModel& trace, uint32_t cgroup) const;

  const std::map<uint32_t, CgroupMemory>& summaries() const { return summaries_; }

 private:
  CgroupMemory& SummaryOf(uint32_t cgroup);

  const Window& window_;
  // By ID.
  std::map<uint32_t, RecentPolls<CgroupPoll>> polls_;
  std::map<uint32_t, CgroupMemory> summaries_;
  std::optional<int64_t> first_poll_ts_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MEMORY_ACCOUNT_CGROUPS_H_
