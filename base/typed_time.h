// Times as people type them. Results are in nanoseconds.

#ifndef TRACERD_BASE_TYPED_TIME_H_
#define TRACERD_BASE_TYPED_TIME_H_

#include <cstdint>
#include <optional>
#include <string>

namespace tracerd {

// "1.5s", "200ms", "2 hours" or "1h30m". A bare number is seconds.
std::optional<int64_t> ParseTypedDuration(const std::string& text);

// Unix time, from "2026-12-27", "2026-12-27 09:30", "2026-12-27T09:30:00.250Z", "2h ago", "now",
// "today", "yesterday 9pm" or "09:30". Without Z or an offset, it is local time. A time of day
// alone is the first such after `earlier`, or else the last before `now`.
std::optional<int64_t> ParseTypedTime(const std::string& text, int64_t now,
                                      std::optional<int64_t> earlier = std::nullopt);

}  // namespace tracerd

#endif  // TRACERD_BASE_TYPED_TIME_H_
