#ifndef TRACERD_BASE_CLOCK_H_
#define TRACERD_BASE_CLOCK_H_

#include <cstdint>
#include <ctime>

namespace tracerd {

inline constexpr uint64_t kNanosPerMilli = 1'000'000;
inline constexpr uint64_t kNanosPerSecond = 1'000'000'000;

inline uint64_t ClockNanos(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return static_cast<uint64_t>(now.tv_sec) * kNanosPerSecond + now.tv_nsec;
}

// The clock of trace timestamps.
inline uint64_t BootNanos() { return ClockNanos(CLOCK_BOOTTIME); }

}  // namespace tracerd

#endif  // TRACERD_BASE_CLOCK_H_
