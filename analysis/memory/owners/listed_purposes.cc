#include "analysis/memory/owners/listed_purposes.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "analysis/memory/thresholds.h"

namespace tracerd {
namespace {

// The names are those of page_kinds.cc.
constexpr std::pair<std::string_view, Thing> kListedPurposes[] = {
    {"pipe buffers", Thing::kPipeBuffers},
    {"socket buffers", Thing::kSocketQueues},
    {"TCP buffers", Thing::kSocketQueues},
    {"page tables", Thing::kPageTables},
    {"kernel stacks", Thing::kThreads}};

struct Sum {
  void Add(const MemoryOwner& owner) {
    size += owner.size;
    growth += owner.growth;
    variance += owner.variance.value_or(0);
  }

  int64_t size = 0;
  int64_t growth = 0;
  double variance = 0;
};

// Each of them gains in proportion to its new part.
void Stretch(Thing kind, const Sum& sampled, std::vector<ListedItem>* items) {
  Sum listed;
  int64_t new_size = 0;
  for (const ListedItem& item : *items) {
    if (item.whole.kind != kind) continue;
    listed.Add(item.whole);
    new_size += item.new_size;
  }
  const int64_t missing = sampled.size - listed.size;
  const bool is_within_error = static_cast<double>(missing) <= 3 * std::sqrt(sampled.variance);
  // So little may be a bystander's.
  if (is_within_error || new_size <= sampled.size / kPartsForACause) return;

  const int64_t missing_growth = std::clamp<int64_t>(sampled.growth - listed.growth, 0, missing);
  for (ListedItem& item : *items) {
    if (item.whole.kind != kind || item.new_size == 0) continue;
    const double part = static_cast<double>(item.new_size) / static_cast<double>(new_size);
    const int64_t gain = std::llround(part * static_cast<double>(missing));
    item.new_size += gain;
    item.whole.size += gain;
    item.whole.growth += std::llround(part * static_cast<double>(missing_growth));
    item.is_stretched = true;
  }
}

}  // namespace

Thing ListedKindOf(const MemoryOwner& owner) {
  for (const auto& [purpose, kind] : kListedPurposes) {
    if (owner.kind == Thing::kPurpose && owner.name == purpose) return kind;
  }
  return owner.kind;
}

void StretchToSamples(const std::vector<MemoryOwner>& sampled, Listing* listing) {
  if (listing->is_current) return;
  std::map<Thing, Sum> sums;
  for (const MemoryOwner& owner : sampled) {
    if (const Thing kind = ListedKindOf(owner); IsKernelObject(kind)) sums[kind].Add(owner);
  }
  for (const auto& [kind, sum] : sums) Stretch(kind, sum, &listing->items);
}

}  // namespace tracerd
