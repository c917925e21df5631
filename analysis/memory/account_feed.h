// Pushes a model's facts to an account, and makes facts of its counters on the way. It follows the
// model as that grows, so it serves a trace that is still being recorded as it does a file.

#ifndef TRACERD_ANALYSIS_MEMORY_ACCOUNT_FEED_H_
#define TRACERD_ANALYSIS_MEMORY_ACCOUNT_FEED_H_

#include <cstdint>
#include <set>
#include <variant>

#include "analysis/memory/memory_account.h"
#include "analysis/memory/thresholds.h"

namespace tracerd {

// The counters of a process's kinds of page.
inline constexpr std::array<std::string_view, kPageKinds> kMemoryCounters = {
    "mem.rss.anon", "mem.rss.file", "mem.rss.shmem", "mem.swap"};

class AccountFeed {
 public:
  AccountFeed(const TraceModel& trace, MemoryAccount* account) : trace_(trace), account_(account) {}

  // An event can still correct a poll or an exit that is so recent.
  static constexpr int64_t kLag = kSecond;

  // Call it whenever the model has all that happened before `ts`. It keeps kLag behind.
  void Follow(int64_t ts) { FeedBefore(ts - kLag); }
  // Call it when the model is whole.
  void Finish() { FeedBefore(INT64_MAX); }

 private:
  // The fact that a track's counters make, without its value.
  using Use = std::variant<std::monostate, fact::Size, fact::MachineCount, fact::CgroupCount>;

  void FeedBefore(int64_t ts);
  void FeedCounter(uint32_t id);
  void FeedFact(const FactRow& row);
  Use FindUse(const TrackRow& track) const;

  const TraceModel& trace_;
  MemoryAccount* const account_;
  uint32_t next_counter_ = 0;
  uint32_t next_fact_ = 0;
  // By track.
  Rows<Use> uses_;
  std::set<uint32_t> seen_heaps_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MEMORY_ACCOUNT_FEED_H_
