#include "probes/stacks/perf_sample.h"

#include <bit>

#include "base/clock.h"

namespace tracerd {
namespace {

// Each sample takes all of it in the ring, however little is used.
constexpr uint32_t kStackCopySize = 32 << 10;

struct Counter {
  std::string_view name;
  uint32_t type = 0;
  uint64_t config = 0;
};

// By their values of PerfEvents.Counter.
constexpr Counter kCounters[] = {
    {},
    {"cpu-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK},
    {"page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"task-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK},
    {"context-switches", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"cpu-migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS},
    {"page-faults-min", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN},
    {"page-faults-maj", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ},
    {"alignment-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_ALIGNMENT_FAULTS},
    {"emulation-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_EMULATION_FAULTS},
    {"cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"cache-references", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES},
    {"cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    {"branch-instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
};

bool IsOfTracepoints(const SamplerSettings& settings) {
  return settings.samples_recorded_events || !settings.tracepoint.empty();
}

Counter CounterOf(const SamplerSettings& settings) {
  if (IsOfTracepoints(settings)) return {.type = PERF_TYPE_TRACEPOINT};
  return settings.counter < std::ssize(kCounters) ? kCounters[settings.counter] : Counter();
}

std::vector<uint64_t> TakeNumbers(uint64_t count, PerfFields* fields) {
  std::vector<uint64_t> numbers(
      std::min<uint64_t>(count, fields->rest().size() / sizeof(uint64_t)));
  for (uint64_t& number : numbers) number = fields->Take<uint64_t>();
  return numbers;
}

void TakeUserPart(PerfFields* fields, RawStack* stack) {
  const auto abi = fields->Take<uint64_t>();
  // A thread of the kernel's has none.
  if (abi == PERF_SAMPLE_REGS_ABI_NONE) return;
  stack->has_user_part = true;
  const size_t count = std::popcount(PerfRegisterMask());
  const std::vector<uint64_t> registers = TakeNumbers(count, fields);
  if (abi != PERF_SAMPLE_REGS_ABI_64 || registers.size() != count) return;
  SetPerfRegisters(registers, &stack->user);
  const std::string_view room = fields->Bytes(fields->Take<uint64_t>());
  stack->user.set_memory(std::string(room.substr(0, fields->Take<uint64_t>())));
}

}  // namespace

std::string_view CounterNameOf(const SamplerSettings& settings) { return CounterOf(settings).name; }

perf_event_attr AttributesFor(const SamplerSettings& settings) {
  const Counter counter = CounterOf(settings);
  perf_event_attr attributes{.type = counter.type, .config = counter.config};
  attributes.freq = settings.period == 0 ? 1 : 0;
  attributes.sample_period = settings.period == 0 ? settings.frequency : settings.period;
  attributes.use_clockid = 1;
  // A sample can come in an interrupt in which the boot clock cannot be read.
  attributes.clockid = CLOCK_MONOTONIC;
  attributes.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_READ;
  if (IsOfTracepoints(settings)) attributes.sample_type |= PERF_SAMPLE_RAW;
  // Without it, a tracepoint that counts nanoseconds would be a sample for each of them.
  if (IsOfTracepoints(settings) && settings.period == 1)
    attributes.sample_type |= PERF_SAMPLE_PERIOD;
  if (settings.kernel_frames) {
    attributes.sample_type |= PERF_SAMPLE_CALLCHAIN;
    attributes.exclude_callchain_user = 1;
  }
  if (settings.user_frames) {
    attributes.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attributes.sample_regs_user = PerfRegisterMask();
    attributes.sample_stack_user = kStackCopySize;
  }
  return attributes;
}

uint64_t MeasureTimeAsleep() {
  // Whatever comes between the two readings only adds to their difference.
  uint64_t least = UINT64_MAX;
  for (int attempt = 0; attempt < 3; ++attempt) {
    const uint64_t awake = ClockNanos(CLOCK_MONOTONIC);
    least = std::min(least, BootNanos() - awake);
  }
  return least;
}

PerfSample ParsePerfSample(const perf_event_attr& attributes, uint32_t cpu,
                           const perf_event_header& header, PerfFields fields,
                           uint64_t time_asleep) {
  PerfSample sample{
      .cpu = cpu,
      .is_in_kernel = (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER};
  RawStack& stack = sample.stack;
  stack.pid = fields.Take<int32_t>();
  sample.tid = fields.Take<int32_t>();
  sample.time = fields.Take<uint64_t>() + time_asleep;
  stack.user.set_time(sample.time);
  if ((attributes.sample_type & PERF_SAMPLE_PERIOD) != 0) fields.Take<uint64_t>();
  sample.count = fields.Take<uint64_t>();
  if ((attributes.sample_type & PERF_SAMPLE_CALLCHAIN) != 0) {
    stack.kernel = TakeNumbers(fields.Take<uint64_t>(), &fields);
    std::erase_if(stack.kernel, [](uint64_t address) { return address >= PERF_CONTEXT_MAX; });
    stack.is_kernel_interrupted = attributes.type != PERF_TYPE_TRACEPOINT;
  }
  if ((attributes.sample_type & PERF_SAMPLE_RAW) != 0)
    sample.record = fields.Bytes(fields.Take<uint32_t>());
  if ((attributes.sample_type & PERF_SAMPLE_REGS_USER) != 0) TakeUserPart(&fields, &stack);
  return sample;
}

}  // namespace tracerd
