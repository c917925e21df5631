// Shared memory that is in no process's RSS: what is written to a memfd or to a file on tmpfs, and
// not mapped. A program can move its whole heap there, and seem to have shrunk.
//
// No event tells whose it is. It is the rise of the machine's `Shmem` since the trace began, less
// the shared memory that processes have mapped since then. Where pages were sampled, it is no more
// than the processes in question have written. And if they have written clearly more than that
// rise, something older was released meanwhile, and their samples count.

#ifndef TRACERD_ANALYSIS_MEMORY_ACCOUNT_UNMAPPED_SHMEM_H_
#define TRACERD_ANALYSIS_MEMORY_ACCOUNT_UNMAPPED_SHMEM_H_

#include <cstdint>
#include <optional>
#include <unordered_map>

#include "analysis/memory/account/holdings.h"
#include "analysis/memory/account/ledger.h"

namespace tracerd {

class UnmappedShmem {
 public:
  UnmappedShmem(const MemoryRecords& records, const RecentPolls<LedgerSample>& machine)
      : records_(records), machine_(machine) {}

  // Each sample comes as it is pushed, with whether its process is one of those in question.
  void Foresee(const SampleChange& sample, bool is_counted);
  // Every process of the machine comes here.
  void Change(uint32_t upid, const Holding& holding);
  void Poll(const LedgerSample& poll);

  // Within the noise it is zero.
  int64_t SizeAt(int64_t ts) const;
  bool is_known() const { return first_size_.has_value(); }

 private:
  struct Mapped {
    // What the process had mapped before the trace.
    int64_t old = 0;
    int64_t added = 0;
  };

  struct Written {
    int64_t ts = 0;
    int64_t size = 0;
  };

  int64_t Measure(const LedgerSample& poll) const;
  int64_t FitToSamples(const LedgerSample& poll) const;

  const MemoryRecords& records_;
  const RecentPolls<LedgerSample>& machine_;
  std::unordered_map<uint32_t, Mapped> by_process_;
  int64_t mapped_ = 0;
  // Empty until a sample has shown that their kinds can be told.
  RecentPolls<Written> written_;
  std::optional<int64_t> first_size_;
  int64_t polled_ts_ = 0;
  int64_t polled_size_ = 0;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MEMORY_ACCOUNT_UNMAPPED_SHMEM_H_
