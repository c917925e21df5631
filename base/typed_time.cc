#include "base/typed_time.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstring>
#include <ctime>

#include "base/clock.h"
#include "base/strings.h"

namespace tracerd {
namespace {

constexpr int64_t kNanos = kNanosPerSecond;

std::string InLowerCase(std::string_view text) {
  std::string lower(Trim(text));
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<uint8_t>(letter)));
  return lower;
}

std::optional<double> SecondsInUnit(std::string_view unit) {
  constexpr std::pair<std::string_view, double> kUnits[] = {{"ms", 0.001},
                                                            {"s sec secs second seconds", 1},
                                                            {"m min mins minute minutes", 60},
                                                            {"h hr hrs hour hours", 3600},
                                                            {"d day days", 86400},
                                                            {"w week weeks", 7 * 86400}};
  for (const auto& [names, seconds] : kUnits) {
    if (std::ranges::count(Split(names), unit) != 0) return seconds;
  }
  return std::nullopt;
}

// Takes what matches off the front of `rest`.
bool Take(const char* format, const char** rest, tm* time) {
  tm parsed = *time;
  const char* const after = strptime(*rest, format, &parsed);
  if (after == nullptr) return false;
  *rest = after;
  *time = parsed;
  return true;
}

int64_t TakeFraction(const char** rest) {
  if (**rest != '.') return 0;
  std::string digits(*rest + 1, std::strspn(*rest + 1, "0123456789"));
  *rest += 1 + digits.size();
  digits.resize(9, '0');
  return *ParseNumber<int64_t>(digits);
}

bool TakeTimeOfDay(const char** rest, tm* time, int64_t* nanos) {
  if (Take("%I:%M %p", rest, time) || Take("%I %p", rest, time)) return true;
  if (!Take("%H:%M", rest, time)) return false;
  if (Take(":%S", rest, time)) *nanos = TakeFraction(rest);
  return true;
}

// Local midnight, so many days after the one before `time`.
tm MidnightOf(int64_t time, int days_later = 0) {
  const time_t seconds = time / kNanos;
  tm local{};
  localtime_r(&seconds, &local);
  tm noon{.tm_hour = 12,
          .tm_mday = local.tm_mday + days_later,
          .tm_mon = local.tm_mon,
          .tm_year = local.tm_year};
  timegm(&noon);
  return {.tm_mday = noon.tm_mday, .tm_mon = noon.tm_mon, .tm_year = noon.tm_year, .tm_isdst = -1};
}

// `rest` may have a time of day and a zone.
std::optional<int64_t> ParseOnDay(tm time, const char* rest) {
  // Later times would overflow a sum of nanoseconds.
  constexpr int64_t kLatest = int64_t{1} << 32;
  int64_t nanos = 0;
  TakeTimeOfDay(&rest, &time, &nanos);
  const bool has_zone = Take(" %z", &rest, &time) || Take(" UTC", &rest, &time);
  const int day = time.tm_mday;
  const int64_t zone = time.tm_gmtoff;
  const int64_t seconds = has_zone ? timegm(&time) - zone : mktime(&time);
  // The 30th of February has become a day in March.
  if (*rest != '\0' || time.tm_mday != day || seconds < 0 || seconds > kLatest) return std::nullopt;
  return seconds * kNanos + nanos;
}

std::optional<int64_t> ParseTimeOfDay(const char* text, int64_t now,
                                      std::optional<int64_t> earlier) {
  tm ignored{};
  int64_t nanos = 0;
  if (const char* rest = text; !TakeTimeOfDay(&rest, &ignored, &nanos)) return std::nullopt;
  // In another zone, today's date may be a day ahead or behind.
  for (const int days : {-1, 0, 1, 2}) {
    const auto time = ParseOnDay(MidnightOf(earlier.value_or(now), earlier ? days : -days), text);
    if (!time || (earlier ? *time > *earlier : *time <= now)) return time;
  }
  return std::nullopt;
}

}  // namespace

std::optional<int64_t> ParseTypedDuration(const std::string& text) {
  constexpr double kLongest = 0x1p62;
  const std::string lower = InLowerCase(text);
  const char* const end = lower.data() + lower.size();
  double nanos = 0;
  const char* next = lower.data();
  do {
    double count = 0;
    const auto [stop, error] = std::from_chars(next, end, count, std::chars_format::fixed);
    const bool is_bare = next == lower.data() && stop == end;
    next = std::find_if(stop, end, [](uint8_t letter) { return std::isdigit(letter) != 0; });
    const std::optional<double> unit = is_bare ? 1 : SecondsInUnit(Trim({stop, next}));
    if (error != std::errc() || !unit || !(count >= 0)) return std::nullopt;
    nanos += count * *unit * kNanos;
  } while (next != end);
  return nanos < kLongest ? std::optional<int64_t>(std::llround(nanos)) : std::nullopt;
}

std::optional<int64_t> ParseTypedTime(const std::string& text, int64_t now,
                                      std::optional<int64_t> earlier) {
  constexpr std::string_view kAgo = " ago";
  const std::string lower = InLowerCase(text);
  if (lower == "now") return now;
  if (lower.ends_with(kAgo)) {
    std::string amount = lower.substr(0, lower.size() - kAgo.size());
    if (amount.starts_with("a ") || amount.starts_with("an ")) amount.replace(0, 2, "1");
    // Without a unit, nobody knows what was meant.
    if (std::isalpha(static_cast<uint8_t>(amount.back())) == 0) return std::nullopt;
    const std::optional<int64_t> duration = ParseTypedDuration(amount);
    return duration ? std::optional(std::max<int64_t>(now - *duration, 0)) : std::nullopt;
  }
  const std::string trimmed(Trim(text));
  for (const auto& [word, days] :
       {std::pair<std::string_view, int>("today", 0), {"yesterday", -1}}) {
    if (lower.starts_with(word)) return ParseOnDay(MidnightOf(now, days), &trimmed[word.size()]);
  }
  tm date{.tm_isdst = -1};
  const char* rest = trimmed.c_str();
  if (!Take("%Y-%m-%d", &rest, &date) && !Take("%a %Y-%m-%d", &rest, &date))
    return ParseTimeOfDay(rest, now, earlier);
  if (*rest == 'T' && rest[1] != '\0') ++rest;
  return ParseOnDay(date, rest);
}

}  // namespace tracerd
