#include "analysis/model/listed_items.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/clock.h"

namespace tracerd {
namespace {

// Of the inventories before and after `ts`, the time of the one whose total is nearest to the
// category's size. After a kill, a file is still there to be listed, and a memfd is not.
int64_t ChooseInventory(const MemoryRecords& memory, const Ledger& machine, Category category,
                        int64_t ts) {
  const std::vector<int64_t>& times = memory.inventory_times;
  const auto next = std::ranges::upper_bound(times, ts);
  const int64_t before = next == times.begin() ? *next : next[-1];
  const int64_t after = next == times.end() ? before : *next;
  if (machine.samples.empty() || before == ts) return ts - before <= after - ts ? before : after;
  const auto distance_at = [&](int64_t time) {
    int64_t total = 0;
    for (const InventoryItemRow& item : RowsAt(memory.items, time)) {
      if (item.category == category) total += item.size;
    }
    return std::abs(total - machine.At(ts).sizes[category]);
  };
  return distance_at(before) <= distance_at(after) ? before : after;
}

// Whether the category was as large at one time as at the other, or they are next to each other.
bool IsUnchanged(const Ledger& machine, Category category, int64_t one_ts, int64_t other_ts) {
  constexpr int64_t kNoise = 2 << 20;
  const auto [first_ts, last_ts] = std::minmax(one_ts, other_ts);
  if (last_ts - first_ts < static_cast<int64_t>(50 * kNanosPerMilli)) return true;
  if (machine.samples.empty()) return false;
  const auto next = std::ranges::lower_bound(machine.samples, last_ts, {}, &LedgerSample::ts);
  const LedgerSample& last = next == machine.samples.end() ? machine.samples.back() : *next;
  return std::abs(last.sizes[category] - machine.At(first_ts).sizes[category]) < kNoise;
}

// A file's size includes its pages in swap. Which files those are is not known.
void ShrinkTo(int64_t size_of_category, std::vector<ListedItem>* items) {
  int64_t total = 0;
  for (const ListedItem& item : *items) total += item.whole.size;
  if (total <= size_of_category + size_of_category / 8 + (16 << 20)) return;
  const double factor = static_cast<double>(size_of_category) / static_cast<double>(total);
  for (ListedItem& item : *items) {
    for (int64_t* const size : {&item.whole.size, &item.whole.growth, &item.new_size})
      *size = std::llround(factor * static_cast<double>(*size));
    item.whole.variance.reset();
  }
}

}  // namespace

std::vector<ListedItem> ListItems(const TraceModel& trace, const Ledger& machine, Category category,
                                  int64_t base_ts, int64_t ts) {
  const MemoryRecords& memory = trace.memory;
  if (memory.inventory_times.empty()) return {};
  // What was new at the base already is no growth. It is known by its name.
  std::map<StringId, int64_t> new_at_base;
  if (base_ts > memory.inventory_times.front()) {
    for (const InventoryItemRow& item :
         RowsAt(memory.items, ChooseInventory(memory, machine, category, base_ts))) {
      if (item.category == category) new_at_base[item.name] += item.size - item.size_at_start;
    }
  }

  const int64_t time = ChooseInventory(memory, machine, category, ts);
  const bool is_current = IsUnchanged(machine, category, time, ts);
  std::vector<ListedItem> items;
  for (const InventoryItemRow& item : RowsAt(memory.items, time)) {
    if (item.category != category) continue;
    const int64_t new_size = item.size - item.size_at_start;
    // Items with one name take their turns.
    const int64_t old_growth = std::min(new_at_base[item.name], new_size);
    new_at_base[item.name] -= old_growth;
    MemoryOwner whole{.ts = ts,
                      .category = category,
                      .name = std::string(trace.strings[item.name]),
                      .kind = item.kind,
                      .size = item.size,
                      .growth = new_size - old_growth};
    if (!is_current) whole.variance.reset();
    std::ranges::copy_if(item.holders, std::back_inserter(whole.holders), [&](uint32_t upid) {
      const ProcessRow& holder = trace.processes[upid];
      return holder.start_ts.value_or(ts) <= ts && holder.end_ts.value_or(ts) >= ts;
    });
    if (!whole.holders.empty()) {
      whole.upid = whole.holders.front();
      whole.is_only_holder = true;
      whole.cgroup = trace.processes[whole.upid].cgroup;
    }
    items.push_back(
        {std::move(whole), std::max<int64_t>(new_size, 0), item.was_written, is_current});
  }
  if (is_current && machine.has[category]) ShrinkTo(machine.At(ts).sizes[category], &items);
  return items;
}

}  // namespace tracerd
