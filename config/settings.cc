#include "config/settings.h"

#include <algorithm>

#include "config/sampler_settings.h"
#include "config/stall_settings.h"
#include "config/validation.h"
#include "protos/trace_config.pb.h"

namespace tracerd {
namespace {

namespace pb = perfetto::protos;

constexpr uint64_t kDefaultBufferSize = 8 << 20;
// Reading /proc more often would cost more than it tells.
constexpr uint32_t kMinProcessPollMs = 100;
constexpr uint32_t kMinSystemPollMs = 10;
constexpr uint32_t kMeminfoPeriodMs = 250;

template <typename T, typename Repeated>
std::vector<T> ToVector(const Repeated& repeated) {
  return {repeated.begin(), repeated.end()};
}

uint32_t AtLeast(uint32_t period_ms, uint32_t least) {
  return period_ms == 0 ? 0 : std::max(period_ms, least);
}

bool HasOption(const KernelSettings& kernel, const std::string& name) {
  return kernel.options.contains(name) && kernel.options.at(name);
}

KernelSettings ResolveKernel(const pb::FtraceConfig& config) {
  KernelSettings kernel;
  kernel.buffer_size_kb = config.buffer_size_kb();
  kernel.buffer_size_is_lower_bound = config.buffer_size_lower_bound();
  kernel.sub_buffer_size_kb = config.sub_buffer_size_kb();
  if (config.drain_buffer_percent() != 0)
    kernel.drain_buffer_percent = config.drain_buffer_percent();
  kernel.mapped_reader = config.reader() == pb::FtraceConfig::READER_MMAP;
  kernel.monotonic_raw_clock = config.use_monotonic_raw_clock();
  kernel.preserve_buffer = config.preserve_ftrace_buffer();
  kernel.instance_name = config.instance_name();
  kernel.cpu_mask = config.tracing_cpumask();
  kernel.tids = ToVector<uint32_t>(config.tids_to_trace());
  kernel.pids = ToVector<uint32_t>(config.pids_to_trace());
  kernel.follow_forks = config.follow_forks();
  kernel.throttle_rss_stat = config.throttle_rss_stat();
  for (const auto& option : config.tracefs_options()) {
    kernel.options[option.name()] =
        option.state() == pb::FtraceConfig::TracefsOption::STATE_ENABLED;
  }
  for (const auto& entry : config.event_filters()) {
    std::string& filter = kernel.filters[entry.event()];
    filter = filter.empty() ? entry.filter() : fmt::format("({}) && ({})", filter, entry.filter());
  }
  if (config.enable_function_graph()) {
    kernel.function_graph = {ToVector<std::string>(config.function_filters()),
                             ToVector<std::string>(config.function_graph_roots()),
                             config.function_graph_max_depth()};
  }
  for (const auto& probe : config.kprobe_events()) {
    using Kprobe = pb::FtraceConfig::KprobeEvent;
    kernel.kprobes.push_back({probe.probe(), probe.type() != Kprobe::KPROBE_TYPE_KRETPROBE,
                              probe.type() >= Kprobe::KPROBE_TYPE_KRETPROBE});
  }
  return kernel;
}

FtraceSettings ResolveFtrace(const pb::FtraceConfig& config) {
  FtraceSettings ftrace;
  ftrace.events = ToVector<std::string>(config.ftrace_events());
  ftrace.categories = ToVector<std::string>(config.atrace_categories());
  ftrace.optional_events = ToVector<std::string>(config.optional_ftrace_events());
  ftrace.apps = ToVector<std::string>(config.atrace_apps());
  ftrace.syscalls = ToVector<std::string>(config.syscall_events());
  ftrace.cgroup = config.cgroup_to_trace();
  // It tells of the processes that join.
  if (!ftrace.cgroup.empty()) ftrace.optional_events.emplace_back("cgroup/cgroup_attach_task");
  ftrace.userspace_only = config.atrace_userspace_only();
  ftrace.kernel = ResolveKernel(config);
  if (HasOption(ftrace.kernel, "stacktrace"))
    ftrace.optional_events.emplace_back("ftrace/kernel_stack");
  if (config.drain_period_ms() != 0) ftrace.drain_period_ms = config.drain_period_ms();
  if (config.has_rss_step_kb()) ftrace.rss_step = uint64_t{config.rss_step_kb()} << 10;
  ftrace.uses_bpf = !config.disable_bpf();
  ftrace.is_persistent = config.persistent();
  ftrace.compact_sched = !config.compact_sched().has_enabled() || config.compact_sched().enabled();
  ftrace.symbolize = !config.has_symbolize_ksyms() || config.symbolize_ksyms();
  ftrace.generic_events = !config.disable_generic_events();
  ftrace.dense_generic_events =
      !config.has_denser_generic_event_encoding() || config.denser_generic_event_encoding();
  for (const auto& rule : config.print_filter().rules()) {
    ftrace.marker_rules.push_back(
        rule.has_atrace_msg()
            ? MarkerRule{rule.atrace_msg().prefix(), rule.atrace_msg().type(), rule.allow()}
            : MarkerRule{rule.prefix(), std::nullopt, rule.allow()});
  }
  ExpandStallsCategory(&ftrace);
  return ftrace;
}

ProcessSettings ResolveProcesses(const pb::ProcessStatsConfig& config) {
  const auto has_quirk = [&](int quirk) { return std::ranges::count(config.quirks(), quirk) != 0; };
  ProcessSettings processes;
  processes.thread_names = config.record_thread_names();
  processes.follow_new_tasks = !has_quirk(pb::ProcessStatsConfig::DISABLE_ON_DEMAND);
  processes.scan_at_start = config.scan_all_processes_on_start() || processes.follow_new_tasks;
  processes.poll_period_ms = AtLeast(config.proc_stats_poll_ms(), kMinProcessPollMs);
  processes.cache_ttl_ms = config.proc_stats_cache_ttl_ms();
  processes.smaps_rollup = config.scan_smaps_rollup();
  processes.dmabuf_rss = config.record_process_dmabuf_rss();
  processes.runtime = config.record_process_runtime();
  processes.age = config.record_process_age();
  return processes;
}

SystemCounterSettings ResolveSystemCounters(const pb::SysStatsConfig& config) {
  const auto polled = [](uint32_t period_ms, const auto& wanted) {
    return PolledCounters{AtLeast(period_ms, kMinSystemPollMs), ToVector<int>(wanted)};
  };
  const auto period = [](uint32_t period_ms) { return AtLeast(period_ms, kMinSystemPollMs); };
  return {.meminfo = polled(config.meminfo_period_ms(), config.meminfo_counters()),
          .vmstat = polled(config.vmstat_period_ms(), config.vmstat_counters()),
          .stat = polled(config.stat_period_ms(), config.stat_counters()),
          .devices = {.psi = period(config.psi_period_ms()),
                      .thermal = period(config.thermal_period_ms()),
                      .cpufreq = period(config.cpufreq_period_ms()),
                      .cpuidle = period(config.cpuidle_period_ms()),
                      .devfreq = period(config.devfreq_period_ms()),
                      .gpufreq = period(config.gpufreq_period_ms()),
                      .buddyinfo = period(config.buddyinfo_period_ms()),
                      .diskstat = period(config.diskstat_period_ms())}};
}

MemorySettings ResolveMemory(const pb::MemoryConfig& config) {
  MemorySettings memory;
  if (config.has_page_sample_kb())
    memory.page_sample_size = uint64_t{config.page_sample_kb()} << 10;
  if (config.has_cgroup_poll_ms())
    memory.cgroup_period_ms = AtLeast(config.cgroup_poll_ms(), kMinProcessPollMs);
  memory.samples_only_while_rising = config.sample_only_while_rising();
  memory.takes_inventories = !config.disable_inventories();
  memory.is_once = config.once();
  if (memory.is_once) memory.page_sample_size = 0;
  memory.page_stacks = config.page_stacks();
  memory.heap = config.heap();
  memory.kernel_heap = config.kernel_heap();
  if (config.has_heap_sample_kb())
    memory.heap_sample_size = uint64_t{config.heap_sample_kb()} << 10;
  if (config.has_heap_budget_percent()) memory.heap_budget_percent = config.heap_budget_percent();
  return memory;
}

// Owners need the names of processes and the events of their births, and the ledger needs all of
// meminfo.
void AddWhatMemoryNeeds(RecordingSettings* settings) {
  const uint8_t buffer = settings->memory->buffer;
  if (!settings->ftrace) settings->ftrace = {.buffer = buffer};
  settings->memory->uses_bpf = settings->ftrace->uses_bpf;
  // A moment has no events, and so it needs no tracefs, nor the right to use it.
  if (settings->memory->is_once) settings->ftrace.reset();
  if (!settings->processes) settings->processes = {.buffer = buffer};
  if (!settings->system_counters) settings->system_counters = {.buffer = buffer};
  settings->processes->cgroups = true;
  settings->processes->dmabuf_rss = true;
  settings->processes->is_frugal = true;
  settings->processes->lists_threads = !settings->memory->is_once;
  PolledCounters& meminfo = settings->system_counters->meminfo;
  if (meminfo.period_ms == 0) meminfo.period_ms = kMeminfoPeriodMs;
  meminfo.wanted.clear();
}

// What it takes to tell, after a crash, why the machine went down, whose each event was, and who
// held the memory. The ledger is that of config/history.pbtxt.
void AddWhatCrashesNeed(RecordingSettings* settings) {
  constexpr uint32_t kPollPeriodMs = 1000;
  constexpr uint32_t kRepeatPeriodMs = 60'000;
  FtraceSettings& ftrace = *settings->ftrace;
  for (const char* event : {"printk/console", "module/module_load", "module/module_free",
                            "task/task_newtask", "task/task_rename", "sched/sched_process_exec",
                            "sched/sched_process_exit", "sched/sched_process_free",
                            "oom/mark_victim", "signal/signal_generate", "signal/signal_deliver"})
    ftrace.optional_events.emplace_back(event);
  if (!settings->memory)
    settings->memory = {.samples_only_while_rising = true, .buffer = ftrace.buffer};
  AddWhatMemoryNeeds(settings);
  ProcessSettings& processes = *settings->processes;
  processes.thread_names = processes.scan_at_start = processes.follow_new_tasks = true;
  if (processes.poll_period_ms != 0) return;
  processes.poll_period_ms = kPollPeriodMs;
  processes.cache_ttl_ms = kRepeatPeriodMs;
  processes.smaps_rollup = true;
}

// Several entries for one data source add up. The first names the buffer.
std::optional<pb::DataSourceConfig> MergeSource(const pb::TraceConfig& config,
                                                std::string_view name) {
  std::optional<pb::DataSourceConfig> merged;
  for (const auto& source : config.data_sources()) {
    if (source.config().name() != name) continue;
    const uint32_t buffer =
        merged ? merged->target_buffer() : *TargetBuffer(config, source.config());
    if (!merged) merged.emplace();
    merged->MergeFrom(source.config());
    merged->set_target_buffer(buffer);
  }
  return merged;
}

void ResolveSources(const pb::TraceConfig& config, RecordingSettings* settings) {
  if (const auto source = MergeSource(config, kFtraceSource)) {
    FtraceSettings& ftrace = settings->ftrace.emplace(ResolveFtrace(source->ftrace_config()));
    ftrace.buffer = source->target_buffer();
    // Events must leave the kernel as often as the file is to get them.
    for (const uint32_t period : {config.flush_period_ms(), config.file_write_period_ms()}) {
      if (period != 0) ftrace.drain_period_ms = std::min(ftrace.drain_period_ms, period);
    }
  }
  if (const auto source = MergeSource(config, kProcessSource)) {
    settings->processes = ResolveProcesses(source->process_stats_config());
    settings->processes->buffer = source->target_buffer();
  }
  if (const auto source = MergeSource(config, kSystemCountersSource)) {
    settings->system_counters = ResolveSystemCounters(source->sys_stats_config());
    settings->system_counters->buffer = source->target_buffer();
  }
  if (const auto source = MergeSource(config, kMemorySource)) {
    settings->memory = ResolveMemory(source->memory_config());
    settings->memory->buffer = source->target_buffer();
    AddWhatMemoryNeeds(settings);
  }
  if (settings->is_persistent()) AddWhatCrashesNeed(settings);
}

// The kernel's own user stacks need frame pointers and have no names. They are kept only for those
// who name their event.
void ReplaceUserStackOption(RecordingSettings* settings) {
  if (!settings->ftrace || !HasOption(settings->ftrace->kernel, "userstacktrace")) return;
  FtraceSettings& ftrace = *settings->ftrace;
  if (std::ranges::any_of(ftrace.events,
                          [](const std::string& event) { return event.ends_with("user_stack"); }))
    return;
  ftrace.kernel.options.erase("userstacktrace");
  settings->samplers.push_back(
      {.samples_recorded_events = true, .period = 1, .user_frames = true, .buffer = ftrace.buffer});
}

// Unlike those of other data sources, each entry stands alone.
void ResolveSamplers(const pb::TraceConfig& config, RecordingSettings* settings) {
  for (const auto& source : config.data_sources()) {
    if (source.config().name() != kPerfSource) continue;
    settings->samplers.push_back(ResolveSampler(source.config().perf_event_config()));
    settings->samplers.back().buffer = *TargetBuffer(config, source.config());
  }
  ReplaceUserStackOption(settings);
  if (settings->samplers.empty()) return;
  // Samples need the names of their tasks, and so the events of those tasks' births.
  constexpr uint32_t kSmallRingKb = 1024;
  const uint8_t buffer = settings->samplers.front().buffer;
  if (!settings->ftrace)
    settings->ftrace = {.kernel = {.buffer_size_kb = kSmallRingKb}, .buffer = buffer};
  if (!settings->processes) settings->processes = {.thread_names = true, .buffer = buffer};
}

OutputSettings ResolveOutput(const pb::TraceConfig& config) {
  OutputSettings output;
  output.rotation_size = config.rotation().size_bytes();
  output.rotation_period_ms = config.rotation().period_ms();
  output.keep_files = config.keep_files();
  output.max_file_size = config.max_file_size_bytes();
  output.streams = config.write_into_file() || output.rotates() ||
                   (config.buffers().empty() && !config.has_trigger_config());
  if (config.file_write_period_ms() != 0) output.write_period_ms = config.file_write_period_ms();
  if (config.compression().has_zstd()) {
    output.compression = Compression::kZstd;
    if (config.compression().zstd().level() != 0)
      output.zstd_level = config.compression().zstd().level();
  } else if (config.compression().has_deflate() ||
             config.compression_type() == pb::TraceConfig::COMPRESSION_TYPE_DEFLATE) {
    output.compression = Compression::kDeflate;
  }
  return output;
}

void ResolveTriggers(const pb::TraceConfig::TriggerConfig& config, RecordingSettings* settings) {
  using Config = pb::TraceConfig::TriggerConfig;
  if (config.trigger_mode() == Config::START_TRACING) settings->trigger_mode = TriggerMode::kStart;
  if (config.trigger_mode() == Config::STOP_TRACING) settings->trigger_mode = TriggerMode::kStop;
  if (config.trigger_mode() == Config::CLONE_SNAPSHOT ||
      (settings->trigger_mode == TriggerMode::kStop && config.use_clone_snapshot_if_available())) {
    settings->trigger_mode = TriggerMode::kSnapshot;
  }
  settings->trigger_timeout_ms = config.trigger_timeout_ms();
  for (const auto& trigger : config.triggers()) {
    settings->triggers.push_back(
        {trigger.has_name() ? trigger.name() : trigger.kernel_event(), trigger.stop_delay_ms(),
         trigger.max_per_24_h(), trigger.skip_probability(), trigger.kernel_event(),
         *ParseEventCondition(trigger.condition()), trigger.anyone_may_fire()});
    if (!trigger.has_kernel_event()) continue;
    if (!settings->ftrace) settings->ftrace.emplace();
    if (std::ranges::count(settings->ftrace->optional_events, trigger.kernel_event()) == 0)
      settings->ftrace->trigger_events.push_back(trigger.kernel_event());
  }
}

uint32_t BundleSize(const RecordingSettings& settings) {
  uint64_t size = 64 << 10;
  const uint64_t buffer = settings.buffers[settings.MainBuffer()].size;
  for (const uint64_t limit :
       {buffer, settings.output.max_file_size, settings.output.rotation_size}) {
    if (limit != 0) size = std::min(size, limit / 16);
  }
  return std::max<uint64_t>(size, 1 << 10);
}

}  // namespace

uint64_t RecordingSettings::TotalBufferSize() const {
  uint64_t total = 0;
  for (const BufferSettings& buffer : buffers) total += buffer.size;
  return total;
}

bool RecordingSettings::WantsStacks() const {
  return WantsUserStacks() || !samplers.empty() || (memory && memory->kernel_heap);
}

bool RecordingSettings::WantsUserStacks() const {
  return (memory && (memory->page_stacks || memory->heap)) ||
         std::ranges::any_of(samplers, &SamplerSettings::user_frames);
}

bool RecordingSettings::AllowsLulls() const {
  if (!memory || memory->is_once || !triggers.empty() || WantsStacks()) return false;
  // A crash gives no warning.
  if (is_persistent()) return false;
  // Whoever asks for more than the preset does means it.
  constexpr uint32_t kPresetsPollPeriodMs = 1000;
  const auto is_leisurely = [](uint32_t period_ms) {
    return period_ms == 0 || period_ms >= kPresetsPollPeriodMs;
  };
  // config/history.pbtxt drains less often than the default.
  const uint32_t usual_drain_ms = FtraceSettings().drain_period_ms;
  const bool has_presets_drains = memory->samples_only_while_rising
                                      ? ftrace->drain_period_ms >= usual_drain_ms
                                      : ftrace->drain_period_ms == usual_drain_ms;
  return has_presets_drains && system_counters->meminfo.period_ms >= kMeminfoPeriodMs &&
         is_leisurely(processes->poll_period_ms) && is_leisurely(memory->cgroup_period_ms);
}

Result<RecordingSettings> ResolveSettings(std::string_view config_bytes) {
  pb::TraceConfig config;
  if (!config.ParseFromArray(config_bytes.data(), static_cast<int>(config_bytes.size()))) {
    return Error("the config is no serialized TraceConfig");
  }
  if (const std::optional<ConfigMistake> mistake = FindMistake(config))
    return Status(mistake->text);

  RecordingSettings settings;
  settings.name = config.unique_session_name();
  settings.duration_ms = config.duration_ms();
  for (const auto& buffer : config.buffers()) {
    settings.buffers.push_back({uint64_t{buffer.size_kb()} << 10,
                                buffer.fill_policy() == pb::TraceConfig::BufferConfig::DISCARD});
  }
  if (settings.buffers.empty()) settings.buffers.push_back({kDefaultBufferSize, false});
  settings.output = ResolveOutput(config);

  const auto& builtin = config.builtin_data_sources();
  settings.writes_config = !builtin.disable_trace_config();
  settings.writes_system_info = !builtin.disable_system_info();
  settings.writes_service_events = !builtin.disable_service_events();
  if (builtin.snapshot_interval_ms() != 0)
    settings.clock_period_ms = builtin.snapshot_interval_ms();
  if (builtin.disable_clock_snapshotting()) settings.clock_period_ms = 0;

  if (const auto source = MergeSource(config, kFrozenSource)) {
    const pb::FrozenFtraceConfig& frozen = source->frozen_ftrace_config();
    settings.frozen = {frozen.instance_name(), frozen.needs_saved_formats(),
                       frozen.only_if_crashed(), static_cast<uint8_t>(source->target_buffer())};
  } else {
    ResolveSources(config, &settings);
    ResolveTriggers(config.trigger_config(), &settings);
    ResolveSamplers(config, &settings);
  }
  if (settings.processes) settings.processes->keeps_command_lines = config.keep_command_lines();
  settings.bundle_size = BundleSize(settings);
  return settings;
}

}  // namespace tracerd
