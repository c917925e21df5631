#include "probes/census/page_census.h"

#include "probes/census/frame_reading.h"
#include "probes/census/page_array.h"
#include "protos/field_numbers.h"

namespace tracerd {

namespace road = fields::MemoryInventory::Road;

void PageCensus::AddTo(Inventory* inventory, const SampleSize& size, const CgroupPaths& cgroups) {
  const Result<PageFrames> frames = PageFrames::Open(proc_);
  Status outcome = frames.status();
  if (outcome.ok()) {
    const uint64_t stride = frames->ChooseStride(size);
    const Status with_bpf = AddByRoad(road::kBpf, *frames, stride, cgroups, inventory);
    if (with_bpf.ok()) return;
    outcome = AddByRoad(road::kPageFlags, *frames, stride, cgroups, inventory);
    if (outcome.ok()) {
      inventory->notes.insert(
          fmt::format("Cached files have no names, for want of BPF: {}.", with_bpf.message()));
      return;
    }
  }
  inventory->notes.insert(
      fmt::format("No census of pages names the cached files: {}.", outcome.message()));
}

Status PageCensus::TryWithBpf() {
  ASSIGN_OR_RETURN(const PageFrames frames, PageFrames::Open(proc_));
  Inventory unused;
  return AddByRoad(road::kBpf, frames, frames.ChooseStride(kFineSample), {}, &unused);
}

Status PageCensus::AddByRoad(uint32_t chosen_road, const PageFrames& frames, uint64_t stride,
                             const CgroupPaths& cgroups, Inventory* inventory) {
  KernelView* kernel = nullptr;
  if (chosen_road == road::kBpf) {
    if (!kernel_.ok()) return kernel_.status();
    kernel = kernel_->get();
    if (!page_array_) {
      ASSIGN_OR_RETURN(page_array_, FindPageArray(kernel, frames));
    }
  }
  const std::string before = proc_.Read("/proc/meminfo");
  const PageTally tally = kernel != nullptr ? TallyByStructs(frames, stride, kernel, *page_array_)
                                            : TallyByFlags(frames, stride);
  const std::string after = proc_.Read("/proc/meminfo");
  RETURN_IF_ERROR(CheckAgainstMeminfo(tally, {before, after}));

  inventory->road = chosen_road;
  inventory->interval = tally.interval;
  std::optional<KernelFiles> files;
  if (kernel != nullptr) files.emplace(kernel, proc_);
  AddCachedFiles(tally, TellsActivePages(tally, {before, after}), files ? &*files : nullptr,
                 cgroups, inventory);
  if (files) AddSharedPages(tally, &*files, cgroups, inventory);
  return {};
}

}  // namespace tracerd
