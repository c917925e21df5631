#include "analysis/model/memory_owners.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/model/device_memory.h"
#include "analysis/model/listed_items.h"
#include "analysis/model/owner_matching.h"
#include "analysis/model/process_snapshots.h"

namespace tracerd {
namespace {

// Threads and stacks that differ in nothing that is shown are one owner.
struct SampleKey {
  bool operator<(const SampleKey& other) const {
    return std::tie(category, upid, cgroup, purpose, allocator) <
           std::tie(other.category, other.upid, other.cgroup, other.purpose, other.allocator);
  }

  Category category;
  uint32_t upid;
  uint32_t cgroup;
  StringId purpose;
  StringId allocator;
};

struct Estimate {
  int64_t size = 0;
  double variance = 0;
};

using Estimates = std::map<SampleKey, Estimate>;

// Plays the samples' changes forwards.
class SampleReplay {
 public:
  explicit SampleReplay(const MemoryRecords& memory) : memory_(memory) {}

  Estimates AdvanceTo(int64_t ts) {
    for (; next_ < memory_.changes.size() && memory_.changes[next_].ts <= ts; ++next_) {
      const SampleChange& change = memory_.changes[next_];
      held_[change.owner] = {change.size, change.variance};
      if (change.size == 0) held_.erase(change.owner);
    }
    Estimates estimates;
    for (const auto& [id, held] : held_) {
      const SampledOwner& owner = memory_.owners[id];
      if (!owner.category) continue;
      // Of users' pages, the function says only by which road they came.
      const bool is_users =
          owner.category == Category::kShmem || owner.category == Category::kPageCache;
      const bool names_function = !is_users && owner.purpose == StringId::kNull;
      Estimate& sum = estimates[{*owner.category, owner.upid, owner.cgroup, owner.purpose,
                                 names_function ? owner.allocator : StringId::kNull}];
      sum.size += held.size;
      sum.variance += held.variance;
    }
    return estimates;
  }

 private:
  const MemoryRecords& memory_;
  size_t next_ = 0;
  std::map<uint32_t, Estimate> held_;
};

template <typename Map>
typename Map::mapped_type FindOrZero(const Map& map, const typename Map::key_type& key) {
  const auto found = map.find(key);
  return found == map.end() ? typename Map::mapped_type() : found->second;
}

// All that is known of one moment.
struct Knowledge {
  int64_t ts = 0;
  ProcessSnapshot processes;
  Estimates samples;
};

class OwnerLister {
 public:
  OwnerLister(const TraceModel& trace, const Ledger& machine, Knowledge base)
      : trace_(trace),
        memory_(trace.memory),
        machine_(machine),
        devices_(trace),
        base_(std::move(base)) {}

  std::vector<MemoryOwner> List(const Knowledge& now, Category category) const {
    std::vector<MemoryOwner> owners;
    const bool is_compressed_swap = (category == Category::kZram || category == Category::kZswap) &&
                                    !machine_.samples.empty() && machine_.At(now.ts).swap_used > 0;
    if (category == Category::kAnon) {
      owners = ListProcesses(now, &ProcessShare::anon, 1);
    } else if (category == Category::kGpu && !devices_.GpuOfProcessesAt(now.ts).empty()) {
      owners = ListGpuUsers(now.ts);
    } else if (is_compressed_swap) {
      owners = ListSwappedProcesses(now, category);
    } else {
      // vmalloc takes most of its pages with no event.
      owners = MatchOwners(
          category == Category::kVmalloc ? std::vector<MemoryOwner>() : ListSampled(now, category),
          ListItems(trace_, machine_, category, base_.ts, now.ts), memory_.sample_interval);
    }
    AddUnexplained(now.ts, category, &owners);
    std::ranges::stable_sort(owners, std::greater(), &MemoryOwner::size);
    for (MemoryOwner& owner : owners) {
      owner.ts = now.ts;
      owner.category = category;
    }
    return owners;
  }

 private:
  std::vector<MemoryOwner> ListProcesses(const Knowledge& now, int64_t ProcessShare::*part,
                                         double factor) const {
    const auto scale = [factor](int64_t size) {
      return std::llround(factor * static_cast<double>(size));
    };
    std::vector<MemoryOwner> owners;
    for (const auto& [upid, share] : now.processes) {
      if (scale(share.*part) == 0) continue;
      const ProcessRow& process = trace_.processes[upid];
      owners.push_back({.name = std::string(trace_.strings[process.display_name]),
                        .upid = upid,
                        .cgroup = process.cgroup,
                        .size = scale(share.*part),
                        .growth = scale(share.*part - FindOrZero(base_.processes, upid).*part)});
    }
    return owners;
  }

  std::vector<MemoryOwner> ListGpuUsers(int64_t ts) const {
    const std::map<uint32_t, int64_t> at_base = devices_.GpuOfProcessesAt(base_.ts);
    std::vector<MemoryOwner> owners;
    for (const auto& [upid, size] : devices_.GpuOfProcessesAt(ts)) {
      if (size == 0) continue;
      owners.push_back({.upid = upid,
                        .cgroup = trace_.processes[upid].cgroup,
                        .size = size,
                        .growth = size - FindOrZero(at_base, upid)});
    }
    return owners;
  }

  // Whoever compressed a page is seldom its owner. All pages are taken to compress alike.
  std::vector<MemoryOwner> ListSwappedProcesses(const Knowledge& now, Category category) const {
    constexpr double kWorstRatio = 1.1;
    const LedgerSample& sample = machine_.At(now.ts);
    const double ratio =
        static_cast<double>(sample.sizes[category]) / static_cast<double>(sample.swap_used);
    std::vector<MemoryOwner> owners =
        ListProcesses(now, &ProcessShare::swap, std::min(ratio, kWorstRatio));
    for (MemoryOwner& owner : owners) {
      owner.name = "swapped pages";
      owner.variance.reset();
    }
    return owners;
  }

  std::vector<MemoryOwner> ListSampled(const Knowledge& now, Category category) const {
    std::vector<MemoryOwner> owners;
    for (const auto& [key, estimate] : now.samples) {
      if (key.category != category) continue;
      const StringId name = key.purpose != StringId::kNull ? key.purpose : key.allocator;
      owners.push_back({.name = std::string(trace_.strings[name]),
                        .allocator = trace_.strings[key.allocator],
                        .upid = key.upid,
                        .cgroup = key.cgroup,
                        .size = estimate.size,
                        .growth = estimate.size - FindOrZero(base_.samples, key).size,
                        .variance = estimate.variance});
    }
    return owners;
  }

  void AddUnexplained(int64_t ts, Category category, std::vector<MemoryOwner>* owners) const {
    if (!machine_.has[category]) return;
    MemoryOwner rest{.size = machine_.At(ts).sizes[category]};
    rest.growth = rest.size - machine_.At(base_.ts).sizes[category];
    for (const MemoryOwner& owner : *owners) {
      rest.size -= owner.size;
      rest.growth -= owner.growth;
      *rest.variance += owner.variance.value_or(0);
    }
    if (rest.size > 0) owners->push_back(rest);
  }

  const TraceModel& trace_;
  const MemoryRecords& memory_;
  const Ledger& machine_;
  const DeviceMemory devices_;
  const Knowledge base_;
};

}  // namespace

std::vector<MemoryOwner> ListOwners(const TraceModel& trace, const Ledger& machine, int64_t base_ts,
                                    std::vector<OwnerMoment> moments) {
  std::erase_if(moments, [&](const OwnerMoment& moment) { return moment.ts < base_ts; });
  std::ranges::stable_sort(moments, {}, &OwnerMoment::ts);
  const auto is_repeat = [](const OwnerMoment& a, const OwnerMoment& b) { return a.ts == b.ts; };
  moments.erase(std::unique(moments.begin(), moments.end(), is_repeat), moments.end());
  std::vector<int64_t> times = {base_ts};
  for (const OwnerMoment& moment : moments) times.push_back(moment.ts);
  std::vector<ProcessSnapshot> snapshots = SnapshotProcesses(trace, times);

  SampleReplay samples(trace.memory);
  const OwnerLister lister(trace, machine,
                           {base_ts, std::move(snapshots.front()), samples.AdvanceTo(base_ts)});
  std::vector<MemoryOwner> owners;
  for (size_t i = 0; i < moments.size(); ++i) {
    const Knowledge now{moments[i].ts, std::move(snapshots[i + 1]),
                        samples.AdvanceTo(moments[i].samples_ts)};
    for (const Category category : kCategories) {
      if (category != Category::kFree)
        std::ranges::move(lister.List(now, category), std::back_inserter(owners));
    }
  }
  return owners;
}

}  // namespace tracerd
