#include "analysis/live/present_readings.h"

#include <algorithm>

#include "analysis/sql/holder_names.h"

namespace tracerd {
namespace {

using history::Figure;
using history::Reading;
using history::Readings;
using history::SeriesKey;
using history::Topic;

// Two holders may go by one name.
void AddTo(Readings* readings, const SeriesKey& key, int64_t value, const std::string& note = {}) {
  Reading& reading = (*readings)[key];
  reading = Reading::Of(reading.value + value, reading.note.empty() ? note : reading.note);
}

void AddLedger(const LedgerSample& ledger, Readings* readings) {
  AddTo(readings, {}, ledger.total);
  AddTo(readings, {.figure = Figure::kSwap}, ledger.swap_used);
  if (ledger.available) AddTo(readings, {.figure = Figure::kAvailable}, *ledger.available);
  for (const Category category : kCategories) {
    if (ledger.has[category])
      AddTo(readings, {Topic::kCategory, std::string(NameOf(category))}, ledger.sizes[category]);
  }
}

void AddCgroup(const SeriesKey& key, const CgroupPoll& poll, Readings* readings) {
  using enum CgroupFigure;
  AddTo(readings, key, poll[kUsage]);
  if (const auto size = poll.WorkingSet()) AddTo(readings, key.With(Figure::kWorkingSet), *size);
  if (const auto total = poll.Find(kSomeStall))
    AddTo(readings, key.With(Figure::kSomeStall), *total);
  for (const auto& [figure, source] : {std::pair(Figure::kLimit, kLimit),
                                       {Figure::kHighLimit, kHighLimit},
                                       {Figure::kSwap, kSwap}}) {
    if (poll[source] != 0) AddTo(readings, key.With(figure), poll[source]);
  }
  const LedgerSample ledger = poll.ToLedger();
  if (!ledger.has[Category::kAnon]) return;
  int64_t rest = poll[kUsage];
  for (const Category category : {Category::kAnon, Category::kPageCache, Category::kShmem}) {
    const int64_t size = ledger.sizes[category];
    if (size != 0) AddTo(readings, key.With(Figure::kPart, std::string(NameOf(category))), size);
    rest -= size;
  }
  if (rest > 0) AddTo(readings, key.With(Figure::kPart, "kernel"), rest);
}

void AddCgroups(const TraceModel& trace, const AccountPresent& present, Readings* readings) {
  std::vector<uint32_t> ids;
  for (const auto& [id, poll] : present.cgroups) {
    // The root's figures are the machine's, unless this is a container.
    const bool is_machine = trace.cgroups[id].parent == kNone && poll[CgroupFigure::kLimit] == 0;
    const int64_t least = poll[CgroupFigure::kLimit] == 0 ? kLeastHolder : 1;
    if (poll[CgroupFigure::kUsage] >= least && !is_machine) ids.push_back(id);
  }
  // Those with a limit are the ones that can be killed for.
  std::ranges::sort(ids, std::greater(), [&](uint32_t id) {
    const CgroupPoll& poll = present.cgroups.at(id);
    return std::pair(poll[CgroupFigure::kLimit] != 0, poll[CgroupFigure::kUsage]);
  });
  ids.resize(std::min(ids.size(), kMostCgroupsKept));
  for (const uint32_t id : ids) {
    const std::string container(trace.strings[trace.cgroups[id].container]);
    AddCgroup({Topic::kCgroup, container, PathOfCgroup(trace, id)}, present.cgroups.at(id),
              readings);
  }
}

// The words for the kernel's objects have their count in them, and a series' name must last.
std::string NameObjects(const MemoryOwner& part) {
  const std::string kind(NameOf(part.kind));
  return part.name.empty() || kind == part.name ? kind : fmt::format("{} ({})", kind, part.name);
}

std::string NamePart(const MemoryOwner& part) {
  return IsListed(part.kind) ? NameObjects(part) : DescribePart(part);
}

// Without sizes, which would make it change all the time.
std::string DescribeMainPart(const Holder& holder) {
  const bool is_nearly_all = holder.main_part().size >= holder.size / 4 * 3;
  return NamePart(holder.main_part()) + (is_nearly_all ? "" : ", and more");
}

void AddProgram(const TraceModel& trace, const Holder& holder, Readings* readings) {
  constexpr size_t kMostParts = 4;
  const SeriesKey key{Topic::kProgram, NameProgram(trace, holder.upid),
                      PathOfCgroup(trace, holder.cgroup)};
  AddTo(readings, key, holder.size, DescribeMainPart(holder));
  AddTo(readings, key.With(Figure::kProcesses), holder.processes);
  readings->try_emplace(key.With(Figure::kPid), Reading::Of(trace.processes[holder.upid].pid));
  if (holder.parts.size() < 2 || holder.parts[1].size < kLeastHolder) return;
  for (const MemoryOwner& part :
       std::span(holder.parts).first(std::min(holder.parts.size(), kMostParts))) {
    if (part.size >= kLeastHolder)
      AddTo(readings, key.With(Figure::kPart, NamePart(part)), part.size);
  }
}

void AddSwapOfPrograms(const TraceModel& trace, const AccountPresent& present, Readings* readings) {
  for (const ProcessShare& process : present.processes) {
    if (process.swap.size <= 0) continue;
    const SeriesKey key{Topic::kProgram, NameProgram(trace, process.upid),
                        PathOfCgroup(trace, trace.processes[process.upid].cgroup)};
    if (readings->contains(key)) AddTo(readings, key.With(Figure::kSwap), process.swap.size);
  }
}

bool IsSizedByKernel(const Holder& holder) {
  constexpr Category kOfSwapOrHost[] = {Category::kZram, Category::kZswap, Category::kBalloon};
  return holder.droppable.value_or(holder.size) > 0 ||
         (holder.main_part().cache && holder.main_part().cache->locked < 0.5) ||
         std::ranges::count(kOfSwapOrHost, holder.main_part().category) != 0;
}

void AddThing(const TraceModel& trace, const Holder& holder, Readings* readings) {
  const MemoryOwner& part = holder.main_part();
  const bool is_objects = IsKernelObject(part.kind);
  const std::string what = DescribeHolder(trace, holder);
  // A cached file is charged to whoever has read most of it, and is the same file all along.
  const bool has_cgroup = part.name.empty() || part.category != Category::kPageCache;
  AddTo(readings,
        {IsSizedByKernel(holder) ? Topic::kCache : Topic::kThing,
         is_objects ? NameObjects(part) : NameOf(trace, holder),
         has_cgroup ? PathOfCgroup(trace, holder.cgroup) : "", Figure::kSize,
         std::string(part.is_unexplained() ? "" : NameOf(part.category))},
        holder.size, is_objects ? fmt::format("{}: {}", DescribePart(part), what) : what);
}

}  // namespace

Readings TakeReadings(const TraceModel& trace, const LedgerSample& ledger,
                      const AccountPresent& present) {
  Readings readings;
  AddLedger(ledger, &readings);
  AddCgroups(trace, present, &readings);
  size_t programs = 0;
  size_t things = 0;
  size_t caches = 0;
  for (const Holder& holder : present.holders) {
    if (holder.is_program()) {
      if (programs++ < kMostProgramsKept) AddProgram(trace, holder, &readings);
    } else if (IsSizedByKernel(holder) ? caches++ < kMostCachesKept : things++ < kMostThingsKept) {
      AddThing(trace, holder, &readings);
    }
  }
  AddSwapOfPrograms(trace, present, &readings);
  return readings;
}

std::string PathOfCgroup(const TraceModel& trace, uint32_t cgroup) {
  return cgroup == kNone ? "" : std::string(trace.strings[trace.cgroups[cgroup].path]);
}

std::string NameProgram(const TraceModel& trace, uint32_t upid) {
  if (upid == kNone) return "";
  const std::string_view program = trace.ProgramOf(upid);
  return program.empty() ? "an unnamed program" : std::string(program);
}

}  // namespace tracerd
