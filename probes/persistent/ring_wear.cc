#include "probes/persistent/ring_wear.h"

#include <algorithm>

#include "base/files.h"
#include "probes/procfs/procfs.h"

namespace tracerd {
namespace {

struct RingFill {
  explicit RingFill(const std::string& stats_file) {
    const std::string stats = ReadFile(stats_file).value_or("");
    held_events = LeadingNumber(ValueOf(stats, "entries"));
    held_bytes = LeadingNumber(ValueOf(stats, "bytes"));
    written_events = held_events + LeadingNumber(ValueOf(stats, "overrun"));
  }

  int64_t held_events;
  int64_t held_bytes;
  int64_t written_events;
};

}  // namespace

RingWear::RingWear(const std::string& directory)
    : ring_size_(LeadingNumber(ReadFile(directory + "buffer_size_kb").value_or("")) << 10) {
  for (const std::string& name : ListDirectory(directory + "per_cpu").value_or({}))
    cpus_.push_back({fmt::format("{}per_cpu/{}/stats", directory, name)});
}

double RingWear::Measure() const {
  double most = 0;
  for (const Cpu& cpu : cpus_) {
    const RingFill fill(cpu.stats_file);
    const int64_t new_events = fill.written_events - cpu.events_at_reset;
    if (new_events < 0) return 1;
    if (fill.held_events == 0) continue;
    // The kernel counts only the bytes that it holds, so new events are taken to be of the average.
    const double share = static_cast<double>(new_events) / static_cast<double>(fill.held_events);
    most = std::max(most, share * static_cast<double>(fill.held_bytes));
  }
  return std::min(most / static_cast<double>(ring_size_), 1.0);
}

uint64_t RingWear::CountEvents() const {
  uint64_t events = 0;
  for (const Cpu& cpu : cpus_) events += RingFill(cpu.stats_file).held_events;
  return events;
}

uint64_t RingWear::CountBytes() const {
  uint64_t bytes = 0;
  for (const Cpu& cpu : cpus_) bytes += RingFill(cpu.stats_file).held_bytes;
  return bytes;
}

void RingWear::Reset() {
  for (Cpu& cpu : cpus_) cpu.events_at_reset = RingFill(cpu.stats_file).written_events;
}

}  // namespace tracerd
