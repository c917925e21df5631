#include "analysis/model/kill_fillers.h"

#include <algorithm>
#include <map>
#include <set>

#include "analysis/model/common_directory.h"
#include "analysis/model/measurements.h"

namespace tracerd {
namespace {

constexpr size_t kMaxFillers = 10;
constexpr int64_t kSmallestFiller = 1 << 20;

// A process that moves leaves its charges behind. This is the heap that it had when it came from
// outside the cgroup.
int64_t MeasureHeapFromOutside(const TraceModel& trace, uint32_t upid, uint32_t cgroup) {
  const ProcessRow& process = trace.processes[upid];
  if (process.earlier_cgroup == kNone || trace.IsInCgroup(process.earlier_cgroup, cgroup) ||
      process.exec_ts >= process.moved_ts)
    return 0;
  const auto track = std::ranges::find_if(trace.tracks, [&](const TrackRow& each) {
    return MeasurementTypeOf(trace, each) == "process_memory" && each.owner.id == upid &&
           trace.strings[each.name] == "mem.rss.anon";
  });
  auto row = std::ranges::upper_bound(trace.counters, process.moved_ts, {}, &CounterRow::ts);
  while (track != trace.tracks.end() && row != trace.counters.begin()) {
    --row;
    if (row->track == track - trace.tracks.begin())
      return static_cast<int64_t>(std::clamp<double>(row->value, 0, kLargestSize));
  }
  return 0;
}

// Drivers' pages and most other kernel memory are charged to no cgroup.
bool MayBeCharged(const MemoryOwner& owner, const LimitedKill& kill) {
  constexpr Category kNeverCharged[] = {Category::kZram, Category::kHugetlb, Category::kDmabuf,
                                        Category::kGpu, Category::kTracer};
  if (std::ranges::count(kNeverCharged, owner.category) != 0) return false;
  if (owner.category == Category::kUnaccounted) return owner.name.ends_with(" buffers");
  const bool is_over_limit = kill.limit_size && !kill.earlier_limit_size &&
                             owner.size > *kill.limit_size + *kill.limit_size / 4;
  return owner.category == Category::kAnon || !is_over_limit;
}

// The cgroup's own figures have what is older than the samples. They are polled, so only what is
// there both before and after the kill is sure.
Ledger MeasureLastingCharges(const TraceModel& trace, const LimitedKill& kill) {
  Ledger ledger = kill.cgroup == kNone ? Ledger() : MeasureCgroup(trace, kill.cgroup);
  LedgerSample lasting;
  if (!ledger.samples.empty() && ledger.samples.front().ts <= kill.ts) {
    lasting = ledger.At(kill.ts);
    const auto after = std::ranges::upper_bound(ledger.samples, kill.ts, {}, &LedgerSample::ts);
    // One that has been removed reads zero.
    for (const Category category : kCategories) {
      if (after != ledger.samples.end() && after->total != 0)
        lasting.sizes[category] = std::min(lasting.sizes[category], after->sizes[category]);
    }
  }
  ledger.samples = {lasting};
  return ledger;
}

// Where it is not known whose limit it was, the victim's own cgroup is sure to be within it.
std::vector<MemoryOwner> ListOwnersInCgroup(const TraceModel& trace, const LimitedKill& kill,
                                            std::span<const MemoryOwner> owners) {
  const uint32_t cgroup = kill.cgroup != kNone ? kill.cgroup : trace.processes[kill.upid].cgroup;
  const Ledger charges = MeasureLastingCharges(trace, kill);
  ByCategory<int64_t> unexplained = charges.samples.front().sizes;
  std::vector<MemoryOwner> within;
  std::vector<MemoryOwner> only_held;
  for (MemoryOwner owner : owners) {
    const bool is_within =
        cgroup == kNone ? owner.upid == kill.upid : trace.IsInCgroup(owner.cgroup, cgroup);
    if (!is_within || !MayBeCharged(owner, kill)) continue;
    // One of them may be a stranger's.
    if (owner.has_alternatives) owner.name.clear();
    if (owner.category == Category::kAnon && cgroup != kNone && owner.size >= kSmallestFiller)
      owner.size -= std::min(owner.size, MeasureHeapFromOutside(trace, owner.upid, cgroup));
    // Version 1 has no figure for each kind of kernel memory.
    if (!owner.is_only_holder)
      unexplained[charges.has[owner.category] ? owner.category : Category::kUnaccounted] -=
          owner.size;
    (owner.is_only_holder ? only_held : within).push_back(std::move(owner));
  }
  // A file that is open here may be charged elsewhere. It counts only if the charges have room for
  // it.
  for (MemoryOwner& owner : only_held) {
    if (unexplained[owner.category] < owner.size / 4 * 3) continue;
    unexplained[owner.category] -= owner.size;
    within.push_back(std::move(owner));
  }
  for (const Category category : kCategories) {
    const int64_t rest = unexplained[category];
    if (category != Category::kAnon && rest > charges.samples.front().sizes[category] / 4)
      within.push_back({.ts = kill.ts, .category = category, .size = rest, .variance = {}});
  }
  return within;
}

void NameByDirectory(std::span<const MemoryOwner* const> pieces, Filler* filler) {
  CommonDirectory directories;
  for (const MemoryOwner* const piece : pieces)
    directories.Add(piece->kind, piece->name, piece->size);
  const std::optional<CommonDirectory::Found> found = directories.Find(filler->size);
  if (!found) return;
  filler->name = found->path;
  filler->kind = CommonDirectory::kKind;
  filler->has_more_names = false;
}

Filler Merge(std::span<const MemoryOwner* const> pieces, uint32_t victim) {
  Filler filler{*std::ranges::max(pieces, {}, &MemoryOwner::size)};
  const int64_t largest = std::exchange(filler.size, 0);
  filler.growth = 0;
  filler.variance = 0;
  std::set<uint32_t> processes;
  int64_t under_its_name = 0;
  for (const MemoryOwner* const piece : pieces) {
    filler.size += piece->size;
    filler.growth += piece->growth;
    *filler.variance += piece->variance.value_or(0);
    if (piece->upid != kNone) processes.insert(piece->upid);
    if (piece->name == filler.name) under_its_name += piece->size;
  }
  filler.victim_upid = victim;
  filler.processes = static_cast<int64_t>(processes.size());
  filler.has_more_names = std::max(under_its_name, largest) < filler.size / 4 * 3;
  if (filler.has_more_names) NameByDirectory(pieces, &filler);
  return filler;
}

}  // namespace

std::vector<Filler> ListFillers(const TraceModel& trace, const LimitedKill& kill,
                                std::span<const MemoryOwner> owners) {
  std::vector<MemoryOwner> within;
  if (kill.scope == LimitedKill::Scope::kCgroup) {
    within = ListOwnersInCgroup(trace, kill, owners);
    owners = within;
  }
  // By category, and by program or else by name.
  std::map<std::pair<Category, std::string_view>, std::vector<const MemoryOwner*>> groups;
  for (const MemoryOwner& owner : owners) {
    // The kernel drops what it can before it kills.
    if (owner.category == Category::kPageCache) continue;
    const std::string_view program =
        owner.upid == kNone ? owner.name : trace.strings[trace.processes[owner.upid].program];
    groups[{owner.category, program}].push_back(&owner);
  }

  std::vector<Filler> fillers;
  for (auto& [key, pieces] : groups) {
    // A process with a quarter of its program's share stands alone.
    std::map<uint32_t, int64_t> by_process;
    int64_t total = 0;
    for (const MemoryOwner* const piece : pieces) {
      by_process[piece->upid] += piece->size;
      total += piece->size;
    }
    std::map<uint32_t, std::vector<const MemoryOwner*>> parts;
    for (const MemoryOwner* const piece : pieces)
      parts[by_process[piece->upid] > total / 4 ? piece->upid : kNone].push_back(piece);
    for (const auto& [upid, part] : parts) fillers.push_back(Merge(part, kill.upid));
  }
  std::erase_if(fillers, [](const Filler& filler) { return filler.size < kSmallestFiller; });
  std::ranges::stable_sort(fillers, std::greater(), &Filler::size);
  if (fillers.size() > kMaxFillers) fillers.resize(kMaxFillers);
  return fillers;
}

}  // namespace tracerd
