// The memory of drivers, which is in no line of meminfo on most kernels: buffer heaps and GPUs.

#ifndef TRACERD_ANALYSIS_MODEL_DEVICE_MEMORY_H_
#define TRACERD_ANALYSIS_MODEL_DEVICE_MEMORY_H_

#include <cstdint>
#include <map>
#include <optional>

#include "analysis/model/trace_model.h"

namespace tracerd {

// Each size is empty if the trace does not tell it.
class DeviceMemory {
 public:
  explicit DeviceMemory(const TraceModel& trace);

  // The kernel's own totals.
  std::optional<int64_t> IonHeapsAt(int64_t ts) const { return SizeAt(ion_heaps_, ts); }
  std::optional<int64_t> DmaHeapsAt(int64_t ts) const { return SizeAt(dma_heaps_, ts); }
  // The buffers that the trace has seen, of the system's heaps. Other exporters' buffers are in
  // shmem, or are not in RAM.
  std::optional<int64_t> KnownBuffersAt(int64_t ts) const { return SizeAt(known_buffers_, ts); }

  // It may include DMA-BUFs that the driver has imported.
  std::optional<int64_t> GpuAt(int64_t ts) const { return SizeAt(gpu_, ts); }
  // By upid.
  std::map<uint32_t, int64_t> GpuOfProcessesAt(int64_t ts) const;

 private:
  // By time. Before its first point, it has that point's size.
  using Curve = std::map<int64_t, int64_t>;

  static std::optional<int64_t> SizeAt(const Curve& curve, int64_t ts);
  Curve* CurveOf(const TrackRow& track);
  void AddKnownBuffers();

  const TraceModel& trace_;
  Curve ion_heaps_;
  Curve dma_heaps_;
  Curve known_buffers_;
  Curve gpu_;
  std::map<uint32_t, Curve> gpu_of_processes_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MODEL_DEVICE_MEMORY_H_
