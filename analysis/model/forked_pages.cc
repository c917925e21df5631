#include "analysis/model/forked_pages.h"

#include <algorithm>
#include <utility>

#include "base/clock.h"

namespace tracerd {
namespace {

// A parent that keeps growing between forks adds to its newest block, past these limits.
constexpr int64_t kSmallestBlock = 1 << 20;
constexpr size_t kMostBlocks = 16;
// Reading a large process's PSS takes about this long.
constexpr int64_t kPollDuration = 50 * kNanosPerMilli;

}  // namespace

ForkedPages::ForkedPages(size_t process_count, std::function<void(uint32_t)> on_change)
    : processes_(process_count), on_change_(std::move(on_change)) {}

void ForkedPages::Fork(int64_t ts, uint32_t parent, int64_t parent_size, uint32_t child,
                       int64_t inherited) {
  DropUnsharedBlocks(parent);
  std::vector<std::shared_ptr<Block>>& blocks = processes_[parent].blocks;
  const int64_t own = std::max<int64_t>(parent_size - processes_[parent].shared, 0);
  if (blocks.empty() || (own >= kSmallestBlock && blocks.size() < kMostBlocks)) {
    blocks.push_back(std::make_shared<Block>());
    blocks.back()->holders.push_back({.upid = parent});
  }
  Resize(blocks.back().get(), parent, HolderIn(blocks.back().get(), parent).size + own);

  for (const std::shared_ptr<Block>& block : blocks) {
    const int64_t size = std::min(inherited, HolderIn(block.get(), parent).size);
    if (size == 0) continue;
    inherited -= size;
    block->changed_ts = ts;
    block->holders.push_back({.upid = child, .since_ts = ts});
    processes_[child].blocks.push_back(block);
    Resize(block.get(), child, size);
  }
}

std::optional<int64_t> ForkedPages::Reconcile(int64_t ts, uint32_t upid, int64_t discount) {
  // Holders that have just come or gone can only have raised the discount, so they are left out.
  double expected = 0;
  bool may_have_raced = false;
  for (const std::shared_ptr<Block>& block : processes_[upid].blocks) {
    may_have_raced |= ts - block->changed_ts < kPollDuration;
    const auto size = static_cast<double>(HolderIn(block.get(), upid).size);
    if (size == 0) continue;
    double sharers = 0;
    for (const Holder& holder : block->holders) {
      if (holder.upid == upid || ts - holder.since_ts >= kPollDuration)
        sharers += std::min(static_cast<double>(holder.size) / size, 1.0);
    }
    expected += size - size / sharers;
  }
  if (static_cast<double>(discount) >= expected) {
    if (may_have_raced) return std::nullopt;
    return discount - static_cast<int64_t>(expected);
  }

  const double still_shared = static_cast<double>(discount) / expected;
  for (const std::shared_ptr<Block>& block : processes_[upid].blocks) {
    const auto size = static_cast<double>(HolderIn(block.get(), upid).size);
    Resize(block.get(), upid, static_cast<int64_t>(size * still_shared));
  }
  return 0;
}

ForkedPages::Holder& ForkedPages::HolderIn(Block* block, uint32_t upid) {
  return *std::ranges::find(block->holders, upid, &Holder::upid);
}

void ForkedPages::DropUnsharedBlocks(uint32_t upid) {
  Process& process = processes_[upid];
  std::erase_if(process.blocks, [&](const std::shared_ptr<Block>& block) {
    if (block->holders.size() > 1) return false;
    process.shared -= block->holders.front().size;
    return true;
  });
}

void ForkedPages::Shrink(int64_t ts, uint32_t upid, int64_t size) {
  Process& process = processes_[upid];
  while (process.shared > size) {
    Block* const newest = process.blocks.back().get();
    const int64_t left =
        std::max<int64_t>(HolderIn(newest, upid).size - (process.shared - size), 0);
    Resize(newest, upid, left);
    if (left != 0) return;
    std::erase_if(newest->holders, [&](const Holder& holder) { return holder.upid == upid; });
    newest->changed_ts = ts;
    process.blocks.pop_back();
  }
}

// Each holder borrows as much as an older one holds.
void ForkedPages::Resize(Block* block, uint32_t upid, int64_t size) {
  processes_[upid].shared += size - std::exchange(HolderIn(block, upid).size, size);
  int64_t held_by_elders = 0;
  for (Holder& holder : block->holders) {
    const int64_t borrowed = std::min(holder.size, held_by_elders);
    held_by_elders = std::max(held_by_elders, holder.size);
    if (borrowed == holder.borrowed) continue;
    processes_[holder.upid].borrowed += borrowed - std::exchange(holder.borrowed, borrowed);
    on_change_(holder.upid);
  }
}

}  // namespace tracerd
