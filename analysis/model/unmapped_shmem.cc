#include "analysis/model/unmapped_shmem.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "analysis/model/measurements.h"
#include "analysis/model/memory_replay.h"

namespace tracerd {
namespace {

// The recorder's own rings are shared memory, and the kernel's count lags a little.
constexpr int64_t kNoise = 4 << 20;

// At each poll, the machine's `Shmem` less the first poll's.
std::vector<UnmappedShmem> ListRises(const TraceModel& trace) {
  // Keeps the sums in range, whatever a trace says.
  constexpr double kLargest = 0x1p50;
  const std::optional<uint32_t> track = FindShmemTrack(trace);
  std::vector<UnmappedShmem> rises;
  if (!track) return rises;
  std::optional<int64_t> first;
  for (const CounterRow& row : trace.counters) {
    if (row.track != *track) continue;
    const auto size = static_cast<int64_t>(std::clamp(row.value, 0.0, kLargest));
    if (!first) first = size;
    rises.push_back({row.ts, size - *first});
  }
  return rises;
}

// A stranger's shared memory is then left out. The bound is generous: it allows for the samples'
// error, and for their being taken at other moments than the polls.
void BoundBySamples(const TraceModel& trace, const std::vector<bool>& counted,
                    std::vector<UnmappedShmem>* polls) {
  constexpr int64_t kLag = 500'000'000;
  const MemoryRecords& memory = trace.memory;
  const bool are_kinds_known = std::ranges::any_of(
      memory.owners, [](const SampledOwner& owner) { return owner.category.has_value(); });
  if (!are_kinds_known || memory.has_lost_samples) return;
  std::map<int64_t, int64_t> written = {{INT64_MIN, 0}};
  for (const SampleChange& change : memory.changes) {
    const SampledOwner& owner = memory.owners[change.owner];
    if (owner.category != Category::kShmem || owner.upid == kNone || !counted[owner.upid]) continue;
    const int64_t size = written.rbegin()->second + change.change;
    written[change.ts] = size;
  }
  for (UnmappedShmem& poll : *polls) {
    int64_t most = 0;
    for (auto at = std::prev(written.upper_bound(poll.ts));
         at != written.end() && at->first <= poll.ts + kLag; ++at)
      most = std::max(most, at->second);
    const double error =
        std::sqrt(static_cast<double>(most) * static_cast<double>(memory.sample_interval));
    poll.size = std::min<int64_t>(poll.size, most + std::llround(3 * error));
    if (poll.size < kNoise) poll.size = 0;
  }
}

}  // namespace

std::vector<UnmappedShmem> ListUnmappedShmem(const TraceModel& trace,
                                             const std::vector<bool>& counted) {
  std::vector<UnmappedShmem> polls = ListRises(trace);
  if (polls.empty()) return polls;
  struct Mapped {
    // What the process had mapped before the trace.
    std::optional<int64_t> old;
    int64_t added = 0;
  };
  std::vector<Mapped> by_process(trace.processes.size());
  int64_t added = 0;
  auto next = polls.begin();
  const auto settle_polls_before = [&](int64_t ts) {
    for (; next != polls.end() && next->ts < ts; ++next) {
      next->size -= added;
      if (next->size < kNoise) next->size = 0;
    }
  };
  ReplayMemory(trace, [&](int64_t ts, uint32_t upid, const Holding& holding) {
    settle_polls_before(ts);
    const int64_t shmem = std::min(holding.kinds[Holding::kShmem], holding.Share());
    Mapped& mapped = by_process[upid];
    const bool is_older = trace.processes[upid].start_ts.value_or(-1) < trace.start_ts;
    if (!mapped.old) mapped.old = is_older ? shmem : 0;
    added -= mapped.added;
    mapped.added = std::max<int64_t>(shmem - *mapped.old, 0);
    added += mapped.added;
  });
  settle_polls_before(INT64_MAX);
  BoundBySamples(trace, counted, &polls);
  return polls;
}

std::optional<uint32_t> FindShmemTrack(const TraceModel& trace) {
  for (uint32_t id = 0; id < trace.tracks.size(); ++id) {
    const TrackRow& track = trace.tracks[id];
    if (MeasurementTypeOf(trace, track) == "meminfo" && trace.strings[track.name] == "Shmem")
      return id;
  }
  return std::nullopt;
}

bool CanSeeUnmappedShmem(const TraceModel& trace) { return FindShmemTrack(trace).has_value(); }

}  // namespace tracerd
