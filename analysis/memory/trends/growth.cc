#include "analysis/memory/trends/growth.h"

#include <algorithm>

#include "analysis/memory/owners/main_owners.h"
#include "analysis/memory/thresholds.h"
#include "analysis/memory/trends/causes.h"
#include "analysis/memory/trends/leaks.h"
#include "base/strings.h"

namespace tracerd {
namespace {

using enum Category;
using Verdict = CategoryChange::Verdict;

constexpr size_t kFewSamples = 3;

void MarkSideEffects(std::vector<CategoryChange>* changes) {
  ByCategory<int64_t> peaks;
  for (const CategoryChange& change : *changes)
    peaks[change.category] = change.peak_size - change.start_size;
  ByCategory<int64_t> explained;
  explained[kPageTables] = (peaks[kAnon] + peaks[kShmem] + peaks[kPageCache]) / kPartsForPageTables;
  explained[kSlabReclaimable] = (peaks[kPageCache] + peaks[kZfsArc]) / kPartsForInodes;
  for (CategoryChange& change : *changes)
    change.is_side_effect = change.rise <= explained[change.category];
}

// It reads /proc, which fills the kernel's caches, and sets room aside for its snapshots.
int64_t MeasureRecordersGrowth(const TraceModel& trace, const CategoryChange& change) {
  int64_t growth = 0;
  for (const MemoryOwner& owner : change.main_owners) {
    if (IsRecorder(trace.ProgramOf(owner.upid)) && owner.kind != Thing::kTmpfsFile)
      growth += owner.growth;
  }
  return growth;
}

// The ARC has its headers and its small blocks in the slab and in vmalloc's areas.
int64_t MeasureGrowthOfZfs(const CategoryChange& change) {
  constexpr std::string_view kPatterns =
      "zio_* arc_buf_* abd_t dnode_t dmu_buf_impl_t sa_cache zfs_* *?spl? *?zfs?";
  int64_t growth = 0;
  for (const MemoryOwner& item : change.items) {
    const auto matches = [&](std::string_view pattern) {
      return MatchesGlob(std::string(pattern), item.name);
    };
    const bool is_pool = item.kind == Thing::kSlabCache || item.kind == Thing::kVmallocCaller;
    if (is_pool && std::ranges::any_of(Split(kPatterns), matches)) growth += item.growth;
  }
  return growth;
}

// They are no loss, unless they are locked.
Verdict JudgeCachedFiles(const CategoryChange& change) {
  if (change.has_fallen_back || change.rise < kLeastCategoryRise) return Verdict::kOrdinary;
  // The rest of the rise may be whatever the neighbours have read.
  if (change.causes.locked >= std::max(kLeastCategoryRise, change.rise / kPartsForACause))
    return Verdict::kLoss;
  return change.rise >= kLeastRiseOfCachedFiles ? Verdict::kCache : Verdict::kOrdinary;
}

Verdict Judge(const TraceModel& trace, const CategoryChange& change, bool has_all_free_pages) {
  if (change.category == kPageCache) return JudgeCachedFiles(change);
  // Processes and buffers have findings of their own.
  constexpr Category kNeverTold[] = {kFree, kAnon, kDmabuf, kTracer, kSwapCache};
  if (std::ranges::count(kNeverTold, change.category) != 0 || change.is_side_effect)
    return Verdict::kOrdinary;
  const bool is_cache = change.category == kSlabReclaimable || change.category == kZfsArc;
  const int64_t rise =
      change.rise - MeasureRecordersGrowth(trace, change) - MeasureGrowthOfZfs(change);
  if (rise < (is_cache ? 2 : 1) * kLeastCategoryRise) return Verdict::kOrdinary;
  // What no counter explains also moves while pages are on their way between two lists.
  const bool may_be_noise =
      change.category == kUnaccounted && (!has_all_free_pages || !change.is_lasting);
  if (may_be_noise && change.causes.explained < rise / 2) return Verdict::kOrdinary;

  // Names that were not found are no mere cache, and nor is what a process pins.
  const std::vector<MemoryOwner>& things = change.causes.things;
  const bool is_more = !things.empty() && (things.front().name == kNegativeDentries ||
                                           IsKernelObject(things.front().kind));
  if (is_cache && !is_more) return change.has_fallen_back ? Verdict::kOrdinary : Verdict::kCache;
  return change.has_fallen_back ? Verdict::kPeak : Verdict::kLoss;
}

}  // namespace

void LedgerTrend::Add(const LedgerSample& sample, const TakeState& take_state) {
  // Samples and inventories follow a rise within this time.
  constexpr int64_t kCatchingUp = kSecond;
  if (first_.size() < kFewSamples) first_.push_back(sample);
  if (last_.size() == kFewSamples) last_.pop_front();
  last_.push_back(sample);

  std::shared_ptr<const MemoryState> state;
  for (const Category category : kCategories) {
    Peak& peak = peaks_[category];
    const int64_t gain = sample.Gain(category);
    peak.highest = std::max(peak.highest, gain);
    const int64_t rise = peak.highest - first_.front().Gain(category);
    const int64_t nearly_highest = peak.highest - rise / 32;
    if (rise < kLedgerNoise || gain < nearly_highest) continue;
    if (peak.level < nearly_highest) {
      peak.level = gain;
      peak.level_ts = sample.ts;
    }
    if (sample.ts - peak.level_ts > kCatchingUp) continue;
    if (state == nullptr) state = take_state();
    peak.state = state;
  }
}

CategoryChange LedgerTrend::Measure(Category category) const {
  const auto gain_of = [category](const LedgerSample& sample) { return sample.Gain(category); };
  const int64_t found = last_.back().found[category];
  return {.category = category,
          .start_size = gain_of(first_.front()) + found,
          .end_size = gain_of(last_.back()) + found,
          .peak_size = peaks_[category].highest + found,
          .lasting_rise = gain_of(std::ranges::min(last_, {}, gain_of)) -
                          gain_of(std::ranges::max(first_, {}, gain_of))};
}

std::vector<CategoryChange> LedgerTrend::Summarize(const MemoryState& base, const MemoryState& end,
                                                   bool has_all_free_pages,
                                                   MemoryStates* peaks) const {
  std::vector<CategoryChange> changes;
  for (const Category category : kCategories) {
    if (empty() || !last_.back().has[category]) continue;
    CategoryChange& change = changes.emplace_back(Measure(category));
    Ownership found = FindOwners(trace_, window_, base, end, category, Fit::kToPolls);
    const int64_t net = change.end_size - change.start_size;
    const int64_t kept =
        window_.cgroup == kNone ? std::max(net, std::min(found.gained, net + found.released)) : net;
    const int64_t highest = change.peak_size - change.start_size;
    // A rise that leaves much behind is judged by what it has left.
    change.has_fallen_back =
        kept < kLeastCategoryRise && kept < highest / 2 && highest >= kLedgerNoise;
    const MemoryState& state = change.has_fallen_back ? *peaks_[category].state : end;
    if (change.has_fallen_back) {
      peaks->push_back(peaks_[category].state);
      found = FindOwners(trace_, window_, base, state, category, Fit::kToPolls);
    }
    change.owners_ts = state.ts();
    change.rise = change.has_fallen_back ? highest : kept;
    change.released = change.has_fallen_back ? 0 : kept - net;
    change.is_lasting = change.lasting_rise + change.released >= change.rise / 2;
    if (category == kFree) continue;

    std::erase_if(found.owners,
                  [this](const MemoryOwner& owner) { return !IsInWindow(trace_, window_, owner); });
    change.main_owners = PickMainOwners(trace_, std::move(found.owners));
    change.items = std::move(found.items);
    change.causes.are_takers_certain = !found.has_replacements;
  }
  MarkSideEffects(&changes);
  for (CategoryChange& change : changes) {
    FindCauses(trace_, window_, &change);
    change.verdict = Judge(trace_, change, has_all_free_pages);
  }
  return changes;
}

}  // namespace tracerd
