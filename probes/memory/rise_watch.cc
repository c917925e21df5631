#include "probes/memory/rise_watch.h"

#include <algorithm>
#include <utility>

#include "base/clock.h"
#include "probes/procfs/hidden_memory.h"

namespace tracerd {
namespace {

// A finding takes a rise of 32 MiB, and most of that must have an owner.
constexpr int64_t kStepOfShared = 4 << 20;
// The kernel's counts drift, the more so on a large machine.
constexpr int64_t kLeastStepOfKernel = 8 << 20;
constexpr int64_t kStepsInMachine = 4096;
constexpr uint64_t kShortestRise = 5 * kNanosPerSecond;
constexpr uint64_t kLongestRise = 300 * kNanosPerSecond;

}  // namespace

uint64_t RiseWatch::Level::Update(uint64_t now, int64_t size, int64_t step) {
  lowest = std::min(lowest.value_or(size), size);
  if (size - *lowest < step) return 0;
  lowest = size;
  const uint64_t since_last = now - std::exchange(risen_at, now).value_or(now);
  const bool is_lone = since_last > kLongestRise;
  return now + (is_lone ? kShortestRise : std::clamp(2 * since_last, kShortestRise, kLongestRise));
}

bool RiseWatch::IsRising(uint64_t now) {
  const std::string meminfo = proc_.Read("/proc/meminfo");
  const int64_t step = std::max(kLeastStepOfKernel, SizeIn(meminfo, "MemTotal") / kStepsInMachine);
  rises_until_ =
      std::max({rises_until_, levels_[0].Update(now, SizeIn(meminfo, "Shmem"), kStepOfShared),
                levels_[1].Update(now, SizeIn(meminfo, "SReclaimable"), step),
                levels_[2].Update(now, SizeIn(meminfo, "SUnreclaim"), step),
                levels_[3].Update(now, MeasureRest(meminfo, step), step)});
  return now < rises_until_;
}

int64_t RiseWatch::MeasureRest(std::string_view meminfo, int64_t step) {
  int64_t rest = SizeIn(meminfo, "MemTotal");
  for (const char* line : {"MemFree", "AnonPages", "Cached", "Buffers", "SwapCached", "Slab"})
    rest -= SizeIn(meminfo, line);
  // The CPUs' own free pages are in no line, and cost more to count than all the lines do.
  if (!counted_rest_ || std::abs(rest - *counted_rest_) > step / 4) {
    counted_rest_ = rest;
    per_cpu_free_ = MeasurePerCpuFree(proc_).value_or(0);
  }
  rest -= per_cpu_free_;
  // Pages on their way between two uses are in no line either, so it takes two readings to move.
  const int64_t earlier = settled_rest_ ? last_rest_ : rest;
  last_rest_ = rest;
  settled_rest_ =
      std::clamp(settled_rest_.value_or(rest), std::min(rest, earlier), std::max(rest, earlier));
  return *settled_rest_;
}

}  // namespace tracerd
