#include "analysis/export/profile.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "analysis/memory/owners/held_sites.h"
#include "analysis/model/stack_names.h"
#include "base/strings.h"
#include "protos/trace_format.h"

namespace tracerd {
namespace {

bool HasKind(const TraceModel& trace, std::string_view kind) {
  if (kind == kSamplesKind) return !trace.stacks.samples.empty();
  return std::ranges::count(trace.stacks.sites, kind, &HeldSite::kind) != 0;
}

Profile CountSamples(const TraceModel& trace, const Window& window) {
  std::map<std::tuple<uint32_t, uint32_t, StringId>, int64_t> counts;
  for (const PerfSampleRow& sample : trace.stacks.samples) {
    const uint32_t upid = trace.threads[sample.utid].upid;
    if (sample.callsite != kNone && window.HasTime(sample.ts) && window.HasProcess(upid))
      ++counts[{upid, sample.callsite, sample.event}];
  }
  Profile profile{.duration = window.end_ts - trace.start_ts};
  for (const auto& [key, count] : counts) {
    const auto [upid, callsite, event] = key;
    profile.stacks.push_back({upid, callsite, count, 0, event});
  }
  return profile;
}

}  // namespace

Result<Profile> MakeProfile(const TraceModel& trace, const Window& window, std::string_view kind,
                            bool is_at_peak) {
  std::vector<std::string> kinds;
  for (const std::string_view each : {kHeapKind, kKernelKind, kPagesKind, kSamplesKind}) {
    if (HasKind(trace, each)) kinds.emplace_back(each);
  }
  if (kinds.empty() && !trace.FindMetadata("heap_cost").empty())
    return Error("has no stacks: every sampled block was freed at once");
  if (kinds.empty())
    return Error("has no stacks: record with --stacks, --heap, --kernel-heap or --stack-on");
  if (kind.empty()) kind = kinds.front();
  if (!HasKind(trace, kind))
    return Error("has no stacks of the kind {}, only {}", kind, Join(kinds, " and "));
  if (kind == kSamplesKind) return CountSamples(trace, window);

  Profile profile{.duration = window.end_ts - trace.start_ts, .is_of_memory = true};
  for (const SiteSummary& summary : SummarizeSites(trace, window)) {
    const Held held = is_at_peak ? summary.at_peak : summary.held;
    if (summary.site.kind != kind || held.size == 0) continue;
    if (trace.strings[summary.site.heap].starts_with(kHeapPages)) {
      profile.heap_pages += held.size;
    } else {
      profile.stacks.push_back({summary.site.upid, summary.site.callsite, held.count, held.size});
    }
  }
  return profile;
}

std::string FormatFolded(const TraceModel& trace, const Profile& profile) {
  StackNames names(&trace);
  std::map<std::string, int64_t> weights;
  for (const Profile::Stack& stack : profile.stacks) {
    std::string root(stack.upid == kNone ? "kernel"
                                         : trace.strings[trace.processes[stack.upid].program]);
    std::ranges::replace(root, ';', ':');
    weights[Printable((root.empty() ? "?" : root) + ";" + names.Folded(stack.callsite))] +=
        profile.is_of_memory ? stack.size : stack.count;
  }
  std::string text;
  for (const auto& [stack, weight] : weights) text += fmt::format("{} {}\n", stack, weight);
  return text;
}

}  // namespace tracerd
