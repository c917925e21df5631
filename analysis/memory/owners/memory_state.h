// All that is known of who holds memory at one moment, before it has been joined. It is cheap
// enough to take at any moment that may turn out to matter, such as a peak.

#ifndef TRACERD_ANALYSIS_MEMORY_OWNERS_MEMORY_STATE_H_
#define TRACERD_ANALYSIS_MEMORY_OWNERS_MEMORY_STATE_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "analysis/memory/account/holdings.h"
#include "analysis/memory/account/ledger.h"

namespace tracerd {

// The machine's ledger on both sides of a moment. Where there is a poll on only one, both have it.
struct PollsAround {
  PollsAround(const RecentPolls<LedgerSample>& machine, int64_t moment_ts);

  // The most that the category can have been. Empty if there is no figure for it.
  std::optional<int64_t> LimitOf(Category category) const;

  int64_t ts;
  LedgerSample before;
  LedgerSample after;
};

struct PolledInventory {
  PollsAround polls;
  fact::Inventory items;
};

// Threads and stacks that differ in nothing that is shown are one owner.
struct SampleKey {
  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 sees the 0 in the generated body.
  auto operator<=>(const SampleKey&) const = default;

  Category category;
  uint32_t upid;
  StringId purpose;
  StringId allocator;
};

struct Estimate {
  int64_t size = 0;
  double variance = 0;
  uint32_t cgroup = kNone;
};

struct MemoryState {
  int64_t ts() const { return polls.ts; }
  // Null if it holds nothing.
  const ProcessShare* FindProcess(uint32_t upid) const;

  PollsAround polls;
  // In the order of their upids.
  std::vector<ProcessShare> processes;
  std::map<SampleKey, Estimate> samples;
  // The last one before, and the next, which is filled in when it comes.
  std::optional<PolledInventory> inventory;
  std::shared_ptr<const std::optional<PolledInventory>> next_inventory;
};

using MemoryStates = std::vector<std::shared_ptr<const MemoryState>>;

// Follows the samples and the inventories.
class OwnerEvidence {
 public:
  explicit OwnerEvidence(const MemoryRecords& records) : records_(records) {}

  void Add(const SampleChange& change);
  void Add(const PolledInventory& inventory);

  MemoryState TakeState(const PollsAround& polls, std::vector<ProcessShare> processes) const;

 private:
  const MemoryRecords& records_;
  // By owner.
  std::map<uint32_t, SampleChange> held_;
  std::optional<PolledInventory> inventory_;
  std::shared_ptr<std::optional<PolledInventory>> next_inventory_ =
      std::make_shared<std::optional<PolledInventory>>();
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MEMORY_OWNERS_MEMORY_STATE_H_
