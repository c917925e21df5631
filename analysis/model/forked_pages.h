// Counts once the pages that processes share after a `fork`.
//
// A child's RSS starts as large as its parent's, though not one page was copied. So at each fork,
// what the parent had to itself becomes a *block* that both hold. A block is charged to its oldest
// holder, and the others borrow it. When that holder frees it, exits or execs, the next is charged.
//
// No event tells when a write copies a page. PSS does, so each poll shrinks the process's part of
// its blocks to what is still shared.

#ifndef TRACERD_ANALYSIS_MODEL_FORKED_PAGES_H_
#define TRACERD_ANALYSIS_MODEL_FORKED_PAGES_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

namespace tracerd {

class ForkedPages {
 public:
  // `on_change` is told of each process for which Borrowed has changed.
  ForkedPages(size_t process_count, std::function<void(uint32_t upid)> on_change);

  // The child starts with `inherited` bytes of the parent's `parent_size`.
  void Fork(int64_t ts, uint32_t parent, int64_t parent_size, uint32_t child, int64_t inherited);

  // Call it when a process has shrunk. Its own pages are taken to go first.
  void LimitTo(int64_t ts, uint32_t upid, int64_t size) {
    if (size < processes_[upid].shared) Shrink(ts, upid, size);
  }

  // `discount` is what a poll found: the process's RSS less its PSS. Returns how much of that is
  // not explained by the forks that were seen. Empty if the poll may have raced with one.
  std::optional<int64_t> Reconcile(int64_t ts, uint32_t upid, int64_t discount);

  // The bytes of a process that are charged to another.
  int64_t Borrowed(uint32_t upid) const { return processes_[upid].borrowed; }

 private:
  struct Holder {
    uint32_t upid = 0;
    int64_t size = 0;
    int64_t borrowed = 0;
    int64_t since_ts = 0;
  };

  struct Block {
    // The oldest comes first.
    std::vector<Holder> holders;
    // When a holder last came or went.
    int64_t changed_ts = 0;
  };

  struct Process {
    // The oldest comes first.
    std::vector<std::shared_ptr<Block>> blocks;
    // Over those blocks.
    int64_t shared = 0;
    int64_t borrowed = 0;
  };

  static Holder& HolderIn(Block* block, uint32_t upid);
  void DropUnsharedBlocks(uint32_t upid);
  void Shrink(int64_t ts, uint32_t upid, int64_t size);
  void Resize(Block* block, uint32_t upid, int64_t size);

  std::vector<Process> processes_;
  const std::function<void(uint32_t)> on_change_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MODEL_FORKED_PAGES_H_
