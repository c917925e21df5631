#include "analysis/memory/trends/rise.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "analysis/memory/thresholds.h"

namespace tracerd {
namespace {

using Floors = std::span<const int64_t>;

constexpr size_t kFewestWindows = kWindowCount / 4;
// Of the slope in its first half, how much the second half of a whole curve must keep.
constexpr double kLeastKeptSlope = 0.8;

// By least squares, which sees through steps.
double SlopeOf(Floors floors) {
  const double middle = static_cast<double>(floors.size() - 1) / 2;
  double covariance = 0;
  double variance = 0;
  for (size_t i = 0; i < floors.size(); ++i) {
    const double offset = static_cast<double>(i) - middle;
    covariance += offset * static_cast<double>(floors[i] - floors.front());
    variance += offset * offset;
  }
  return covariance / variance;
}

// One jump, or two, is not a climb.
bool ClimbsInEveryQuarter(Floors floors) {
  const int64_t least = (floors.back() - floors.front()) / 10;
  const size_t last = floors.size() - 1;
  for (size_t quarter = 0; quarter < 4; ++quarter) {
    if (floors[last * (quarter + 1) / 4] - floors[last * quarter / 4] < least) return false;
  }
  return true;
}

// A shorter stretch may slow down less, or else the tail of any filling cache would pass.
bool KeepsItsPace(Floors floors) {
  const double least_kept =
      std::pow(kLeastKeptSlope, static_cast<double>(floors.size()) / kWindowCount);
  const size_t half = (floors.size() + 1) / 2;
  return SlopeOf(floors.last(half)) >= least_kept * SlopeOf(floors.first(half));
}

// Whether it has been level at the end for much longer than between any two of its steps.
bool HasLevelledOff(Floors floors) {
  // A quarter of what an average window adds.
  const int64_t least_step = (floors.back() - floors.front()) / std::ssize(floors) / 4;
  size_t longest_pause = 0;
  size_t pause = 0;
  for (size_t i = 1; i < floors.size(); ++i) {
    if (floors[i] - floors[i - 1] < least_step) {
      ++pause;
    } else {
      longest_pause = std::max(longest_pause, pause);
      pause = 0;
    }
  }
  return pause > longest_pause + longest_pause / 2 + 1;
}

// The last tooth of a slow sawtooth climbs too, but only to where the others did.
bool IsLastTooth(std::span<const int64_t> earlier, int64_t floor_before, int64_t last_floor) {
  const int64_t halfway = floor_before + (last_floor - floor_before) / 2;
  return std::ranges::any_of(earlier, [&](int64_t lowest) { return lowest >= halfway; });
}

// A leak may begin late, or after a warm-up, so ever later starts are tried.
std::optional<Rise> FindRiseToEnd(std::span<const int64_t> windows, Floors all_floors,
                                  int64_t window_length, size_t first_window) {
  constexpr size_t kStride = 3;
  for (size_t start = first_window; start + kFewestWindows <= all_floors.size(); start += kStride) {
    const Floors floors = all_floors.subspan(start);
    const Rise rise{.duration = (std::ssize(floors) - 1) * window_length,
                    .from = floors.front(),
                    .to = floors.back()};
    if (rise.size() < kLeastProcessChange || rise.duration < kLeastRiseDuration) break;
    const auto earlier = windows.subspan(first_window, start - first_window);
    if (ClimbsInEveryQuarter(floors) && KeepsItsPace(floors) && !HasLevelledOff(floors) &&
        !IsLastTooth(earlier, rise.from, rise.to))
      return rise;
  }
  return std::nullopt;
}

}  // namespace

int64_t Rise::BytesPerSecond() const {
  return static_cast<int64_t>(static_cast<double>(size()) * kNanosPerSecond /
                              static_cast<double>(duration));
}

std::optional<Rise> FindRise(std::span<const int64_t, kWindowCount> windows, int64_t window_length,
                             size_t first_window) {
  std::array<int64_t, kWindowCount> all_floors{};
  int64_t floor = INT64_MAX;
  for (size_t i = kWindowCount; i-- > 0;) {
    floor = std::min(floor, windows[i]);
    all_floors[i] = floor;
  }

  if (const std::optional<Rise> rise =
          FindRiseToEnd(windows, all_floors, window_length, first_window))
    return rise;

  // The trace may have ended high on a tooth, which is then taken for the floor. So try without it.
  size_t trough = kWindowCount - 1;
  while (trough > 0 && windows[trough] >= windows[trough - 1]) --trough;
  if (trough + kFewestWindows < kWindowCount) return std::nullopt;
  const std::optional<Rise> rise =
      FindRiseToEnd(windows, std::span(all_floors).first(trough + 1), window_length, first_window);
  const bool ends_on_a_tooth = rise && all_floors.back() - rise->to > rise->size() / 4;
  return ends_on_a_tooth ? rise : std::nullopt;
}

}  // namespace tracerd
