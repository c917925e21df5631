#ifndef TRACERD_BASE_CLOCK_H_
#define TRACERD_BASE_CLOCK_H_

#include <cstdint>
#include <ctime>

namespace tracerd {

inline constexpr uint64_t kNanosPerMilli = 1'000'000;
inline constexpr uint64_t kNanosPerSecond = 1'000'000'000;

// How far this process's time namespace sets a clock ahead of the kernel's own.
int64_t NamespaceOffsetOf(clockid_t clock);

// The kernel's own reading, which is what its events bear, in any time namespace.
uint64_t ClockNanos(clockid_t clock);

// The clock of trace timestamps.
inline uint64_t BootNanos() { return ClockNanos(CLOCK_BOOTTIME); }

}  // namespace tracerd

#endif  // TRACERD_BASE_CLOCK_H_
