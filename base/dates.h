// Dates and long stretches of time for people to read. All are in nanoseconds.

#ifndef TRACERD_BASE_DATES_H_
#define TRACERD_BASE_DATES_H_

#include <cstdint>
#include <string>

namespace tracerd {

// "2026-12-27 09:30:05 UTC".
std::string FormatDate(int64_t unix_time);
// In the local zone, as strftime does.
std::string FormatLocalTime(const char* format, int64_t unix_time);
// "40 s", "12 min", "3 h 5 min", "7 days".
std::string FormatSpan(int64_t duration);

}  // namespace tracerd

#endif  // TRACERD_BASE_DATES_H_
