#include "analysis/memory/account_feed.h"

#include <algorithm>

#include "analysis/model/measurements.h"

namespace tracerd {
namespace {

using fact::MachineCount;
using fact::Size;

// By Size::Kind.
constexpr std::string_view kSizeNames[] = {kMemoryCounters[0],
                                           kMemoryCounters[1],
                                           kMemoryCounters[2],
                                           kMemoryCounters[3],
                                           "mem.rss",
                                           "mem.smaps.pss",
                                           "mem.smaps.pss.anon",
                                           "mem.smaps.pss.smem",
                                           "mem.smaps.lazy_free",
                                           "mem.virt",
                                           "mem.rss.watermark",
                                           "GPU Memory",
                                           "oom_score_adj"};
constexpr std::string_view kSizeTypes[] = {"process_memory", "smaps", "gpu_memory",
                                           "oom_score_adj"};
// By MachineCount::Source.
constexpr std::string_view kMachineTypes[] = {"meminfo", "hidden_memory", "vmstat", "heap",
                                              "gpu_memory"};

template <typename Enum, typename Names>
std::optional<Enum> FindNamed(const Names& names, std::string_view name) {
  const auto found = std::ranges::find(names, name);
  if (found == std::end(names)) return std::nullopt;
  return static_cast<Enum>(found - std::begin(names));
}

int64_t InRange(double value, int64_t lowest = 0) {
  return value > static_cast<double>(lowest)
             ? static_cast<int64_t>(std::min<double>(value, kLargestSize))
             : lowest;
}

}  // namespace

void AccountFeed::FeedBefore(int64_t ts) {
  const Rows<FactRow>& facts = trace_.memory.facts;
  while (true) {
    if (next_fact_ < facts.size() && facts[next_fact_].counters_before <= next_counter_) {
      if (facts[next_fact_].ts >= ts) break;
      FeedFact(facts[next_fact_++]);
    } else {
      if (next_counter_ == trace_.counters.size() || trace_.counters[next_counter_].ts >= ts) break;
      FeedCounter(next_counter_++);
    }
  }
  account_->AdvanceTo(ts);
}

void AccountFeed::FeedFact(const FactRow& row) {
  // An end is taken back when another thread execs, and put off when more sizes follow it.
  const auto* const end = std::get_if<fact::End>(&row.fact);
  const int64_t ts =
      end == nullptr ? row.ts : trace_.processes[end->upid].end_ts.value_or(INT64_MAX);
  if (ts - 1 <= row.ts) account_->Push(ts, row.fact);
}

void AccountFeed::FeedCounter(uint32_t id) {
  constexpr int64_t kLowestOomScore = -1000;
  const CounterRow row = trace_.counters[id];
  while (uses_.size() <= row.track) uses_.Add(FindUse(trace_.tracks[uses_.size()]));
  const Use& use = uses_[row.track];
  if (const auto* const size = std::get_if<Size>(&use)) {
    const int64_t value = InRange(row.value, size->kind == Size::kOomScore ? kLowestOomScore : 0);
    account_->Push(row.ts, Size{size->upid, size->kind, value});
  } else if (const auto* const count = std::get_if<MachineCount>(&use)) {
    // A heap's event makes two rows, its total and its change. The first tells what was before.
    if (count->source == MachineCount::kHeap && seen_heaps_.insert(row.track).second &&
        id + 1 < trace_.counters.size()) {
      const int64_t before = InRange(row.value - trace_.counters[id + 1].value);
      account_->Push(row.ts, MachineCount{count->source, count->name, before});
    }
    account_->Push(row.ts, MachineCount{count->source, count->name, InRange(row.value)});
  } else if (const auto* const charge = std::get_if<fact::CgroupCount>(&use)) {
    account_->Push(row.ts, fact::CgroupCount{charge->cgroup, charge->figure, InRange(row.value)});
  }
}

AccountFeed::Use AccountFeed::FindUse(const TrackRow& track) const {
  // An app's own counter can have any name.
  const std::string_view type = MeasurementTypeOf(trace_, track);
  const std::string_view name = trace_.strings[track.name];
  if (track.owner.kind == Owner::Kind::kProcess && std::ranges::count(kSizeTypes, type) != 0) {
    const auto kind = FindNamed<Size::Kind>(kSizeNames, name);
    // Events tell when a peak was, and what it was made of.
    if (kind && (kind != Size::kMostRss || !trace_.has_rss_events()))
      return Size{track.owner.id, *kind};
  } else if (track.owner.kind == Owner::Kind::kCgroup) {
    if (const auto figure = FindNamed<CgroupFigure>(kCgroupFigureNames, name))
      return fact::CgroupCount{track.owner.id, *figure};
  } else if (const auto source = FindNamed<MachineCount::Source>(kMachineTypes, type)) {
    return MachineCount{*source, track.name};
  }
  return {};
}

}  // namespace tracerd
