#include "analysis/model/device_memory.h"

#include <algorithm>
#include <vector>

#include "analysis/model/measurements.h"
#include "analysis/model/memory_category.h"

namespace tracerd {
namespace {

int64_t InRange(double size) {
  return static_cast<int64_t>(std::clamp<double>(size, 0, kLargestSize));
}

}  // namespace

DeviceMemory::DeviceMemory(const TraceModel& trace) : trace_(trace) {
  AddKnownBuffers();
  std::vector<Curve*> curves;
  curves.reserve(trace.tracks.size());
  for (const TrackRow& track : trace.tracks) curves.push_back(CurveOf(track));
  if (std::ranges::count(curves, nullptr) == std::ssize(curves)) return;

  for (uint32_t id = 0; id < trace.counters.size(); ++id) {
    const CounterRow& row = trace.counters[id];
    Curve* const curve = curves[row.track];
    if (curve == nullptr) continue;
    // A heap's event makes two rows, its total and its change. The first tells what was before.
    const bool is_heap = curve == &ion_heaps_ || curve == &dma_heaps_;
    if (is_heap && curve->empty() && id + 1 < trace.counters.size())
      (*curve)[INT64_MIN] = InRange(row.value - trace.counters[id + 1].value);
    (*curve)[row.ts] = InRange(row.value);
  }
}

DeviceMemory::Curve* DeviceMemory::CurveOf(const TrackRow& track) {
  const std::string_view type = MeasurementTypeOf(trace_, track);
  const std::string_view name = trace_.strings[track.name];
  if (type == "gpu_memory")
    return track.owner.kind == Owner::Kind::kProcess ? &gpu_of_processes_[track.owner.id] : &gpu_;
  if (type != "heap") return nullptr;
  // Before there was one total, each heap had its own. The others are mostly outside MemTotal.
  if (name == "mem.ion" || name == "mem.ion.system") return &ion_heaps_;
  // The total that tracerd makes on other kernels is of all exporters.
  const std::string_view source = trace_.FindMetadata("dmabuf_source");
  const bool is_kernels = source.empty() || source == "dma_heap_stat";
  return name == "mem.dma_heap" && is_kernels ? &dma_heaps_ : nullptr;
}

void DeviceMemory::AddKnownBuffers() {
  Curve changes;
  for (const BufferRow& buffer : trace_.buffers) {
    const std::string_view exporter = trace_.strings[buffer.exporter];
    // Such as "system-uncached" and "qcom,system".
    if (!exporter.empty() && exporter.find("system") == std::string_view::npos) continue;
    const int64_t size = std::clamp<int64_t>(buffer.size, 0, kLargestSize >> 10);
    changes[buffer.ts.value_or(INT64_MIN)] += size;
    if (const auto end_ts = buffer.free_ts ? buffer.free_ts : buffer.unseen_ts)
      changes[*end_ts] -= size;
  }
  if (changes.empty()) return;
  int64_t total = known_buffers_[INT64_MIN];
  for (const auto& [ts, change] : changes) {
    total += change;
    known_buffers_[ts] = total;
  }
}

std::optional<int64_t> DeviceMemory::SizeAt(const Curve& curve, int64_t ts) {
  if (curve.empty()) return std::nullopt;
  const auto after = curve.upper_bound(ts);
  return after == curve.begin() ? after->second : std::prev(after)->second;
}

std::map<uint32_t, int64_t> DeviceMemory::GpuOfProcessesAt(int64_t ts) const {
  std::map<uint32_t, int64_t> sizes;
  for (const auto& [upid, curve] : gpu_of_processes_) {
    const ProcessRow& process = trace_.processes[upid];
    if (process.start_ts.value_or(ts) <= ts) sizes[upid] = SizeAt(curve, ts).value_or(0);
  }
  return sizes;
}

}  // namespace tracerd
