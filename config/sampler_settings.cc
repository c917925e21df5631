#include "config/sampler_settings.h"

namespace tracerd {
namespace {

namespace pb = perfetto::protos;

constexpr uint64_t kDefaultFrequency = 10;

// The config itself has the fields of a Scope too.
template <typename Scope>
void AddToScope(const Scope& given, SamplerScope* scope) {
  const auto add = [](const auto& values, auto* list) {
    list->insert(list->end(), values.begin(), values.end());
  };
  add(given.target_pid(), &scope->pids);
  add(given.exclude_pid(), &scope->excluded_pids);
  add(given.target_cmdline(), &scope->commands);
  add(given.exclude_cmdline(), &scope->excluded_commands);
}

}  // namespace

SamplerSettings ResolveSampler(const pb::PerfEventConfig& config) {
  const pb::PerfEvents::Timebase& timebase = config.timebase();
  SamplerSettings sampler{.tracepoint = timebase.tracepoint().name(),
                          .filter = timebase.tracepoint().filter(),
                          .counter = timebase.counter(),
                          .name = timebase.name(),
                          .period = timebase.period(),
                          .frequency = timebase.frequency(),
                          .cpus = {config.target_cpu().begin(), config.target_cpu().end()},
                          .ring_pages = config.ring_buffer_pages()};
  if (sampler.counter == 0 && !timebase.has_raw_event())
    sampler.counter = pb::PerfEvents::SW_CPU_CLOCK;
  if (sampler.frequency == 0) sampler.frequency = config.sampling_frequency();
  if (sampler.frequency == 0) sampler.frequency = kDefaultFrequency;

  const pb::PerfEventConfig::CallstackSampling& stacks = config.callstack_sampling();
  const bool wants_stacks = config.has_callstack_sampling() || !config.has_timebase();
  sampler.kernel_frames = wants_stacks && (stacks.kernel_frames() || config.kernel_frames());
  sampler.user_frames = wants_stacks && stacks.user_frames() != pb::PerfEventConfig::UNWIND_SKIP;
  AddToScope(stacks.scope(), &sampler.scope);
  AddToScope(config, &sampler.scope);
  return sampler;
}

}  // namespace tracerd
