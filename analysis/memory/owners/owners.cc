#include "analysis/memory/owners/owners.h"

#include <algorithm>
#include <cmath>

#include "analysis/memory/owners/listed_purposes.h"
#include "analysis/memory/owners/owner_matching.h"

namespace tracerd {
namespace {

using Owners = std::vector<MemoryOwner>;

Owners ListProcesses(const MemoryState& base, const MemoryState& now, Thing kind,
                     ProcessShare::Part ProcessShare::*part, double factor = 1) {
  const auto scale = [factor](int64_t size) {
    return std::llround(factor * static_cast<double>(size));
  };
  Owners owners;
  for (const ProcessShare& process : now.processes) {
    if (scale((process.*part).size) <= 0) continue;
    const ProcessShare* const earlier = base.FindProcess(process.upid);
    owners.push_back(
        {.kind = kind,
         .upid = process.upid,
         .cgroup = process.cgroup,
         .size = scale((process.*part).size),
         .growth = scale((process.*part).gain - (earlier != nullptr ? (earlier->*part).gain : 0))});
  }
  return owners;
}

// Whoever compressed a page is seldom its owner. All pages are taken to compress alike.
Owners ListSwappedProcesses(const MemoryState& base, const MemoryState& now, Category category) {
  constexpr double kWorstRatio = 1.1;
  const LedgerSample& poll = now.polls.before;
  const double ratio =
      static_cast<double>(poll.sizes[category]) / static_cast<double>(poll.swap_used);
  Owners owners = ListProcesses(base, now, Thing::kSwappedPages, &ProcessShare::swap,
                                std::min(ratio, kWorstRatio));
  for (MemoryOwner& owner : owners) owner.variance.reset();
  return owners;
}

Owners ListSampled(const TraceModel& trace, const MemoryState& base, const MemoryState& now,
                   Category category) {
  Owners owners;
  for (const auto& [key, estimate] : now.samples) {
    if (key.category != category) continue;
    const auto earlier = base.samples.find(key);
    MemoryOwner& owner = owners.emplace_back(MemoryOwner{
        .allocator = key.allocator,
        .upid = key.upid,
        .cgroup = estimate.cgroup,
        .size = estimate.size,
        .growth = estimate.size - (earlier != base.samples.end() ? earlier->second.size : 0),
        .variance = estimate.variance});
    if (key.allocator != StringId::kNull)
      owner.Rename(Thing::kFunction, std::string(trace.strings[key.allocator]));
    owner.is_written = trace.strings[key.purpose] == kWrittenFiles;
    if (key.purpose != StringId::kNull && !owner.is_written)
      owner.Rename(Thing::kPurpose, std::string(trace.strings[key.purpose]));
  }
  return owners;
}

int64_t MeasureSampledReleases(const MemoryState& base, const MemoryState& now, Category category) {
  int64_t released = 0;
  for (const auto& [key, estimate] : base.samples) {
    const auto later = now.samples.find(key);
    const int64_t left = later != now.samples.end() ? later->second.size : 0;
    if (key.category == category) released += std::max<int64_t>(estimate.size - left, 0);
  }
  return released;
}

int64_t SumAboveZero(const Owners& owners, int64_t MemoryOwner::*figure) {
  int64_t sum = 0;
  for (const MemoryOwner& owner : owners) sum += std::max<int64_t>(owner.*figure, 0);
  return sum;
}

// Estimates give way first.
void CutTo(int64_t limit, int64_t MemoryOwner::*figure, Owners* owners) {
  // The kernel's own counts lag by as much.
  constexpr double kAsGoodAsAll = 0.98;
  for (const bool cuts_exact : {false, true}) {
    const int64_t excess = SumAboveZero(*owners, figure) - limit;
    if (excess <= 0) return;
    const auto gives_way = [&](const MemoryOwner& owner) {
      return owner.*figure > 0 && (cuts_exact || !owner.is_exact());
    };
    double whole = 0;
    for (const MemoryOwner& owner : *owners)
      whole += gives_way(owner) ? static_cast<double>(owner.*figure) : 0;
    for (MemoryOwner& owner : *owners) {
      if (!gives_way(owner)) continue;
      const double kept = std::max(1 - static_cast<double>(excess) / whole, 0.0);
      owner.*figure = static_cast<int64_t>(kept * static_cast<double>(owner.*figure));
      if (figure == &MemoryOwner::size && owner.is_exact() && kept < kAsGoodAsAll)
        owner.variance.reset();
    }
  }
}

void FitToPolls(const MemoryState& base, const MemoryState& now, Category category,
                Ownership* found) {
  const int64_t released = std::max(found->released, MeasureSampledReleases(base, now, category));
  const int64_t room = std::max<int64_t>(
      now.polls.before.Gain(category) - base.polls.before.Gain(category) + released, 0);
  found->has_replacements = SumAboveZero(found->owners, &MemoryOwner::growth) > room + room / 3;
  CutTo(now.polls.LimitOf(category).value_or(INT64_MAX), &MemoryOwner::size, &found->owners);
  for (MemoryOwner& owner : found->owners) owner.growth = std::min(owner.growth, owner.size);
  // Each process's own growth is known, whatever the others have released.
  if (category == Category::kAnon || category == Category::kGpu) return;
  CutTo(room, &MemoryOwner::growth, &found->owners);
  CutTo(room, &MemoryOwner::growth, &found->items);
}

void AddUnexplained(const MemoryState& base, const MemoryState& now, Category category,
                    Owners* owners) {
  MemoryOwner rest{.size = now.polls.before.sizes[category],
                   .growth = now.polls.before.Gain(category) - base.polls.before.Gain(category)};
  for (const MemoryOwner& owner : *owners) {
    rest.size -= owner.size;
    rest.growth -= owner.growth;
    *rest.variance += owner.variance.value_or(0);
  }
  // What is left may be all that there is room for.
  rest.growth = std::min(rest.growth, rest.size);
  // Rounding leaves a few bytes.
  if (rest.size > std::ssize(*owners)) owners->push_back(rest);
}

}  // namespace

Ownership FindOwners(const TraceModel& trace, const Window& window, const MemoryState& base,
                     const MemoryState& now, Category category, Fit fit) {
  Ownership found;
  const bool is_compressed = category == Category::kZram || category == Category::kZswap;
  if (category == Category::kAnon)
    found.owners = ListProcesses(base, now, Thing::kHeap, &ProcessShare::anon);
  if (category == Category::kGpu)
    found.owners = ListProcesses(base, now, Thing::kUnnamed, &ProcessShare::gpu);
  if (is_compressed && now.polls.before.swap_used > 0) {
    found.owners = ListSwappedProcesses(base, now, category);
  } else if (found.owners.empty()) {
    Listing listing = ListItems(trace, window, base, now, category);
    found.gained = listing.gained;
    found.released = listing.released;
    Owners sampled = ListSampled(trace, base, now, category);
    StretchToSamples(sampled, &listing);
    for (const ListedItem& item : listing.items)
      found.items.emplace_back(item.whole).count = item.is_stretched ? 0 : item.whole.count;
    found.owners =
        MatchOwners(std::move(sampled), std::move(listing), trace.memory.sample_interval);
  }

  if (now.polls.before.has[category]) {
    if (fit == Fit::kToPolls) FitToPolls(base, now, category, &found);
    AddUnexplained(base, now, category, &found.owners);
  }
  std::erase_if(found.owners, [](const MemoryOwner& owner) { return owner.size <= 0; });
  std::ranges::stable_sort(found.owners, std::greater(), &MemoryOwner::size);
  for (Owners* const list : {&found.owners, &found.items}) {
    for (MemoryOwner& owner : *list) {
      owner.ts = now.ts();
      owner.category = category;
      owner.has_exited =
          owner.upid != kNone && trace.processes[owner.upid].end_ts.value_or(INT64_MAX) <= now.ts();
    }
  }
  return found;
}

bool IsInWindow(const TraceModel& trace, const Window& window, const MemoryOwner& owner) {
  if (window.cgroup == kNone) return window.HasProcess(owner.upid);
  // Pages stay charged to the cgroup that they were taken in.
  return trace.IsInCgroup(owner.cgroup, window.cgroup) &&
         (window.chosen.empty() || window.HasProcess(owner.upid));
}

}  // namespace tracerd
