#include "analysis/memory/account/ledger.h"

#include <algorithm>
#include <numeric>

namespace tracerd {
namespace {

using Size = std::optional<int64_t>;

Size FirstKnown(std::initializer_list<Size> sizes) {
  const auto* const known = std::ranges::find_if(sizes, &Size::has_value);
  return known == sizes.end() ? std::nullopt : *known;
}

Size SumOfKnown(Size one, Size other) {
  return one || other ? Size(one.value_or(0) + other.value_or(0)) : std::nullopt;
}

// It is known if `main` is.
Size Plus(Size main, int64_t more) { return main ? Size(*main + more) : std::nullopt; }

}  // namespace

void LedgerSample::Set(Category category, Size size) {
  if (!size) return;
  has[category] = true;
  sizes[category] = std::max<int64_t>(*size, 0);
}

int64_t LedgerSample::Sum() const { return std::reduce(sizes.values.begin(), sizes.values.end()); }

void LedgerSample::Close(int64_t whole) {
  total = whole;
  sizes[Category::kUnaccounted] += whole - Sum();
  has[Category::kUnaccounted] = true;
}

void Extent::Add(int64_t ts, int64_t value) {
  if (!first) first_ts = ts;
  if (!first) first = lowest = highest = value;
  last = value;
  lowest = std::min(lowest, value);
  highest = std::max(highest, value);
}

void MachineLedger::Add(int64_t ts, const fact::MachineCount& count) {
  has_open_poll_ |= count.source <= fact::MachineCount::kHidden;
  const std::string_view name = trace_.strings[count.name];
  auto known = figure_of_name_.find(name);
  if (known == figure_of_name_.end()) {
    const LedgerSample before = Measure();
    known = figure_of_name_.emplace(name, figures_.size()).first;
    figures_.push_back({count});
    // A polled figure is left out while it is zero.
    if (count.source >= fact::MachineCount::kHeap) NoteFound(before);
  }
  Figure& figure = figures_[known->second];
  figure.latest = count;
  figure.ts = ts;
  if (ts <= window_.from_ts) figure.extent = {};
  if (ts <= window_.to_ts) figure.extent.Add(ts, count.value);
}

void MachineLedger::Add(const fact::Buffer& buffer) {
  const LedgerSample before = buffer.is_older ? Measure() : LedgerSample();
  known_buffers_ = known_buffers_.value_or(0) + buffer.change;
  if (buffer.is_older) NoteFound(before);
}

void MachineLedger::NoteFound(const LedgerSample& before) {
  if (polls_.all.empty()) return;
  const LedgerSample after = Measure();
  for (const Category category : kCategories)
    found_[category] += after.sizes[category] - before.sizes[category];
}

bool MachineLedger::EndMoment(int64_t ts) {
  if (!std::exchange(has_open_poll_, false)) return false;
  LedgerSample& sample = polls_.all.emplace_back(Measure());
  sample.ts = ts;
  sample.found = found_;
  sample.swap_used =
      std::max<int64_t>(Find("SwapFree") ? Get("SwapTotal") - Get("SwapFree") : 0, 0);
  sample.unused_huge_pages = std::clamp<int64_t>(Get("HugePages_Free"), 0, 1 << 26) *
                             std::clamp<int64_t>(Get("Hugepagesize"), 0, int64_t{1} << 34);
  sample.available = Find("MemAvailable");
  sample.faulted_size = MeasureFaults(ts, "pgfault");
  sample.commands_faulted_size = MeasureFaults(ts, "command_pgfault");
  return true;
}

const MachineLedger::Figure* MachineLedger::FindFigure(std::string_view name) const {
  const auto found = figure_of_name_.find(name);
  return found == figure_of_name_.end() ? nullptr : &figures_[found->second];
}

Size MachineLedger::Find(std::string_view name) const {
  const Figure* const figure = FindFigure(name);
  return figure == nullptr ? std::nullopt : Size(figure->latest.value);
}

LedgerSample MachineLedger::Measure() const {
  LedgerSample sample;
  SetUserMemory(&sample);
  SetKernelMemory(&sample);
  Size total = Find("MemTotal");
  if (!total) total = trace_.FindMetadataNumber("system_ram_bytes");
  if (total <= 0 || total > kLargestSize || !sample.has[Category::kFree]) return sample;
  SetDeviceMemory(*total, &sample);
  sample.Close(*total);
  return sample;
}

void MachineLedger::SetUserMemory(LedgerSample* out) const {
  out->Set(Category::kFree, Plus(Find("MemFree"), Get("mem.per_cpu_free")));
  out->Set(Category::kAnon, Find("AnonPages"));
  out->Set(Category::kShmem, Find("Shmem"));
  out->Set(Category::kPageCache, Plus(Find("Cached"), Get("Buffers") - Get("Shmem")));
  // A page in the swap cache that is also mapped is in AnonPages. The lists have each page once.
  const int64_t unmapped =
      Get("Active(anon)") + Get("Inactive(anon)") - Get("AnonPages") - Get("Shmem");
  if (const Size cached = Find("SwapCached"))
    out->Set(Category::kSwapCache, std::min(unmapped, *cached));
  out->inactive_files = Find("Inactive(file)");
  out->Set(Category::kZram, FirstKnown({Find("mem.zram"), Find("Zram")}));
  out->Set(Category::kZswap, Find("Zswap"));
  out->Set(Category::kHugetlb, Find("Hugetlb"));
}

void MachineLedger::SetKernelMemory(LedgerSample* out) const {
  out->Set(Category::kSlabUnreclaimable,
           FirstKnown({Find("SUnreclaim"), Plus(Find("Slab"), -Get("SReclaimable"))}));
  out->Set(Category::kSlabReclaimable, Find("SReclaimable"));
  out->Set(Category::kPageTables, Plus(Find("PageTables"), Get("SecPageTables")));
  out->Set(Category::kKernelStacks, Find("KernelStack"));
  // On all but old or small machines, stacks come from vmalloc.
  out->Set(Category::kVmalloc, Plus(Find("VmallocUsed"), -Get("KernelStack")));
  out->Set(Category::kPercpu, Find("Percpu"));
  out->Set(Category::kSockets, Find("mem.tcp"));
  out->Set(Category::kTracer, Find("mem.tracer"));
  out->Set(Category::kGpu,
           SumOfKnown(Find("Gpu"), SumOfKnown(Find("GPUActive"), Find("GPUReclaim"))));
}

// Drivers' memory is in no line of meminfo on most kernels. It comes after all other categories.
void MachineLedger::SetDeviceMemory(int64_t total, LedgerSample* out) const {
  // Before ION had one total, each heap had its own. The others are mostly outside MemTotal.
  const Size ion = FirstKnown(
      {Find("mem.ion_heaps"), Find("ION_heap"), Find("mem.ion"), Find("mem.ion.system")});
  Size dma_heaps = Find("mem.dma_heap");
  if (dma_heaps) {
    // The total that tracerd makes on other kernels is of all exporters.
    const std::string_view source = trace_.FindMetadata("dmabuf_source");
    if (!source.empty() && source != "dma_heap_stat") dma_heaps.reset();
  }
  out->Set(Category::kDmabuf,
           SumOfKnown(FirstKnown({SumOfKnown(ion, dma_heaps), known_buffers_}),
                      FirstKnown({Find("mem.buffer_pools"), Find("ION_heap_pool")})));
  // The driver's total counts the DMA-BUFs that it has imported, so it gets no more than is left.
  if (const Size gpu = Find("GPU Memory"); gpu && out->sizes[Category::kGpu] == 0)
    out->Set(Category::kGpu, std::min(*gpu, total - out->Sum()));
  // So does the ARC, of which a part is in the slab.
  for (const auto& [category, name] :
       {std::pair(Category::kBalloon, "mem.balloon"), {Category::kZfsArc, "mem.zfs_arc"}}) {
    if (const Size size = Find(name)) out->Set(category, std::min(*size, total - out->Sum()));
  }
}

Size MachineLedger::MeasureFaults(int64_t ts, std::string_view counter) const {
  const Figure* const faults = FindFigure(counter);
  if (faults == nullptr || faults->ts != ts) return std::nullopt;
  const int64_t page_size = std::clamp<int64_t>(
      trace_.FindMetadataNumber("system_page_size").value_or(0), 4 << 10, 64 << 10);
  // It is as many pages as a table has entries.
  const int64_t huge_page_size = page_size / 8 * page_size;
  return faults->latest.value * page_size +
         std::min(Get("thp_fault_alloc"), (INT64_MAX >> 2) / huge_page_size) * huge_page_size;
}

}  // namespace tracerd
