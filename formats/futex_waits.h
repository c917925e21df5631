// Idle threads wait on futexes too. The arguments of the call tell glibc's locks from the rest.

#ifndef TRACERD_FORMATS_FUTEX_WAITS_H_
#define TRACERD_FORMATS_FUTEX_WAITS_H_

#include <cstdint>

namespace tracerd {

inline constexpr int64_t kPrivateFutexFlag = 128;
inline constexpr int64_t kRealtimeFutexFlag = 256;

constexpr bool WaitsWithInheritance(int64_t operation) {
  constexpr int64_t kLock = 6;
  constexpr int64_t kSecondLock = 13;
  operation &= ~kPrivateFutexFlag;
  return operation == kLock || (operation & ~kRealtimeFutexFlag) == kSecondLock;
}

// A plain mutex is known by the value that it waits on, which means "locked, with waiters".
// Condition variables and semaphores use another operation.
constexpr bool WaitsForMutex(int64_t operation, int64_t value) {
  constexpr int64_t kWait = 0;
  constexpr int64_t kContended = 2;
  return ((operation & ~kPrivateFutexFlag) == kWait && value == kContended) ||
         WaitsWithInheritance(operation);
}

// An rwlock waits with the realtime clock, for a word that has the bit for "has waiters". So may a
// condition variable, by chance.
constexpr bool MayWaitForRwlock(int64_t operation, int64_t value) {
  constexpr int64_t kWaitWithBitset = 9;
  return (operation & ~kPrivateFutexFlag) == (kWaitWithBitset | kRealtimeFutexFlag) &&
         (value == 2 || value == 3);
}

}  // namespace tracerd

#endif  // TRACERD_FORMATS_FUTEX_WAITS_H_
