// How much more than their total some processes may have held.
//
// A write to a page that was inherited at a fork copies it, and changes no RSS. PSS tells, but only
// if the process lives until its next poll. So whenever one lets go of pages that it was sharing,
// any of them may have been copies. But each copy takes a page fault: there cannot be more than the
// machine has had faults, since that process's last poll, that no growth explains.

#ifndef TRACERD_ANALYSIS_MEMORY_ACCOUNT_UNSEEN_COPIES_H_
#define TRACERD_ANALYSIS_MEMORY_ACCOUNT_UNSEEN_COPIES_H_

#include <cstdint>
#include <optional>
#include <unordered_map>

#include "analysis/memory/account/holdings.h"

namespace tracerd {

class UnseenCopies {
 public:
  // Every process of the machine comes here, with whether it is in the total.
  void Change(uint32_t upid, const Holding& holding, bool is_counted);
  // What changes between these two is a poll's news of copies, which have then been seen.
  void BeginPss() { is_in_poll_ = true; }
  void EndPss(uint32_t upid);
  void NoteFaults(int64_t faulted_size);

  // The most at one time. Those that still live count if their PSS has never been read.
  int64_t Measure() const;

 private:
  struct Process {
    int64_t gain = 0;
    int64_t size = 0;
    int64_t borrowed = 0;
    bool has_pss = false;
    // At its fork, or at its last poll of PSS.
    std::optional<int64_t> unexplained_faults;
  };

  // What was shared when some process let go, until the next count of faults says more.
  struct Doubt {
    int64_t shared = 0;
    std::optional<int64_t> unexplained_faults = INT64_MAX;
  };

  void RaiseDoubt(const Process& process, int64_t size, Doubt* doubt) const;
  int64_t Bound(const Doubt& doubt) const;

  std::unordered_map<uint32_t, Process> processes_;
  int64_t borrowed_ = 0;
  // All that processes have ever gained, and what faults had taken beyond that when last counted.
  int64_t growth_ = 0;
  std::optional<int64_t> unexplained_faults_;
  bool is_in_poll_ = false;
  Doubt doubt_;
  int64_t most_ = 0;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MEMORY_ACCOUNT_UNSEEN_COPIES_H_
