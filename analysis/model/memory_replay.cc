#include "analysis/model/memory_replay.h"

#include <algorithm>
#include <tuple>
#include <utility>
#include <vector>

#include "analysis/model/forked_pages.h"
#include "analysis/model/measurements.h"

namespace tracerd {
namespace {

// The first four are Holding's kinds.
enum Input : uint32_t { kAnon, kFile, kShmem, kSwap, kPss, kPssAnon, kPssShmem, kLazy, kVirtual };
constexpr std::array<std::string_view, 9> kInputs = {
    kMemoryCounters[kAnon], kMemoryCounters[kFile], kMemoryCounters[kShmem],
    kMemoryCounters[kSwap], "mem.smaps.pss",        "mem.smaps.pss.anon",
    "mem.smaps.pss.smem",   "mem.smaps.lazy_free",  "mem.virt"};

struct Sample {
  int64_t ts;
  uint32_t upid;
  Input input;
  int64_t value;
};

template <typename Handler>
void ForEachSample(const TraceModel& trace, const Handler& handle) {
  // Keeps the sums in range, whatever a trace says.
  constexpr double kLargest = 0x1p46;
  std::vector<uint32_t> input_of_track;
  for (const TrackRow& track : trace.tracks) {
    // An app's own counter can have any name.
    const std::string_view type = MeasurementTypeOf(trace, track);
    const auto* const input = std::ranges::find(kInputs, trace.strings[track.name]);
    const bool is_input = (type == "process_memory" || type == "smaps") && input != kInputs.end();
    input_of_track.push_back(is_input ? input - kInputs.begin() : kNone);
  }
  for (const CounterRow& row : trace.counters) {
    if (input_of_track[row.track] == kNone) continue;
    handle(Sample{std::max<int64_t>(row.ts, 0), trace.tracks[row.track].owner.id,
                  static_cast<Input>(input_of_track[row.track]),
                  row.value > 0 ? static_cast<int64_t>(std::min(row.value, kLargest)) : 0});
  }
}

// What must be known of a process before its samples are played.
struct Preview {
  void Add(const Sample& sample, const ProcessRow& process) {
    if (sample.input == kAnon) anon = sample.value;
    if (sample.input == kShmem) shmem = sample.value;
    if (sample.input == kPssShmem && shmem > 0) {
      // The two were read a moment apart.
      constexpr double kAsGoodAsAll = 0.95;
      const double part = static_cast<double>(sample.value) / static_cast<double>(shmem);
      shmem_parts.emplace_back(sample.ts, part < kAsGoodAsAll ? part : 1);
    }
    if (first[sample.input]) return;
    const bool is_of_later_program = process.exec_ts && sample.ts >= *process.exec_ts;
    first[sample.input] = is_of_later_program ? 0 : sample.value;
    if (sample.input == kPssAnon && !is_of_later_program)
      first_discount = std::max<int64_t>(anon - sample.value, 0);
  }

  // The lesser of the polls before and after: sharers come and go between two polls, and a page
  // must not count twice.
  double ShmemPartAt(int64_t ts) const {
    const auto next = std::ranges::lower_bound(shmem_parts, std::pair(ts, 0.0));
    if (next == shmem_parts.end()) return shmem_parts.back().second;
    if (next->first == ts) return next->second;
    const bool has_poll_before = next != shmem_parts.begin();
    const double part_before = has_poll_before ? std::prev(next)->second : 1;
    // The next poll's split is with children that are yet to come.
    const auto fork =
        std::ranges::lower_bound(fork_times, has_poll_before ? std::prev(next)->first : 0);
    if (fork != fork_times.end() && *fork > ts && *fork < next->first) return part_before;
    return std::min(next->second, part_before);
  }

  std::array<std::optional<int64_t>, kInputs.size()> first;
  // Anonymous RSS less PSS, at the first poll.
  int64_t first_discount = 0;
  // At each poll, the part of its shared memory that PSS gave it.
  std::vector<std::pair<int64_t, double>> shmem_parts;
  // Of its children, in order.
  std::vector<int64_t> fork_times;
  int64_t anon = 0;
  int64_t shmem = 0;
};

class Replay {
 public:
  Replay(const TraceModel& trace, const HoldingHandler& on_change)
      : trace_(trace),
        on_change_(on_change),
        has_exact_forks_(trace.FindMetadata("rss_source") == "BPF"),
        processes_(trace.processes.size()),
        forked_(trace.processes.size(), [this](uint32_t upid) { affected_.push_back(upid); }) {}

  void Run() {
    ForEachSample(trace_, [this](const Sample& sample) {
      processes_[sample.upid].preview.Add(sample, trace_.processes[sample.upid]);
    });
    ListLifeEvents();
    ForEachSample(trace_, [this](const Sample& sample) {
      PlayLifeEventsUntil(sample.ts);
      PlaySample(sample);
    });
    PlayLifeEventsUntil(INT64_MAX);
  }

 private:
  struct Process {
    // What a fork shares, and what PSS splits.
    int64_t Forkable() const { return holding.kinds[kAnon] + holding.kinds[kSwap] - discount; }

    bool has_samples() const {
      return std::ranges::any_of(preview.first, [](auto first) { return first.has_value(); });
    }

    Preview preview;
    Holding holding;
    bool has_begun = false;
    bool has_ended = false;
    // It may share pages through forks that came before the trace.
    bool has_unseen_kin = false;
    // What PSS gives to that kin.
    int64_t discount = 0;
    int64_t parents_shmem = 0;
  };

  struct LifeEvent {
    enum Kind { kFork, kExec, kEnd };
    int64_t ts;
    Kind kind;
    uint32_t upid;
  };

  bool IsOlderThanTrace(uint32_t upid) const {
    return trace_.processes[upid].start_ts.value_or(-1) < trace_.start_ts;
  }

  void ListLifeEvents() {
    for (uint32_t upid = 0; upid < trace_.processes.size(); ++upid) {
      const ProcessRow& row = trace_.processes[upid];
      if (!IsOlderThanTrace(upid) && row.parent_upid != kNone && row.parent_upid != upid)
        life_events_.push_back({row.start_ts.value_or(0), LifeEvent::kFork, upid});
      processes_[upid].holding.is_before_exec = row.exec_ts.has_value();
      if (row.exec_ts) life_events_.push_back({*row.exec_ts, LifeEvent::kExec, upid});
      if (row.end_ts) life_events_.push_back({*row.end_ts, LifeEvent::kEnd, upid});
    }
    // They are taken from the back.
    std::ranges::sort(life_events_, std::greater(), [](const LifeEvent& event) {
      return std::tuple(event.ts, event.kind, event.upid);
    });
    for (auto event = life_events_.rbegin(); event != life_events_.rend(); ++event) {
      if (event->kind != LifeEvent::kFork) continue;
      processes_[trace_.processes[event->upid].parent_upid].preview.fork_times.push_back(event->ts);
    }
  }

  void PlayLifeEventsUntil(int64_t ts) {
    for (; !life_events_.empty() && life_events_.back().ts <= ts; life_events_.pop_back()) {
      const LifeEvent& event = life_events_.back();
      // Samples at the moment of an `exec` clear what the old program held.
      if (event.kind == LifeEvent::kExec && event.ts == ts) return;
      now_ = std::max(now_, event.ts);
      if (event.kind == LifeEvent::kFork) Fork(event.upid);
      if (event.kind == LifeEvent::kExec) Exec(event.upid);
      if (event.kind == LifeEvent::kEnd) End(event.upid);
    }
  }

  void Begin(uint32_t upid) {
    Process& process = processes_[upid];
    if (std::exchange(process.has_begun, true) || !IsOlderThanTrace(upid)) return;
    for (size_t kind = 0; kind < kMemoryCounters.size(); ++kind)
      process.holding.kinds[kind] = process.preview.first[kind].value_or(0);
    process.holding.lazy_free = process.preview.first[kLazy].value_or(0);
    process.discount = process.preview.first_discount;
    process.has_unseen_kin = true;
  }

  void Fork(uint32_t upid) {
    const uint32_t parent_upid = trace_.processes[upid].parent_upid;
    Process& child = processes_[upid];
    Process& parent = processes_[parent_upid];
    const std::optional<int64_t> first_anon = child.preview.first[kAnon];
    // Nothing is known of a child without counters, and one that went straight to `exec` kept
    // nothing.
    if (first_anon.value_or(0) == 0 || child.has_begun || parent.has_ended) return;
    Begin(parent_upid);
    // An idle parent has no counters unless it is polled, but its child tells its size.
    if (!parent.preview.first[kAnon] && parent.holding.kinds[kAnon] == 0)
      parent.holding.kinds[kAnon] = *first_anon;
    // The child's first size is what the parent had, whose own last event may be a step behind.
    if (has_exact_forks_)
      parent.holding.kinds[kAnon] = std::max(parent.holding.kinds[kAnon], *first_anon);
    Settle(parent_upid);

    child.has_begun = true;
    child.has_unseen_kin = parent.has_unseen_kin;
    child.holding.kinds[kAnon] = std::min(parent.holding.kinds[kAnon], *first_anon);
    child.holding.kinds[kSwap] =
        std::min(parent.holding.kinds[kSwap], child.preview.first[kSwap].value_or(0));
    child.discount = std::min(parent.discount, child.holding.kinds[kAnon]);
    child.parents_shmem = parent.holding.kinds[kShmem];
    forked_.Fork(now_, parent_upid, parent.Forkable(), upid, child.Forkable());
    Settle(upid);
  }

  void Exec(uint32_t upid) {
    Process& process = processes_[upid];
    process.holding.is_before_exec = false;
    process.has_unseen_kin = false;
    process.discount = process.parents_shmem = process.holding.lazy_free = 0;
    process.holding.pss.reset();
    forked_.LimitTo(now_, upid, 0);
    process.has_begun = process.has_begun || process.has_samples();
    if (process.has_begun) Settle(upid);
  }

  void End(uint32_t upid) {
    Process& process = processes_[upid];
    process.has_ended = true;
    process.holding = {};
    if (process.has_begun) Settle(upid);
  }

  void PlaySample(const Sample& sample) {
    Process& process = processes_[sample.upid];
    if (process.has_ended) return;
    now_ = std::max(now_, sample.ts);
    Begin(sample.upid);
    Holding& holding = process.holding;
    switch (sample.input) {
      case kAnon:
        // What was given up is the first to go.
        holding.lazy_free -= std::max<int64_t>(holding.kinds[kAnon] - sample.value, 0);
        [[fallthrough]];
      case kFile:
      case kShmem:
      case kSwap:
        holding.kinds[sample.input] = sample.value;
        break;
      case kPss:
        holding.pss = sample.value;
        break;
      case kPssAnon:
        Reconcile(sample.upid, std::max<int64_t>(holding.kinds[kAnon] - sample.value, 0));
        break;
      case kPssShmem:
        break;
      case kLazy:
        holding.lazy_free = sample.value;
        break;
      case kVirtual:
        holding.virtual_size = sample.value;
        break;
    }
    Settle(sample.upid);
  }

  void Reconcile(uint32_t upid, int64_t discount) {
    Process& process = processes_[upid];
    const std::optional<int64_t> unexplained = forked_.Reconcile(now_, upid, discount);
    if (unexplained && process.has_unseen_kin) process.discount = *unexplained;
  }

  // Tells of a process that has changed, and then of those that are charged what it let go of.
  void Settle(uint32_t upid) {
    Process& process = processes_[upid];
    const int64_t anon = process.holding.kinds[kAnon];
    process.holding.lazy_free = std::clamp<int64_t>(process.holding.lazy_free, 0, anon);
    process.discount = std::min(process.discount, anon);
    forked_.LimitTo(now_, upid, process.Forkable());
    Publish(upid);
    for (const uint32_t other : affected_) {
      if (other != upid) Publish(other);
    }
    affected_.clear();
  }

  void Publish(uint32_t upid) {
    Process& process = processes_[upid];
    Holding& holding = process.holding;
    holding.inherited_shmem = std::min(holding.kinds[kShmem], process.parents_shmem);
    holding.counted_elsewhere = std::min(
        forked_.Borrowed(upid) + process.discount + ShmemOfOthers(process), holding.Size());
    on_change_(now_, upid, holding);
  }

  int64_t ShmemOfOthers(const Process& process) const {
    const int64_t shmem = process.holding.kinds[kShmem];
    if (shmem == 0) return 0;
    if (process.preview.shmem_parts.empty()) return process.holding.inherited_shmem;
    return static_cast<int64_t>(static_cast<double>(shmem) *
                                (1 - process.preview.ShmemPartAt(now_)));
  }

  const TraceModel& trace_;
  const HoldingHandler& on_change_;
  const bool has_exact_forks_;
  std::vector<Process> processes_;
  std::vector<LifeEvent> life_events_;
  ForkedPages forked_;
  // Those whose borrowing has changed, and who have not been published since.
  std::vector<uint32_t> affected_;
  int64_t now_ = 0;
};

}  // namespace

void ReplayMemory(const TraceModel& trace, const HoldingHandler& on_change) {
  Replay(trace, on_change).Run();
}

}  // namespace tracerd
