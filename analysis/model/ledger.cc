#include "analysis/model/ledger.h"

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <span>

#include "analysis/model/device_memory.h"
#include "analysis/model/measurements.h"

namespace tracerd {
namespace {

// The latest value of each of some counters, by name.
class Readings {
 public:
  int64_t& Slot(std::string_view name) { return values_[name]; }
  bool Has(std::string_view name) const { return values_.contains(name); }
  std::optional<int64_t> Find(std::string_view name) const {
    return Has(name) ? std::optional((*this)[name]) : std::nullopt;
  }
  int64_t operator[](std::string_view name) const {
    const auto found = values_.find(name);
    return found == values_.end() ? 0 : found->second;
  }

 private:
  std::map<std::string_view, int64_t> values_;
};

// Calls `on_poll` after the chosen counters of each timestamp.
void ReplayPolls(const TraceModel& trace, const std::function<bool(const TrackRow&)>& is_chosen,
                 const std::function<void(int64_t ts, const Readings&)>& on_poll) {
  Readings readings;
  std::vector<int64_t*> slots(trace.tracks.size());
  for (size_t id = 0; id < slots.size(); ++id) {
    if (is_chosen(trace.tracks[id]))
      slots[id] = &readings.Slot(trace.strings[trace.tracks[id].name]);
  }
  std::optional<int64_t> open_ts;
  for (const CounterRow& row : trace.counters) {
    if (slots[row.track] == nullptr) continue;
    if (open_ts && *open_ts != row.ts) on_poll(*open_ts, readings);
    open_ts = row.ts;
    *slots[row.track] = static_cast<int64_t>(std::clamp<double>(row.value, 0, kLargestSize));
  }
  if (open_ts) on_poll(*open_ts, readings);
}

// Fills in one sample.
class SampleMaker {
 public:
  SampleMaker(int64_t ts, const Readings& readings, Ledger* ledger)
      : readings_(readings), ledger_(ledger), sample_(ledger->samples.emplace_back()) {
    sample_.ts = ts;
  }

  // The category counts as known if the trace has that counter.
  void Set(Category category, std::string_view counter, int64_t size) {
    if (readings_.Has(counter)) Set(category, size);
  }
  void Copy(Category category, std::string_view counter) {
    Set(category, counter, readings_[counter]);
  }
  void Set(Category category, std::optional<int64_t> size) {
    if (!size) return;
    ledger_->has[category] = true;
    sample_.sizes[category] = std::max<int64_t>(*size, 0);
  }

  bool Has(Category category) const { return sample_.sizes[category] != 0; }
  int64_t Sum() const {
    return std::reduce(sample_.sizes.values.begin(), sample_.sizes.values.end());
  }

  LedgerSample& Close(int64_t total) {
    sample_.total = total;
    sample_.sizes[Category::kUnaccounted] = total - Sum();
    ledger_->has[Category::kUnaccounted] = true;
    return sample_;
  }

 private:
  const Readings& readings_;
  Ledger* const ledger_;
  LedgerSample& sample_;
};

void SetUserMemory(const Readings& in, SampleMaker* out) {
  out->Set(Category::kFree, "MemFree", in["MemFree"] + in["mem.per_cpu_free"]);
  out->Copy(Category::kAnon, "AnonPages");
  out->Copy(Category::kShmem, "Shmem");
  out->Set(Category::kPageCache, "Cached", in["Cached"] + in["Buffers"] - in["Shmem"]);
  // A page in the swap cache that is also mapped is in AnonPages. The lists have each page once.
  const int64_t unmapped =
      in["Active(anon)"] + in["Inactive(anon)"] - in["AnonPages"] - in["Shmem"];
  out->Set(Category::kSwapCache, "SwapCached", std::min(unmapped, in["SwapCached"]));
  out->Copy(Category::kZram, "Zram");
  out->Copy(Category::kZram, "mem.zram");
  out->Copy(Category::kZswap, "Zswap");
  out->Copy(Category::kHugetlb, "Hugetlb");
}

void SetKernelMemory(const Readings& in, SampleMaker* out) {
  out->Set(Category::kSlabUnreclaimable, "Slab", in["Slab"] - in["SReclaimable"]);
  out->Copy(Category::kSlabUnreclaimable, "SUnreclaim");
  out->Copy(Category::kSlabReclaimable, "SReclaimable");
  out->Set(Category::kPageTables, "PageTables", in["PageTables"] + in["SecPageTables"]);
  out->Copy(Category::kKernelStacks, "KernelStack");
  // On all but old or small machines, stacks come from vmalloc.
  out->Set(Category::kVmalloc, "VmallocUsed", in["VmallocUsed"] - in["KernelStack"]);
  out->Copy(Category::kPercpu, "Percpu");
  out->Copy(Category::kSockets, "mem.tcp");
  out->Copy(Category::kTracer, "mem.tracer");
  for (const std::string_view counter : {"Gpu", "GPUActive", "GPUReclaim"})
    out->Set(Category::kGpu, counter, in["Gpu"] + in["GPUActive"] + in["GPUReclaim"]);
}

std::optional<int64_t> FirstKnown(std::initializer_list<std::optional<int64_t>> sizes) {
  const auto* const known = std::ranges::find_if(sizes, &std::optional<int64_t>::has_value);
  return known == sizes.end() ? std::nullopt : *known;
}

std::optional<int64_t> SumOfKnown(std::optional<int64_t> one, std::optional<int64_t> other) {
  return one || other ? std::optional(one.value_or(0) + other.value_or(0)) : std::nullopt;
}

// It comes after all other categories.
void SetDeviceMemory(const Readings& in, const DeviceMemory& devices, int64_t ts, int64_t total,
                     SampleMaker* out) {
  const auto ion =
      FirstKnown({in.Find("mem.ion_heaps"), in.Find("ION_heap"), devices.IonHeapsAt(ts)});
  const auto heaps =
      FirstKnown({SumOfKnown(ion, devices.DmaHeapsAt(ts)), devices.KnownBuffersAt(ts)});
  const auto pools = FirstKnown({in.Find("mem.buffer_pools"), in.Find("ION_heap_pool")});
  out->Set(Category::kDmabuf, SumOfKnown(heaps, pools));

  // The driver's total counts the DMA-BUFs that it has imported, so it gets no more than is left.
  const std::optional<int64_t> gpu = devices.GpuAt(ts);
  if (gpu && !out->Has(Category::kGpu))
    out->Set(Category::kGpu, std::min(*gpu, total - out->Sum()));
}

// The middle of the samples around the highest that are nearly as high. Owners and inventories are
// taken at other moments than these, and there they agree best.
const LedgerSample& FindPeak(const std::vector<LedgerSample>& samples, Category category) {
  const auto size_of = [category](const LedgerSample& sample) { return sample.sizes[category]; };
  const auto highest = std::ranges::max_element(samples, {}, size_of);
  const int64_t nearly = size_of(*highest) - (size_of(*highest) - size_of(samples.front())) / 32;
  auto first = highest;
  auto last = highest;
  while (first != samples.begin() && size_of(first[-1]) >= nearly) --first;
  while (last + 1 != samples.end() && size_of(last[1]) >= nearly) ++last;
  return first[(last - first + 1) / 2];
}

int64_t MeasureLastingRise(std::span<const LedgerSample> samples, Category category) {
  const size_t few = std::min<size_t>(samples.size(), 3);
  const auto size_of = [category](const LedgerSample& sample) { return sample.sizes[category]; };
  return size_of(std::ranges::min(samples.last(few), {}, size_of)) -
         size_of(std::ranges::max(samples.first(few), {}, size_of));
}

}  // namespace

const LedgerSample& Ledger::At(int64_t ts) const {
  const auto after = std::ranges::upper_bound(samples, ts, {}, &LedgerSample::ts);
  return after == samples.begin() ? *after : after[-1];
}

Ledger MeasureMachine(const TraceModel& trace) {
  Ledger ledger;
  const DeviceMemory devices(trace);
  const int64_t known_size = trace.FindMetadataNumber("system_ram_bytes").value_or(0);
  const auto is_machines = [&](const TrackRow& track) {
    const std::string_view type = MeasurementTypeOf(trace, track);
    return type == "meminfo" || type == "hidden_memory";
  };
  ReplayPolls(trace, is_machines, [&](int64_t ts, const Readings& in) {
    const int64_t total =
        in.Has("MemTotal") ? in["MemTotal"] : std::clamp<int64_t>(known_size, 0, kLargestSize);
    if (total == 0 || !in.Has("MemFree")) return;
    SampleMaker out(ts, in, &ledger);
    SetUserMemory(in, &out);
    SetKernelMemory(in, &out);
    SetDeviceMemory(in, devices, ts, total, &out);
    LedgerSample& sample = out.Close(total);
    sample.swap_used =
        in.Has("SwapFree") ? std::max<int64_t>(in["SwapTotal"] - in["SwapFree"], 0) : 0;
    if (in.Has("MemAvailable")) sample.available = in["MemAvailable"];
  });
  return ledger;
}

Ledger MeasureCgroup(const TraceModel& trace, uint32_t cgroup) {
  Ledger ledger;
  const auto is_its = [cgroup](const TrackRow& track) {
    return track.owner.kind == Owner::Kind::kCgroup && track.owner.id == cgroup;
  };
  ReplayPolls(trace, is_its, [&](int64_t ts, const Readings& in) {
    SampleMaker out(ts, in, &ledger);
    out.Copy(Category::kAnon, "memory.anon");
    out.Set(Category::kPageCache, "memory.file", in["memory.file"] - in["memory.shmem"]);
    out.Copy(Category::kShmem, "memory.shmem");
    out.Copy(Category::kSlabReclaimable, "memory.slab_reclaimable");
    out.Copy(Category::kSlabUnreclaimable, "memory.slab_unreclaimable");
    out.Copy(Category::kPageTables, "memory.page_tables");
    out.Copy(Category::kKernelStacks, "memory.kernel_stacks");
    out.Copy(Category::kPercpu, "memory.percpu");
    out.Copy(Category::kVmalloc, "memory.vmalloc");
    out.Copy(Category::kSockets, "memory.sockets");
    out.Close(in["memory.usage"]);
  });
  return ledger;
}

Ledger MeasureFocus(const TraceModel& trace) {
  const Focus& focus = trace.focus;
  Ledger ledger =
      focus.cgroup == kNone ? MeasureMachine(trace) : MeasureCgroup(trace, focus.cgroup);
  if (ledger.samples.empty()) return ledger;
  std::vector<LedgerSample>& samples = ledger.samples;
  // Every cgroup is polled as a file begins, so one that is first seen later was made meanwhile.
  if (focus.cgroup != kNone) {
    const auto first_poll = std::ranges::find_if(trace.counters, [&](const CounterRow& row) {
      return trace.tracks[row.track].owner.kind == Owner::Kind::kCgroup;
    });
    if (first_poll->ts < samples.front().ts) samples.insert(samples.begin(), {first_poll->ts});
  }
  LedgerSample first = ledger.At(focus.from_ts);
  first.ts = std::max(first.ts, focus.from_ts);
  std::erase_if(samples, [&](const LedgerSample& sample) {
    return sample.ts <= first.ts || sample.ts > focus.to_ts;
  });
  samples.insert(samples.begin(), first);
  return ledger;
}

std::vector<CategoryChange> SummarizeLedger(const Ledger& ledger, int64_t end_ts) {
  // A rise that leaves this much behind is judged by what it has left.
  constexpr int64_t kMuch = 32 << 20;
  constexpr int64_t kLeastPeak = 4 << 20;
  std::vector<CategoryChange> changes;
  for (const Category category : kCategories) {
    if (!ledger.has[category]) continue;
    const LedgerSample& peak = FindPeak(ledger.samples, category);
    CategoryChange change{.category = category,
                          .start_size = ledger.samples.front().sizes[category],
                          .end_size = ledger.samples.back().sizes[category]};
    change.peak_size = std::max({peak.sizes[category], change.start_size, change.end_size});
    change.lasting_rise = MeasureLastingRise(ledger.samples, category);
    const int64_t kept = change.end_size - change.start_size;
    const int64_t rise = change.peak_size - change.start_size;
    change.has_fallen_back = kept < kMuch && kept < rise / 2 && rise >= kLeastPeak;
    change.telling_ts = change.has_fallen_back ? peak.ts : end_ts;
    changes.push_back(change);
  }
  return changes;
}

}  // namespace tracerd
