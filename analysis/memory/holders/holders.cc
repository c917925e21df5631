#include "analysis/memory/holders/holders.h"

#include <algorithm>
#include <map>
#include <set>

#include "analysis/memory/owners/main_owners.h"
#include "analysis/memory/thresholds.h"
#include "analysis/memory/trends/leaks.h"
#include "base/directory_groups.h"

namespace tracerd {
namespace {

using Owners = std::vector<MemoryOwner>;

bool IsWanted(const TraceModel& trace, const Window& window, const MemoryOwner& thing) {
  const auto is_chosen = [&](uint32_t upid) { return window.HasProcess(upid); };
  // The small objects of siblings are summed up, and can't be told apart.
  const bool is_sum = IsKernelObject(thing.kind) && thing.holders.size() > 1;
  const bool has_process =
      is_sum ? std::ranges::all_of(thing.holders, is_chosen)
             : is_chosen(thing.upid) || std::ranges::any_of(thing.holders, is_chosen);
  if (window.cgroup == kNone) return has_process;
  return trace.IsInCgroup(thing.cgroup, window.cgroup) && (window.chosen.empty() || has_process);
}

// The process that it would go with, or kNone. A file has a life of its own.
uint32_t FindKeeper(const TraceModel& trace, const MemoryOwner& thing) {
  constexpr Thing kOfProcess[] = {Thing::kHeap, Thing::kSwappedPages, Thing::kFreedPages};
  constexpr Thing kOfHolders[] = {Thing::kMemfd, Thing::kSystemVSegment, Thing::kSharedMapping,
                                  Thing::kHugePageMapping};
  if (std::ranges::count(kOfProcess, thing.kind) != 0 || thing.category == Category::kGpu)
    return thing.upid;
  if (thing.holders.empty()) return kNone;
  if (IsKernelObject(thing.kind)) return thing.holders.front();
  const bool is_of_one_program = std::ranges::all_of(thing.holders, [&](uint32_t upid) {
    return trace.ProgramOf(upid) == trace.ProgramOf(thing.holders.front());
  });
  return is_of_one_program && std::ranges::count(kOfHolders, thing.kind) != 0
             ? thing.holders.front()
             : kNone;
}

// Files that are small beside the rest of their kind go by a directory.
void GroupFiles(Thing file_kind, Thing directory_kind, Owners* things) {
  std::vector<MemoryOwner*> files;
  std::vector<SizedPath> paths;
  int64_t total = 0;
  for (MemoryOwner& thing : *things) {
    if (thing.kind != file_kind && thing.kind != directory_kind) continue;
    // However much else is cached, a locked file keeps its name and its holder.
    if (thing.cache && thing.Part(thing.cache->locked) >= kLeastHolderFinding) continue;
    files.push_back(&thing);
    paths.push_back({thing.name, thing.size});
    total += thing.size;
  }
  const std::vector<std::string_view> views = GroupByDirectory(paths, total / kPartsForAFile);
  const std::vector<std::string> groups(views.begin(), views.end());
  std::map<std::string, int64_t> sizes;
  for (size_t i = 0; i < files.size(); ++i) sizes[groups[i]] += files[i]->size;
  for (size_t i = 0; i < files.size(); ++i) {
    // One that is most of its group says more than the directory.
    if (groups[i] == files[i]->name || files[i]->size > sizes[groups[i]] / 2) continue;
    files[i]->Rename(directory_kind, groups[i]);
    files[i]->holders.clear();
    files[i]->upid = kNone;
  }
}

std::optional<int64_t> MeasureDroppable(const MemoryOwner& part) {
  constexpr Category kCaches[] = {Category::kPageCache, Category::kSlabReclaimable,
                                  Category::kSwapCache, Category::kZfsArc};
  if (part.cache) return part.size - part.Part(part.cache->Undroppable());
  if (part.kind == Thing::kFreedPages) return part.size;
  const bool is_cache =
      std::ranges::count(kCaches, part.category) != 0 && !IsKernelObject(part.kind);
  return is_cache ? std::nullopt : std::optional<int64_t>(0);
}

// All that has one kind and one name becomes one part.
Holder MakeHolder(const OwnerPieces& pieces) {
  std::map<std::pair<Thing, std::string_view>, OwnerPieces> sorts;
  for (const MemoryOwner* const piece : pieces) sorts[{piece->kind, piece->name}].push_back(piece);
  Holder holder;
  for (const auto& [sort, same] : sorts) {
    MemoryOwner& part = holder.parts.emplace_back(MergeOwners(same));
    // An object whose bytes are in several categories has an item in each.
    ByCategory<int64_t> counts;
    for (const MemoryOwner* const piece : same)
      counts[piece->category] += IsKernelObject(piece->kind) ? piece->count : 1;
    part.count = std::ranges::max(counts.values);
    holder.size += part.size;
    holder.growth += part.growth;
    const std::optional<int64_t> droppable = MeasureDroppable(part);
    holder.droppable = droppable && holder.droppable ? std::optional(*holder.droppable + *droppable)
                                                     : std::nullopt;
  }
  int64_t rough_size = 0;
  for (const MemoryOwner* const piece : pieces) {
    *holder.variance += piece->variance.value_or(0);
    rough_size += piece->variance ? 0 : piece->size;
  }
  if (rough_size > holder.size / 10) holder.variance.reset();
  std::ranges::stable_sort(holder.parts, std::greater(), &MemoryOwner::size);
  holder.cgroup = MergeOwners(pieces).cgroup;
  return holder;
}

Holder MakeProgram(const TraceModel& trace, const OwnerPieces& pieces) {
  Holder holder = MakeHolder(pieces);
  std::map<uint32_t, int64_t> by_process;
  for (const MemoryOwner* const piece : pieces)
    by_process[FindKeeper(trace, *piece)] += piece->size;
  holder.upid = std::ranges::max_element(by_process, {}, [](const auto& entry) {
                  return entry.second;
                })->first;
  holder.processes = std::ssize(by_process);
  holder.cgroup = trace.processes[holder.upid].cgroup;
  return holder;
}

void JudgeHolders(std::vector<Holder>* holders) {
  const auto lasting_size_of = [](const Holder& holder) {
    return holder.size - holder.droppable.value_or(holder.size);
  };
  int64_t total = 0;
  for (const Holder& holder : *holders) total += lasting_size_of(holder);
  for (Holder& holder : *holders) {
    const bool has_unmeant = std::ranges::any_of(holder.parts, [](const MemoryOwner& part) {
      return IsSeldomMeant(part) && part.size >= kLeastHolderFinding;
    });
    holder.matters = has_unmeant || lasting_size_of(holder) >=
                                        std::max(kLeastHolderFinding, total / kPartsForAHolder);
  }
}

}  // namespace

bool IsSeldomMeant(const MemoryOwner& part) {
  constexpr Thing kKinds[] = {Thing::kDeletedFile, Thing::kSocketQueues, Thing::kPipeBuffers,
                              Thing::kWatches,     Thing::kZombies,      Thing::kOpenFiles,
                              Thing::kDyingCgroups};
  return std::ranges::count(kKinds, part.kind) != 0 ||
         (part.kind == Thing::kSlabCache && part.name == kNegativeDentries);
}

std::vector<Holder> RankHolders(const TraceModel& trace, const Window& window,
                                std::vector<MemoryOwner> things) {
  std::erase_if(things, [&](const MemoryOwner& thing) { return !IsWanted(trace, window, thing); });
  GroupFiles(Thing::kCachedFile, Thing::kCachedFiles, &things);
  GroupFiles(Thing::kTmpfsFile, Thing::kTmpfsDirectory, &things);

  // One program in two containers is two holders. So is what has no name, in two cgroups.
  std::map<std::tuple<std::string_view, uint32_t, uint32_t>, OwnerPieces> programs;
  std::map<std::tuple<Thing, std::string_view, Category, uint32_t>, OwnerPieces> others;
  const auto is_recorder = [&](uint32_t upid) { return IsRecorder(trace.ProgramOf(upid)); };
  for (const MemoryOwner& thing : things) {
    // A flight recorder's files have no names.
    if (window.chosen.empty() && thing.kind == Thing::kDeletedFile && !thing.holders.empty() &&
        std::ranges::all_of(thing.holders, is_recorder))
      continue;
    if (const uint32_t upid = FindKeeper(trace, thing); upid != kNone) {
      const std::string_view program = trace.ProgramOf(upid);
      if (window.chosen.empty() && IsRecorder(program)) continue;
      programs[{program, trace.processes[upid].cgroup, program.empty() ? upid : kNone}].push_back(
          &thing);
    } else {
      const Category category =
          IsKernelObject(thing.kind) ? Category::kUnaccounted : thing.category;
      const bool is_one_thing = !thing.name.empty() && thing.category != Category::kShmem;
      others[{thing.kind, thing.name, category, is_one_thing ? kNone : thing.cgroup}].push_back(
          &thing);
    }
  }

  std::vector<Holder> holders;
  holders.reserve(programs.size() + others.size());
  for (const auto& [key, pieces] : programs) holders.push_back(MakeProgram(trace, pieces));
  for (const auto& [key, pieces] : others) holders.push_back(MakeHolder(pieces));
  std::erase_if(holders, [&](const Holder& holder) {
    return holder.size < kLeastHolder && window.processes.empty();
  });
  std::ranges::stable_sort(holders, std::greater(), &Holder::size);
  JudgeHolders(&holders);
  return holders;
}

}  // namespace tracerd
