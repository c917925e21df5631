// The kinds that a thread's time is split into. At each moment it is in exactly one.

#ifndef TRACERD_ANALYSIS_STALLS_ACTIVITY_H_
#define TRACERD_ANALYSIS_STALLS_ACTIVITY_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace tracerd {

enum class Activity : uint8_t {
  kRunning,
  kCpuWait,
  kCpuQuota,
  kInterrupts,
  kReclaim,
  kCompaction,
  kFileFault,
  kSwapFault,
  kBlockIo,
  kLock,
  kBinder,
  kSync,
  kBackpressure,  // In a write to a pipe or a socket that is full.
  kGil,
  kSystemCall,  // These two are long stretches on a CPU.
  kPageFaults,
  kReply,       // Asleep, between its request and the reply.
  kMidRequest,  // Asleep, between a client's request and its own reply.
  kBlocked,     // An uninterruptible sleep that is none of the above.
  kSleep,
};

// As SQL has them.
inline constexpr std::array<std::string_view, 20> kActivityNames = {
    "running",     "cpu_wait",   "cpu_quota",    "interrupts", "reclaim",
    "compaction",  "file_fault", "swap_fault",   "block_io",   "lock",
    "binder",      "sync",       "backpressure", "gil",        "system_call",
    "page_faults", "reply",      "mid_request",  "blocked",    "sleep"};

constexpr size_t IndexOf(Activity activity) { return static_cast<size_t>(activity); }
constexpr std::string_view NameOf(Activity activity) { return kActivityNames[IndexOf(activity)]; }

// A program that waits for work may do so with a request that is answered only when there is some.
constexpr bool MayBeIdle(Activity activity) {
  return activity == Activity::kReply || activity == Activity::kMidRequest;
}

// Whether the thread had work to do, and could not get on with it.
constexpr bool IsStall(Activity activity) {
  return activity != Activity::kRunning && activity != Activity::kSleep && !MayBeIdle(activity);
}

// Whether the thread that ends such a wait is, as a rule, the one that was waited for.
constexpr bool WaitsForWaker(Activity activity) {
  return activity == Activity::kLock || activity == Activity::kBinder ||
         activity == Activity::kBackpressure || activity == Activity::kBlocked ||
         activity == Activity::kSleep || MayBeIdle(activity);
}

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_STALLS_ACTIVITY_H_
