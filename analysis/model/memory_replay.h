// Plays a trace's counters, forks and exits in order, and says what each process holds as it goes.
//
// RSS counts a page in full for every process that maps it, so sizes cannot be added up. *Shares*
// can: each page is in the share of one process, or is split between several as in PSS.
//
//   - Pages inherited at a fork are in the oldest holder's share: see forked_pages.h. That
//     needs no poll, so it holds for the shortest-lived child too.
//   - Pages shared since before the trace are split as the latest poll of PSS says.
//   - So is shared memory. A child that no poll saw is taken to map what its parent had mapped.

#ifndef TRACERD_ANALYSIS_MODEL_MEMORY_REPLAY_H_
#define TRACERD_ANALYSIS_MODEL_MEMORY_REPLAY_H_

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "analysis/model/trace_model.h"

namespace tracerd {

inline constexpr std::array<std::string_view, 4> kMemoryCounters = {"mem.rss.anon", "mem.rss.file",
                                                                    "mem.rss.shmem", "mem.swap"};

// One process at one moment, in bytes.
struct Holding {
  enum Kind : size_t { kAnon, kFile, kShmem, kSwap };

  int64_t Rss() const { return kinds[kAnon] + kinds[kFile] + kinds[kShmem]; }
  // What the kernel can't just drop.
  int64_t Size() const { return kinds[kAnon] - lazy_free + kinds[kShmem] + kinds[kSwap]; }
  int64_t Share() const { return Size() - counted_elsewhere; }

  // In the order of kMemoryCounters.
  std::array<int64_t, kMemoryCounters.size()> kinds{};
  // The part of kAnon that was given up with MADV_FREE.
  int64_t lazy_free = 0;
  // The part of its size that is in other processes' shares.
  int64_t counted_elsewhere = 0;
  // The part of kShmem that its parent had mapped at the fork. A child's RSS gains it only as it is
  // touched.
  int64_t inherited_shmem = 0;
  // As last polled.
  std::optional<int64_t> pss;
  int64_t virtual_size = 0;
  // The process has yet to `exec` the program that it is named after.
  bool is_before_exec = false;
};

using HoldingHandler = std::function<void(int64_t ts, uint32_t upid, const Holding&)>;

// Calls `on_change` in the order of time. A process that is older than the trace starts with the
// first value of each of its counters. One that ends is last seen holding nothing.
void ReplayMemory(const TraceModel& trace, const HoldingHandler& on_change);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MODEL_MEMORY_REPLAY_H_
