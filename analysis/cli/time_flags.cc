#include "analysis/cli/time_flags.h"

#include <cstring>
#include <ctime>

#include "base/clock.h"
#include "base/strings.h"

namespace tracerd {
namespace {

// Takes what matches off the front of `rest`.
bool Take(const char* format, const char** rest, tm* time) {
  const char* const after = strptime(*rest, format, time);
  if (after != nullptr) *rest = after;
  return after != nullptr;
}

int64_t TakeFraction(const char** rest) {
  if (**rest != '.') return 0;
  std::string digits(*rest + 1, std::strspn(*rest + 1, "0123456789"));
  *rest += 1 + digits.size();
  digits.resize(9, '0');
  return *ParseNumber<int64_t>(digits);
}

}  // namespace

std::optional<int64_t> ParseWallTime(const std::string& text) {
  // Later times would overflow a sum of nanoseconds.
  constexpr time_t kLatest = time_t{1} << 32;
  tm time{.tm_isdst = -1};
  const char* rest = text.c_str();
  if (!Take("%Y-%m-%d", &rest, &time)) return std::nullopt;
  int64_t nanos = 0;
  const bool has_time = Take("T%H:%M", &rest, &time) || Take(" %H:%M", &rest, &time);
  if (has_time && Take(":%S", &rest, &time)) nanos = TakeFraction(&rest);
  const bool has_zone = Take("%z", &rest, &time);
  const int day = time.tm_mday;
  const int64_t zone = time.tm_gmtoff;
  const time_t seconds = has_zone ? timegm(&time) - zone : mktime(&time);
  // The 30th of February has become a day in March.
  if (*rest != '\0' || time.tm_mday != day || seconds < 0 || seconds > kLatest) return std::nullopt;
  return seconds * int64_t{kNanosPerSecond} + nanos;
}

}  // namespace tracerd
