// What each living process holds.
//
// RSS counts a page in full for every process that maps it, so sizes cannot be added up. *Shares*
// can: each page is in the share of one process, or is split between several as in PSS.
//
//   - Pages inherited at a fork are in the oldest holder's share: see forked_pages.h. That
//     needs no poll, so it holds for the shortest-lived child too.
//   - Pages shared since before the trace are split as the latest poll of PSS says.
//   - So is shared memory. A child that no poll saw is taken to map what its parent had mapped.
//
// What a process inherited, or held when the trace first saw it, was *found*. Its *gain* is its
// size without that, and all that is said of a process's growth is a change of its gain.

#ifndef TRACERD_ANALYSIS_MEMORY_ACCOUNT_HOLDINGS_H_
#define TRACERD_ANALYSIS_MEMORY_ACCOUNT_HOLDINGS_H_

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <unordered_map>
#include <vector>

#include "analysis/memory/account/forked_pages.h"
#include "analysis/memory/account/stale_polls.h"
#include "analysis/model/trace_model.h"

namespace tracerd {

// By fact::Size::Kind.
inline constexpr size_t kPageKinds = 4;

// One process at one moment, in bytes.
struct Holding {
  using enum fact::Size::Kind;

  bool operator==(const Holding&) const = default;
  int64_t Rss() const;
  // What the kernel can't just drop.
  int64_t Size() const { return kinds[kAnon] - lazy_free + kinds[kShmem] + kinds[kSwap]; }
  int64_t Share() const { return Size() - counted_elsewhere; }
  int64_t Gain() const { return Size() - found[kAnon] - found[kShmem] - found[kSwap]; }
  void Set(size_t kind, int64_t size);
  std::optional<int64_t> Find(size_t kind) const {
    return is_known[kind] ? std::optional(kinds[kind]) : std::nullopt;
  }

  std::array<int64_t, kPageKinds> kinds{};
  std::array<bool, kPageKinds> is_known{};
  std::array<int64_t, kPageKinds> found{};
  // The part of kAnon that was given up with MADV_FREE.
  int64_t lazy_free = 0;
  // The part of its size that is in other processes' shares, and the part of that from a fork.
  int64_t counted_elsewhere = 0;
  int64_t borrowed = 0;
  // The part of that which is not shared memory.
  int64_t heap_elsewhere = 0;
  // These four are as last polled.
  int64_t polled_rss = 0;
  std::optional<int64_t> pss;
  int64_t virtual_size = 0;
  int64_t most_rss = 0;
  // Its parent's, where a forked child's high-water mark starts.
  int64_t rss_at_fork = 0;

  uint32_t cgroup = kNone;
  // Its program was running before the trace saw it.
  bool is_older = true;
  // The process has yet to `exec` the program that it is named after.
  bool is_before_exec = false;
  bool has_ended = false;
  std::optional<int64_t> exec_ts;
  std::optional<int64_t> teardown_ts;
};

// What a process has of the machine's categories.
struct ProcessShare {
  struct Part {
    int64_t size = 0;
    int64_t gain = 0;
  };

  uint32_t upid = kNone;
  uint32_t cgroup = kNone;
  // Without the pages that are counted for another process.
  Part anon;
  Part swap;
  Part gpu;
  // As in Holding. It is not in `anon`.
  int64_t lazy_free = 0;
  // A process that moves leaves its charges behind.
  uint32_t earlier_cgroup = kNone;
  int64_t anon_at_move = 0;
};

// Each fact comes twice: to Foresee when it is pushed, and to Apply when its time has come.
class Holdings {
 public:
  // A process that ends is last seen holding nothing. One without any size is never seen.
  using Listener = std::function<void(uint32_t upid, const Holding&)>;

  Holdings(const TraceModel& trace, int64_t start_ts, Listener on_change);

  void Foresee(int64_t ts, const fact::Size& size);
  void Foresee(int64_t ts, const fact::Fork& fork);
  void Foresee(int64_t ts, const fact::Exec& exec);
  void Foresee(int64_t ts, const fact::Move& move);

  void SetTime(int64_t ts) { now_ = ts; }
  void Apply(const fact::Size& size);
  void Apply(const fact::Fork& fork);
  void Apply(const fact::Exec& exec);
  void Apply(const fact::Teardown& teardown);
  void Apply(const fact::Move& move);
  void Apply(const fact::End& end);

  // Of one that is not known, nothing is known.
  Holding Find(uint32_t upid) const;
  std::optional<int64_t> FindOomScore(uint32_t upid) const;
  // In the last kGrowthBeforeKill.
  int64_t MeasureRecentGrowth(uint32_t upid) const;
  // These two are in the order of the upids.
  std::vector<uint32_t> ListLiving() const;
  std::vector<ProcessShare> ListShares() const;

 private:
  // The part of a process's shared memory that a poll of PSS gave it.
  struct ShmemPart {
    int64_t ts = 0;
    double part = 1;
    int64_t forks_before = 0;
  };

  // What has been seen coming.
  struct Outlook {
    // Of its program, by fact::Size::Kind.
    std::array<std::optional<int64_t>, Holding::kOomScore> first;
    // Anonymous RSS less PSS, at the first poll.
    int64_t first_discount = 0;
    bool has_exec = false;
    bool has_cgroup = false;
    int64_t anon = 0;
    int64_t shmem = 0;
    int64_t forks = 0;
    // From the last that has been applied.
    std::vector<ShmemPart> shmem_parts;
    // Set until its first size, which tells what that parent had.
    uint32_t parent = kNone;
    StalePolls stale_polls;
  };

  struct Process {
    // What a fork shares, and what PSS splits.
    int64_t Forkable() const {
      return holding.kinds[Holding::kAnon] + holding.kinds[Holding::kSwap] - discount;
    }

    Outlook outlook;
    Holding holding;
    std::optional<Holding> published;
    bool has_begun = false;
    // Set until it is known what it has inherited.
    uint32_t parent = kNone;
    bool is_borrowing = false;
    // It may share pages through forks that came before the trace.
    bool has_unseen_kin = false;
    // What PSS gives to that kin.
    int64_t discount = 0;
    // A child's RSS gains it only as it is touched.
    int64_t parents_shmem = 0;
    int64_t forks = 0;
    std::optional<int64_t> oom_score;
    ProcessShare share;
    // Times and gains.
    std::vector<std::pair<int64_t, int64_t>> recent_gains;
  };

  // Null for one that has ended.
  Process* FindOrAdd(int64_t ts, uint32_t upid);
  Process* FindLiving(uint32_t upid);
  void ForeseeStalePolls(int64_t ts, const fact::Size& size, Outlook* outlook);
  void Begin(uint32_t upid, Process* process);
  void Inherit(uint32_t upid, Process* child, Process* parent);
  void Settle(uint32_t upid, Process* process);
  void Publish(uint32_t upid, Process* process);
  int64_t MeasureShmemOfOthers(Process* process) const;
  void RememberGain(Process* process) const;

  const TraceModel& trace_;
  const int64_t start_ts_;
  const Listener on_change_;
  std::unordered_map<uint32_t, Process> processes_;
  ForkedPages forked_;
  // Those whose borrowing has changed, and who have not been published since.
  std::vector<uint32_t> affected_;
  int64_t now_ = 0;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MEMORY_ACCOUNT_HOLDINGS_H_
