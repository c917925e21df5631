#include "analysis/memory/account/forked_pages.h"

#include <algorithm>
#include <utility>

#include "analysis/memory/thresholds.h"

namespace tracerd {
namespace {

// A parent that keeps growing between forks adds to its newest block, past these limits.
constexpr int64_t kSmallestBlock = kMebibyte;
constexpr size_t kMostBlocks = 16;
// Reading a large process's PSS takes about this long.
constexpr int64_t kPollDuration = 50 * kMillisecond;

}  // namespace

void ForkedPages::Fork(int64_t ts, uint32_t parent_upid, int64_t parent_size, uint32_t child,
                       int64_t inherited) {
  Process& parent = processes_[parent_upid];
  std::erase_if(parent.stakes, [&](const Stake& stake) {
    const bool is_unshared = stake.block->holders.size() == 1;
    if (is_unshared) parent.shared -= stake.size();
    return is_unshared;
  });
  const int64_t own = std::max<int64_t>(parent_size - parent.shared, 0);
  if (parent.stakes.empty() || (own >= kSmallestBlock && parent.stakes.size() < kMostBlocks))
    Join(0, std::make_shared<Block>(), parent_upid);
  Resize(parent.stakes.back(), parent.stakes.back().size() + own);

  for (const Stake& stake : parent.stakes) {
    const int64_t size = std::min(inherited, stake.size());
    inherited -= size;
    if (size > 0) Resize(Join(ts, stake.block, child), size);
  }
}

void ForkedPages::LimitTo(int64_t ts, uint32_t upid, int64_t size) {
  const auto found = processes_.find(upid);
  if (found == processes_.end()) return;
  Process& process = found->second;
  while (!process.stakes.empty() && (process.shared > size || size == 0)) {
    const Stake& newest = process.stakes.back();
    Resize(newest, std::max<int64_t>(newest.size() - (process.shared - size), 0));
    if (newest.size() != 0) return;
    newest.block->holders.erase(newest.rank);
    newest.block->changed_ts = ts;
    process.stakes.pop_back();
  }
  if (process.stakes.empty()) processes_.erase(found);
}

std::optional<int64_t> ForkedPages::Reconcile(int64_t ts, uint32_t upid, int64_t discount) {
  const auto found = processes_.find(upid);
  if (found == processes_.end()) return discount;
  double expected = 0;
  bool may_have_raced = false;
  for (const Stake& stake : found->second.stakes) {
    may_have_raced |= ts - stake.block->changed_ts < kPollDuration;
    const auto size = static_cast<double>(stake.size());
    if (size != 0) expected += size - size / CountSharers(ts, stake);
  }
  if (static_cast<double>(discount) >= expected) {
    if (may_have_raced) return std::nullopt;
    return discount - static_cast<int64_t>(expected);
  }
  const double still_shared = static_cast<double>(discount) / expected;
  for (const Stake& stake : found->second.stakes)
    Resize(stake, static_cast<int64_t>(static_cast<double>(stake.size()) * still_shared));
  return 0;
}

int64_t ForkedPages::Borrowed(uint32_t upid) const {
  const auto found = processes_.find(upid);
  return found == processes_.end() ? 0 : found->second.borrowed;
}

const ForkedPages::Stake& ForkedPages::Join(int64_t ts, const std::shared_ptr<Block>& block,
                                            uint32_t upid) {
  block->changed_ts = ts;
  block->holders[++next_rank_] = {.upid = upid, .since_ts = ts};
  return processes_[upid].stakes.emplace_back(Stake{block, next_rank_});
}

// Holders that have just come, or are leaving, can only have raised a poll's discount. So they are
// left out.
double ForkedPages::CountSharers(int64_t ts, const Stake& stake) const {
  // More would change a process's PSS by less than a poll's error.
  constexpr int kMostCounted = 256;
  const auto size = static_cast<double>(stake.size());
  double sharers = 1;
  int counted = 0;
  for (const auto& [rank, holder] : stake.block->holders) {
    if (++counted > kMostCounted) break;
    const bool is_leaving =
        trace_.processes[holder.upid].exit_ts.value_or(INT64_MAX) <= ts + kPollDuration;
    if (rank != stake.rank && !is_leaving && ts - holder.since_ts >= kPollDuration)
      sharers += std::min(static_cast<double>(holder.size) / size, 1.0);
  }
  return sharers;
}

// Each holder borrows as much as an older one holds.
void ForkedPages::Resize(const Stake& stake, int64_t size) {
  auto& [holders, charged, by_size, changed_ts] = *stake.block;
  auto next = holders.find(stake.rank);
  const int64_t old_size = std::exchange(next->second.size, size);
  processes_[next->second.upid].shared += size - old_size;
  by_size.erase({old_size, stake.rank});
  if (size > 0) by_size.emplace(size, stake.rank);
  // A shrinking reaches only those that are larger than it is now. They may be few or many, so they
  // are listed at the pace of the walk, which skips all others once that list is whole.
  auto unlisted = by_size.upper_bound({size, UINT64_MAX});
  std::set<uint64_t> larger;
  const auto elder = charged.lower_bound(stake.rank);
  int64_t held_by_elders = elder == charged.begin() ? 0 : holders[*std::prev(elder)].size;
  while (next != holders.end()) {
    auto& [rank, holder] = *next;
    const int64_t borrowed = std::min(holder.size, held_by_elders);
    if (borrowed < holder.size) {
      charged.insert(rank);
    } else {
      charged.erase(rank);
    }
    if (borrowed != holder.borrowed) {
      processes_[holder.upid].borrowed += borrowed - std::exchange(holder.borrowed, borrowed);
      on_change_(holder.upid);
    }
    // This one hides the change from all younger ones.
    if (rank != stake.rank && holder.size >= std::max(size, old_size)) return;
    held_by_elders = std::max(held_by_elders, holder.size);
    const bool is_shrinking = held_by_elders < old_size;
    if (is_shrinking && unlisted != by_size.end()) {
      larger.insert(unlisted++->second);
      ++next;
    } else {
      const std::set<uint64_t>& reached = is_shrinking ? larger : charged;
      const auto younger = reached.upper_bound(rank);
      next = younger == reached.end() ? holders.end() : holders.find(*younger);
    }
  }
}

}  // namespace tracerd
