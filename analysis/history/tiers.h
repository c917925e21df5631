// A history keeps its moments in *steps* of three lengths. Each tier's steps are made of those of
// the tier before it, and all tiers reach up to the present.
//
// A step has only the readings that have changed. Now and then one is *whole*, so that a reader
// need not go back far, and so that all before it can be dropped.

#ifndef TRACERD_ANALYSIS_HISTORY_TIERS_H_
#define TRACERD_ANALYSIS_HISTORY_TIERS_H_

#include <array>
#include <cstdint>
#include <string_view>

#include "analysis/memory/thresholds.h"

namespace tracerd::history {

struct Tier {
  int64_t step;
  // Of recorded time. Nothing goes by its date, which a wrong clock would make fatal.
  int64_t kept_for;
  int64_t steps_between_whole_ones;
};

inline constexpr std::array<Tier, 3> kTiers = {
    {{5 * kSecond, 7 * kDay, 180}, {5 * kMinute, 35 * kDay, 72}, {kHour, 366 * kDay, 24}}};
inline constexpr int64_t kCoarsestTier = std::ssize(kTiers) - 1;

// Two moments that are further apart have a gap between them.
inline constexpr int64_t kLongestPause = 20 * kSecond;
// Less is the noise of reading two clocks.
inline constexpr int64_t kLeastClockStep = kSecond / 2;

// A *run* is a stretch of steps with no gap in it. These say why one began.
inline constexpr std::string_view kBegunByStart = "start";
inline constexpr std::string_view kBegunByClock = "clock";
inline constexpr std::string_view kBegunByStall = "stall";
inline constexpr std::string_view kBegunByFailure = "failure";

}  // namespace tracerd::history

#endif  // TRACERD_ANALYSIS_HISTORY_TIERS_H_
