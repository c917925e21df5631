#include "analysis/stalls/lost_time.h"

#include <algorithm>
#include <string_view>

namespace tracerd {
namespace {

// The recorder makes these itself, or may. They go on while the kernel's ring overflows.
constexpr std::string_view kEventsBesideRing[] = {"long_call", "found_asleep", "exchange",
                                                  "cpu_quota", "rss_stat",     "dma_heap_stat"};

// They come in the order of their ends.
void Merge(TimeRange stretch, std::vector<TimeRange>* list) {
  for (; !list->empty() && list->back().end >= stretch.ts; list->pop_back())
    stretch.ts = std::min(stretch.ts, list->back().ts);
  list->push_back(stretch);
}

}  // namespace

LostTime::LostTime(const TraceModel& trace) {
  if (trace.gaps.empty()) return;
  // By layout.
  std::vector<bool> is_from_ring;
  for (const EventLayout& layout : trace.layouts)
    is_from_ring.push_back(std::ranges::count(kEventsBesideRing, layout.format.name) == 0);
  // By CPU.
  std::vector<int64_t> last_event_ts(UINT16_MAX + 1, trace.start_ts);
  uint32_t next = 0;
  for (const EventGap& gap : trace.gaps) {
    for (const uint32_t end = trace.events.CountBefore(gap.end_ts); next < end; ++next) {
      const EventRow event = trace.events[next];
      if (is_from_ring[event.layout]) last_event_ts[event.cpu] = event.ts;
    }
    const TimeRange stretch = {last_event_ts[gap.cpu], gap.end_ts};
    Merge(stretch, &stretches_[gap.cpu]);
    Merge(stretch, &stretches_[-1]);
  }
}

int64_t LostTime::KnownUntil(TimeRange range, int cpu) const {
  const auto list = stretches_.find(std::max(cpu, -1));
  if (list == stretches_.end()) return range.end;
  const auto next = std::ranges::upper_bound(list->second, range.ts, {}, &TimeRange::end);
  return next == list->second.end() ? range.end : std::max(range.ts, std::min(next->ts, range.end));
}

}  // namespace tracerd
