#include "base/dates.h"

#include <fmt/format.h>

#include <algorithm>
#include <ctime>

#include "base/clock.h"
#include "base/strings.h"

namespace tracerd {

std::string FormatDate(int64_t unix_time) {
  std::string text = FormatWallTime(unix_time);
  std::ranges::replace(text, 'T', ' ');
  return text.substr(0, text.find('.')) + " UTC";
}

std::string FormatLocalTime(const char* format, int64_t unix_time) {
  const auto seconds = static_cast<time_t>(unix_time / int64_t{kNanosPerSecond});
  tm local{};
  localtime_r(&seconds, &local);
  char text[64];
  return {text, std::strftime(text, sizeof(text), format, &local)};
}

std::string FormatSpan(int64_t duration) {
  const auto round_to = [](int64_t count, int64_t unit) { return (count + unit / 2) / unit; };
  const int64_t seconds = round_to(std::max<int64_t>(duration, 0), kNanosPerSecond);
  const int64_t minutes = round_to(seconds, 60);
  const int64_t hours = round_to(seconds, 3600);
  if (seconds < 100) return fmt::format("{} s", seconds);
  if (minutes < 60) return fmt::format("{} min", minutes);
  if (hours < 10 && minutes % 60 != 0)
    return fmt::format("{} h {} min", minutes / 60, minutes % 60);
  if (hours < 48) return fmt::format("{} h", hours);
  if (hours < 240 && hours % 24 != 0) return fmt::format("{} days {} h", hours / 24, hours % 24);
  return fmt::format("{} days", round_to(hours, 24));
}

}  // namespace tracerd
