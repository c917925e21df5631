// Counts once the pages that processes share after a `fork`.
//
// A child's RSS starts as large as its parent's, though not one page was copied. So at each fork,
// what the parent had to itself becomes a *block* that both hold. A block is charged to its oldest
// holder, and the others borrow it. When that holder frees it, exits or execs, the next is charged.
//
// No event tells when a write copies a page. PSS does, so each poll shrinks the process's part of
// its blocks to what is still shared.

#ifndef TRACERD_ANALYSIS_MEMORY_ACCOUNT_FORKED_PAGES_H_
#define TRACERD_ANALYSIS_MEMORY_ACCOUNT_FORKED_PAGES_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "analysis/model/trace_model.h"

namespace tracerd {

class ForkedPages {
 public:
  // `on_change` is told of each process for which Borrowed has changed.
  ForkedPages(const TraceModel& trace, std::function<void(uint32_t upid)> on_change)
      : trace_(trace), on_change_(std::move(on_change)) {}

  // The child starts with `inherited` bytes of the parent's `parent_size`.
  void Fork(int64_t ts, uint32_t parent, int64_t parent_size, uint32_t child, int64_t inherited);

  // Call it when a process has shrunk. Its own pages are taken to go first. One that shares
  // nothing any more is forgotten.
  void LimitTo(int64_t ts, uint32_t upid, int64_t size);

  // `discount` is what a poll found: the process's RSS less its PSS. Returns how much of that is
  // not explained by the forks that were seen. Empty if the poll may have raced with one.
  std::optional<int64_t> Reconcile(int64_t ts, uint32_t upid, int64_t discount);

  // The bytes of a process that are charged to another.
  int64_t Borrowed(uint32_t upid) const;

 private:
  struct Holder {
    uint32_t upid = 0;
    int64_t size = 0;
    int64_t borrowed = 0;
    int64_t since_ts = 0;
  };

  // A holder's rank is higher than those of all that came before it.
  struct Block {
    std::map<uint64_t, Holder> holders;
    // The ranks of those that hold more than any older one. A change seldom reaches the others.
    std::set<uint64_t> charged;
    // Each holder's size and rank, unless it has nothing.
    std::set<std::pair<int64_t, uint64_t>> by_size;
    // When a holder last came or went.
    int64_t changed_ts = 0;
  };

  struct Stake {
    int64_t size() const { return block->holders.at(rank).size; }

    std::shared_ptr<Block> block;
    uint64_t rank = 0;
  };

  struct Process {
    // The oldest comes first.
    std::vector<Stake> stakes;
    // Over those blocks.
    int64_t shared = 0;
    int64_t borrowed = 0;
  };

  const Stake& Join(int64_t ts, const std::shared_ptr<Block>& block, uint32_t upid);
  void Resize(const Stake& stake, int64_t size);
  double CountSharers(int64_t ts, const Stake& stake) const;

  const TraceModel& trace_;
  std::unordered_map<uint32_t, Process> processes_;
  uint64_t next_rank_ = 0;
  const std::function<void(uint32_t)> on_change_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MEMORY_ACCOUNT_FORKED_PAGES_H_
