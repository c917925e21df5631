// The perf event that a sampler's settings ask for, and the records that it then writes.

#ifndef TRACERD_PROBES_STACKS_PERF_SAMPLE_H_
#define TRACERD_PROBES_STACKS_PERF_SAMPLE_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "config/settings.h"
#include "probes/stacks/perf_rings.h"
#include "probes/stacks/raw_stack.h"

namespace tracerd {

struct PerfSample {
  // On the boot clock.
  uint64_t time = 0;
  uint32_t cpu = 0;
  int32_t tid = 0;
  bool is_in_kernel = false;
  // The event's count on that CPU.
  uint64_t count = 0;
  // A tracepoint's record, as ftrace would have it.
  std::string record;
  RawStack stack;
};

// As Perfetto names it. Empty for a tracepoint, and for a counter that tracerd does not offer.
std::string_view CounterNameOf(const SamplerSettings& settings);

// For a tracepoint, `config` is yet to be set to its ID.
perf_event_attr AttributesFor(const SamplerSettings& settings);

// How far the boot clock is ahead of that of the records.
uint64_t MeasureTimeAsleep();

PerfSample ParsePerfSample(const perf_event_attr& attributes, uint32_t cpu,
                           const perf_event_header& header, PerfFields fields,
                           uint64_t time_asleep);

}  // namespace tracerd

#endif  // TRACERD_PROBES_STACKS_PERF_SAMPLE_H_
