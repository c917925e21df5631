#include "analysis/memory/kills/fillers.h"

#include <algorithm>
#include <map>

#include "analysis/memory/kills/limits.h"
#include "analysis/memory/owners/charges.h"
#include "analysis/memory/owners/main_owners.h"
#include "analysis/memory/thresholds.h"

namespace tracerd {
namespace {

// Drivers' pages and most other kernel memory are charged to no cgroup.
bool MayBeCharged(const MemoryOwner& owner, const Kill& kill) {
  constexpr Category kNeverCharged[] = {Category::kZram,  Category::kHugetlb, Category::kDmabuf,
                                        Category::kGpu,   Category::kZfsArc,  Category::kBalloon,
                                        Category::kTracer};
  if (std::ranges::count(kNeverCharged, owner.category) != 0) return false;
  // Of these, the buffers of pipes and sockets have a known purpose.
  if (owner.category == Category::kUnaccounted)
    return owner.kind == Thing::kPurpose || IsKernelObject(owner.kind);
  const bool is_over_limit = kill.limit_size && !kill.earlier_limit_size &&
                             owner.size > *kill.limit_size + *kill.limit_size / 4;
  return owner.category == Category::kAnon || !is_over_limit;
}

int64_t MeasureHeapFromOutside(const TraceModel& trace, const Kill& kill,
                               const ProcessShare* process) {
  const bool has_come_in = process != nullptr && process->earlier_cgroup != kNone &&
                           !IsWithinLimit(trace, kill, process->upid, process->earlier_cgroup);
  return has_come_in ? process->anon_at_move : 0;
}

// The inventory for a kill may come after the cgroup's removal, which hands its charges upwards.
void UndoHandingUp(const TraceModel& trace, const Kill& kill, MemoryOwner* owner) {
  if (!owner->is_charge_known || owner->upid == kNone || owner->is_only_holder ||
      owner->cgroup == kill.cgroup || !trace.IsInCgroup(kill.cgroup, owner->cgroup))
    return;
  owner->cgroup = trace.processes[owner->upid].cgroup;
}

std::vector<MemoryOwner> KeepThoseInCgroup(const TraceModel& trace, const Kill& kill,
                                           const LedgerSample& charges, const MemoryState& state,
                                           std::vector<MemoryOwner> owners) {
  LedgerSample unexplained = charges;
  std::vector<MemoryOwner> within;
  std::vector<MemoryOwner> only_held;
  for (MemoryOwner& owner : owners) {
    UndoHandingUp(trace, kill, &owner);
    if (!IsWithinLimit(trace, kill, owner.upid, owner.cgroup) || !MayBeCharged(owner, kill))
      continue;
    // One of them may be a stranger's.
    if (owner.kind == Thing::kAlternatives) owner.Rename(Thing::kUnnamed, "");
    if (owner.kind == Thing::kHeap) {
      owner.size -=
          std::min(owner.size, MeasureHeapFromOutside(trace, kill, state.FindProcess(owner.upid)));
    }
    const bool may_be_charged_elsewhere =
        owner.is_only_holder && !owner.is_charge_known && !IsKernelObject(owner.kind);
    if (!may_be_charged_elsewhere) DeductFromCharges(owner, &unexplained);
    (may_be_charged_elsewhere ? only_held : within).push_back(std::move(owner));
  }
  // A file that is open here may be charged elsewhere. It counts only if the charges have room for
  // it.
  for (MemoryOwner& owner : only_held) {
    if (unexplained.sizes[owner.category] < owner.size / 4 * 3) continue;
    unexplained.sizes[owner.category] -= owner.size;
    within.push_back(std::move(owner));
  }
  for (const Category category : kCategories) {
    const int64_t rest = unexplained.sizes[category];
    if (category != Category::kAnon && rest > charges.sizes[category] / 4)
      within.push_back({.ts = kill.ts, .category = category, .size = rest, .variance = {}});
  }
  return within;
}

// The kernel drops what it can before it kills. So the written files that it takes to reach a
// cgroup's limit were not on the disk yet, whatever they have become by the next census.
double MeasureStuckCache(const Kill& kill, const std::vector<MemoryOwner>& owners) {
  if (kill.scope != Kill::Scope::kCgroup || !kill.limit_size) return 0;
  int64_t missing = *kill.limit_size;
  int64_t cached = 0;
  for (const MemoryOwner& owner : owners) {
    if (owner.category == Category::kPageCache) {
      cached += owner.is_written ? owner.size : 0;
    } else {
      missing -= owner.size;
    }
  }
  if (missing < *kill.limit_size / 4 || cached == 0) return 0;
  return std::min(static_cast<double>(missing) / static_cast<double>(cached), 1.0);
}

void KeepUndroppable(double stuck_part, MemoryOwner* files) {
  files->size = files->Part(
      std::max(files->cache ? files->cache->Undroppable() : 0, files->is_written ? stuck_part : 0));
  files->growth = std::min(files->growth, files->size);
  files->variance.reset();
  files->cache.reset();
}

}  // namespace

LedgerSample MeasureLastingCharges(const Cgroups& cgroups, const Kill& kill) {
  LedgerSample lasting = cgroups.Before(kill.cgroup, kill.ts).ToLedger();
  const LedgerSample after = cgroups.After(kill.cgroup, kill.ts).ToLedger();
  lasting.has = after.has;
  // One that has been removed reads zero.
  for (const Category category : kCategories) {
    if (after.total != 0)
      lasting.sizes[category] = std::min(lasting.sizes[category], after.sizes[category]);
  }
  return lasting;
}

std::vector<MemoryOwner> ListFillers(const TraceModel& trace, const Kill& kill,
                                     const LedgerSample& charges, const MemoryState& state,
                                     std::vector<MemoryOwner> owners) {
  constexpr size_t kMostFillers = 10;
  if (kill.scope == Kill::Scope::kCgroup)
    owners = KeepThoseInCgroup(trace, kill, charges, state, std::move(owners));
  const double stuck_part = MeasureStuckCache(kill, owners);
  // By category, and by program or else by name.
  std::map<std::pair<Category, std::string_view>, OwnerPieces> groups;
  for (MemoryOwner& owner : owners) {
    if (owner.category == Category::kPageCache) KeepUndroppable(stuck_part, &owner);
    if (owner.size == 0) continue;
    // Whoever sent the data, it is for the holder to read it.
    if (owner.kind == Thing::kSocketQueues && !owner.holders.empty() &&
        owner.upid != owner.holders.front()) {
      owner.upid = owner.holders.front();
      owner.is_only_holder = true;
      owner.has_exited = false;
    }
    groups[{owner.category, owner.upid == kNone ? owner.name : trace.ProgramOf(owner.upid)}]
        .push_back(&owner);
  }

  std::vector<MemoryOwner> fillers;
  for (const auto& [key, pieces] : groups) {
    // A process with a quarter of its program's share stands alone.
    std::map<uint32_t, int64_t> by_process;
    int64_t total = 0;
    for (const MemoryOwner* const piece : pieces) {
      by_process[piece->upid] += piece->size;
      total += piece->size;
    }
    std::map<uint32_t, OwnerPieces> parts;
    for (const MemoryOwner* const piece : pieces)
      parts[by_process[piece->upid] > total / 4 ? piece->upid : kNone].push_back(piece);
    for (const auto& [upid, part] : parts) fillers.push_back(MergeOwners(part));
  }
  std::erase_if(fillers, [](const MemoryOwner& filler) { return filler.size < kLeastFiller; });
  std::ranges::stable_sort(fillers, std::greater(), &MemoryOwner::size);
  fillers.resize(std::min(fillers.size(), kMostFillers));
  // Others that are killed with the victim end a moment earlier.
  for (MemoryOwner& filler : fillers)
    filler.has_exited &=
        filler.upid != kNone && trace.processes[filler.upid].end_ts < kill.ts - kSecond / 10;
  return fillers;
}

}  // namespace tracerd
