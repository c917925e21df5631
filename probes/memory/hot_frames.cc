#include "probes/memory/hot_frames.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "base/clock.h"

namespace tracerd {

bool HotFrames::Review(uint64_t now) {
  constexpr uint64_t kShortestLook = 100 * kNanosPerMilli;
  if (now - reviewed_at_ < kShortestLook) return false;
  const uint64_t span = std::min(now - std::exchange(reviewed_at_, now), kNanosPerSecond);
  std::vector<std::pair<uint32_t, uint64_t>> hot;
  for (const auto& [frame, count] : std::exchange(allocations_, {})) {
    if (count * kNanosPerSecond >= kAllocationsPerSecond * span) hot.emplace_back(count, frame);
  }
  std::ranges::sort(hot, std::greater());

  bool has_changed =
      std::erase_if(left_out_, [now](const auto& entry) { return entry.second <= now; }) != 0;
  // Where more are hot, so many pages take turns that the sampled ones get only their share.
  for (const auto& [count, frame] : hot) {
    if (left_out_.size() == kMaxFrames) break;
    has_changed |= left_out_.try_emplace(frame, now + kRestSeconds * kNanosPerSecond).second;
  }
  return has_changed;
}

std::string HotFrames::Filter(uint64_t stride) const {
  std::string filter = fmt::format("!(pfn & {})", stride - 1);
  for (const auto& [frame, until] : left_out_) filter += fmt::format(" && pfn != {}", frame);
  return filter;
}

}  // namespace tracerd
