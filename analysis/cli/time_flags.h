// --from and --to: a time since a trace's start, or a date and a time of day.

#ifndef TRACERD_ANALYSIS_CLI_TIME_FLAGS_H_
#define TRACERD_ANALYSIS_CLI_TIME_FLAGS_H_

#include <cstdint>
#include <optional>
#include <string>

namespace tracerd {

// Unix time in nanoseconds, from "2026-12-27", "2026-12-27 09:30" or "2026-12-27T09:30:00.250Z".
// Without Z or an offset, it is local time.
std::optional<int64_t> ParseWallTime(const std::string& text);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_CLI_TIME_FLAGS_H_
