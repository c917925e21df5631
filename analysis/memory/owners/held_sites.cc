#include "analysis/memory/owners/held_sites.h"

#include <algorithm>
#include <map>
#include <set>

namespace tracerd {
namespace {

// A process and a kind.
using Group = std::pair<uint32_t, std::string_view>;

Group GroupOf(const HeldSite& site) { return {site.upid, site.kind}; }

bool IsWithin(const Window& window, const HeldSite& site) {
  return window.HasProcess(site.upid) && site.until_ts >= window.start_ts;
}

// When each group held most. Changes that have one time are one step.
std::map<Group, int64_t> FindPeakTimes(const TraceModel& trace, const Window& window) {
  struct Total {
    int64_t size = 0;
    int64_t peak = -1;
  };
  const std::vector<HeldChange>& changes = trace.stacks.changes;
  std::vector<int64_t> sizes(trace.stacks.sites.size());
  std::map<Group, Total> totals;
  std::map<Group, int64_t> times;
  for (auto next = changes.begin(); next != changes.end() && next->ts <= window.to_ts;) {
    const int64_t ts = std::max(next->ts, window.start_ts);
    std::set<Group> changed;
    for (; next != changes.end() && next->ts <= ts; ++next) {
      const Group group = GroupOf(trace.stacks.sites[next->site]);
      totals[group].size += next->held.size - std::exchange(sizes[next->site], next->held.size);
      changed.insert(group);
    }
    for (const Group& group : changed) {
      Total& total = totals[group];
      if (total.size > total.peak) times[group] = ts;
      total.peak = std::max(total.peak, total.size);
    }
  }
  return times;
}

std::set<int64_t> ChooseMoments(const TraceModel& trace, const Window& window) {
  constexpr int64_t kSteps = 24;
  constexpr size_t kEndedProcesses = 24;
  const int64_t start = window.start_ts;
  const int64_t end = window.end_ts;
  std::set<int64_t> moments;
  for (int64_t step = 0; step < kSteps; ++step) moments.insert(end - (end - start) / kSteps * step);

  std::map<int64_t, int64_t> size_by_end;
  for (const SiteSummary& summary : SummarizeSites(trace, window)) {
    if (summary.site.until_ts < end) size_by_end[summary.site.until_ts] += summary.held.size;
  }
  std::vector<std::pair<int64_t, int64_t>> ends(size_by_end.begin(), size_by_end.end());
  std::ranges::sort(ends, std::greater(), &std::pair<int64_t, int64_t>::second);
  ends.resize(std::min(ends.size(), kEndedProcesses));
  for (const auto& [ts, size] : ends) moments.insert(ts);
  return moments;
}

}  // namespace

std::vector<SiteSummary> SummarizeSites(const TraceModel& trace, const Window& window) {
  std::map<Group, int64_t> peak_times = FindPeakTimes(trace, window);
  std::vector<SiteSummary> summaries;
  summaries.reserve(trace.stacks.sites.size());
  for (const HeldSite& site : trace.stacks.sites) summaries.push_back({site});
  for (const HeldChange& change : trace.stacks.changes) {
    if (change.ts > window.to_ts) break;
    SiteSummary& summary = summaries[change.site];
    if (change.ts > window.start_ts) summary.growth += change.held.size - summary.held.size;
    if (change.ts <= peak_times[GroupOf(summary.site)]) summary.at_peak = change.held;
    summary.held = change.held;
  }
  std::erase_if(summaries, [&](const SiteSummary& summary) {
    return !IsWithin(window, summary.site) ||
           (summary.held.size == 0 && summary.at_peak.size == 0 && summary.growth == 0);
  });
  return summaries;
}

std::vector<HeldChange> ListLiveMemory(const TraceModel& trace, const Window& window) {
  std::vector<HeldChange> rows;
  std::map<uint32_t, Held> by_site;
  auto next = trace.stacks.changes.begin();
  for (const int64_t ts : ChooseMoments(trace, window)) {
    for (; next != trace.stacks.changes.end() && next->ts <= ts; ++next)
      by_site[next->site] = next->held;
    std::erase_if(by_site, [&](const auto& entry) {
      const HeldSite& site = trace.stacks.sites[entry.first];
      return entry.second.size == 0 || site.until_ts < ts || !IsWithin(window, site);
    });
    for (const auto& [site, held] : by_site) rows.push_back({ts, site, held});
  }
  return rows;
}

}  // namespace tracerd
