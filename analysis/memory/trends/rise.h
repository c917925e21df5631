// Finds memory that a process keeps taking and never gives back.
//
// A curve's *floor* at a moment is the least that it holds from then on. Garbage, buffers and
// spikes come and go above the floor, so only what is kept raises it. A *rise* is a stretch up to
// the curve's end in which the floor climbs throughout, and does not slow down as a filling cache's
// does.
//
// Whether a rise is long and large enough to be a leak is decided in leaks.cc.

#ifndef TRACERD_ANALYSIS_MEMORY_TRENDS_RISE_H_
#define TRACERD_ANALYSIS_MEMORY_TRENDS_RISE_H_

#include <cstdint>
#include <optional>
#include <span>

namespace tracerd {

// A curve is cut into this many windows of equal length.
inline constexpr size_t kWindowCount = 60;

struct Rise {
  int64_t size() const { return to - from; }
  int64_t BytesPerSecond() const;

  int64_t duration = 0;
  // The floor at its start and at its end.
  int64_t from = 0;
  int64_t to = 0;
};

// The longest rise that starts at `first_window` or later. `windows` has the lowest size in each.
std::optional<Rise> FindRise(std::span<const int64_t, kWindowCount> windows, int64_t window_length,
                             size_t first_window);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MEMORY_TRENDS_RISE_H_
