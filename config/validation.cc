#include "config/validation.h"

#include <algorithm>
#include <set>

#include "base/strings.h"
#include "config/settings.h"

namespace tracerd {
namespace {

namespace pb = perfetto::protos;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using Mistake = std::optional<ConfigMistake>;

constexpr int kMaxBuffers = 64;
constexpr uint32_t kMaxKernelBufferKb = 1 << 20;
constexpr uint32_t kMaxSubBufferKb = 512;
constexpr uint64_t kMinFileSize = 16 << 10;
constexpr uint32_t kMinIntervalKb = 16;
constexpr uint32_t kMaxIntervalKb = 64 << 10;
constexpr size_t kMaxNameSize = 128;

// Each line is a message and its fields that take effect. The messages that are not here work in
// full wherever their parent's field does.
constexpr std::string_view kWorkingFields[] = {
    // NOLINTNEXTLINE(bugprone-suspicious-missing-comma): long lines are wrapped.
    "TraceConfig buffers data_sources duration_ms write_into_file file_write_period_ms "
    "max_file_size_bytes flush_period_ms trigger_config activate_triggers builtin_data_sources "
    "unique_session_name compression_type compression output_path rotation keep_files "
    "keep_command_lines",
    "BufferConfig size_kb fill_policy name",
    "DataSource config",
    "BuiltinDataSource disable_clock_snapshotting disable_trace_config disable_system_info "
    "disable_service_events snapshot_interval_ms",
    "Trigger name stop_delay_ms max_per_24_h skip_probability kernel_event condition "
    "anyone_may_fire",
    "DataSourceConfig name target_buffer target_buffer_name ftrace_config process_stats_config "
    "sys_stats_config perf_event_config memory_config frozen_ftrace_config",
    "PerfEventConfig timebase callstack_sampling target_cpu ring_buffer_pages sampling_frequency "
    "kernel_frames target_pid target_cmdline exclude_pid exclude_cmdline",
    "Timebase period frequency counter tracepoint name",
    "Scope target_pid target_cmdline exclude_pid exclude_cmdline",
    "FtraceConfig ftrace_events atrace_categories atrace_apps optional_ftrace_events "
    "atrace_userspace_only buffer_size_kb buffer_size_lower_bound drain_period_ms "
    "drain_buffer_percent compact_sched symbolize_ksyms throttle_rss_stat disable_generic_events "
    "denser_generic_event_encoding syscall_events enable_function_graph function_filters "
    "function_graph_roots function_graph_max_depth print_filter preserve_ftrace_buffer "
    "use_monotonic_raw_clock instance_name kprobe_events tids_to_trace tracefs_options "
    "tracing_cpumask sub_buffer_size_kb event_filters pids_to_trace follow_forks reader "
    "cgroup_to_trace rss_step_kb disable_bpf persistent",
    "ProcessStatsConfig quirks scan_all_processes_on_start record_thread_names proc_stats_poll_ms "
    "proc_stats_cache_ttl_ms scan_smaps_rollup record_process_age record_process_runtime "
    "record_process_dmabuf_rss",
    "SysStatsConfig meminfo_period_ms meminfo_counters vmstat_period_ms vmstat_counters "
    "stat_period_ms stat_counters psi_period_ms thermal_period_ms cpufreq_period_ms "
    "cpuidle_period_ms devfreq_period_ms gpufreq_period_ms buddyinfo_period_ms diskstat_period_ms",
};

std::vector<std::string> OfferedSources() {
  return {std::string(kFtraceSource),         std::string(kProcessSource),
          std::string(kSystemCountersSource), std::string(kSystemInfoSource),
          std::string(kPerfSource),           std::string(kMemorySource),
          std::string(kPackagesSource),       std::string(kFrozenSource)};
}

bool IsOffered(const std::string& source) {
  return std::ranges::count(OfferedSources(), source) != 0;
}

void CollectWarnings(const Message& message, std::set<std::string>* warnings) {
  if (message.GetDescriptor() == pb::DataSourceConfig::descriptor()) {
    const std::string& name = static_cast<const pb::DataSourceConfig&>(message).name();
    if (!IsOffered(name)) {
      warnings->insert(fmt::format("data source \"{}\" is not offered, and is left out", name));
      return;
    }
  }
  const auto& reflection = *message.GetReflection();
  const auto& unknown = reflection.GetUnknownFields(message);
  for (int i = 0; i < unknown.field_count(); ++i) {
    warnings->insert(fmt::format("field {} of {} is unknown, and has no effect",
                                 unknown.field(i).number(), message.GetDescriptor()->name()));
  }
  std::vector<const FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    if (!TakesEffect(*field)) {
      warnings->insert(fmt::format("{}.{} has no effect in tracerd",
                                   field->containing_type()->name(), field->name()));
    } else if (field->message_type() != nullptr && field->is_repeated()) {
      for (int i = 0; i < reflection.FieldSize(message, field); ++i) {
        CollectWarnings(reflection.GetRepeatedMessage(message, field, i), warnings);
      }
    } else if (field->message_type() != nullptr) {
      CollectWarnings(reflection.GetMessage(message, field), warnings);
    }
  }
}

ConfigMistake At(const Message& message, const std::string& field, std::string_view problem,
                 int index = -1) {
  return {&message, field, fmt::format("{} {}", field, problem), index};
}

// These become parts of tracefs paths and commands, so they must be no more than names.
bool IsName(std::string_view text, std::string_view also_allowed) {
  return !text.empty() && text[0] != '.' && text[0] != '-' &&
         std::ranges::all_of(text, [&](char c) {
           return std::isalnum(static_cast<unsigned char>(c)) || c == '_' ||
                  also_allowed.find(c) != std::string_view::npos;
         });
}

bool IsEventPattern(std::string_view pattern) {
  constexpr std::string_view kAllowed = "*?[]-.";
  const size_t slash = pattern.find_first_of("/:");
  if (slash == std::string_view::npos) return IsName(pattern, kAllowed);
  return IsName(pattern.substr(0, slash), kAllowed) && IsName(pattern.substr(slash + 1), kAllowed);
}

Mistake CheckNames(const Message& message, const std::string& field,
                   const google::protobuf::RepeatedPtrField<std::string>& names,
                   std::string_view also_allowed) {
  for (int i = 0; i < names.size(); ++i) {
    if (!IsName(names[i], also_allowed))
      return At(message, field, fmt::format("\"{}\" is no valid name", names[i]), i);
  }
  return std::nullopt;
}

Mistake CheckEvents(const Message& message, const std::string& field,
                    const google::protobuf::RepeatedPtrField<std::string>& events) {
  for (int i = 0; i < events.size(); ++i) {
    if (!IsEventPattern(events[i]))
      return At(message, field,
                fmt::format("\"{}\" is not GROUP/NAME, GROUP/* or a name", events[i]), i);
  }
  return std::nullopt;
}

Mistake CheckFtraceNames(const pb::FtraceConfig& config) {
  // A colon in a function filter would run one of the kernel's filter commands.
  for (const Mistake& mistake :
       {CheckEvents(config, "ftrace_events", config.ftrace_events()),
        CheckEvents(config, "optional_ftrace_events", config.optional_ftrace_events()),
        CheckNames(config, "atrace_categories", config.atrace_categories(), "-."),
        CheckNames(config, "atrace_apps", config.atrace_apps(), "-.*:/@"),
        CheckNames(config, "syscall_events", config.syscall_events(), "*"),
        CheckNames(config, "function_filters", config.function_filters(), ".*?[]!"),
        CheckNames(config, "function_graph_roots", config.function_graph_roots(), ".*?[]!")}) {
    if (mistake) return mistake;
  }
  if (!config.instance_name().empty() && !IsName(config.instance_name(), "-.")) {
    return At(config, "instance_name", "may hold only letters, digits and _-.");
  }
  for (const auto& probe : config.kprobe_events()) {
    if (!IsName(probe.probe(), ".")) return At(probe, "probe", "must name a kernel function");
  }
  for (const auto& option : config.tracefs_options()) {
    if (!IsName(option.name(), "-")) return At(option, "name", "must name a tracefs option");
    if (option.state() == pb::FtraceConfig::TracefsOption::STATE_UNKNOWN) {
      return At(option, "state", "must be STATE_ENABLED or STATE_DISABLED");
    }
  }
  for (const auto& entry : config.event_filters()) {
    if (!IsEventPattern(entry.event())) return At(entry, "event", "must name an event");
    if (Trim(entry.filter()).empty()) return At(entry, "filter", "is empty");
  }
  return std::nullopt;
}

// Zero is "off".
Mistake CheckInterval(const google::protobuf::Message& config, const char* field, uint32_t kb) {
  if (kb != 0 && (kb < kMinIntervalKb || kb > kMaxIntervalKb))
    return At(config, field, "must be from 16 KiB to 64 MiB");
  return std::nullopt;
}

Mistake CheckFtrace(const pb::FtraceConfig& config) {
  if (Mistake mistake = CheckInterval(config, "rss_step_kb", config.rss_step_kb())) return mistake;
  if (config.buffer_size_kb() > kMaxKernelBufferKb) {
    return At(config, "buffer_size_kb", fmt::format("is over the limit of {}", kMaxKernelBufferKb));
  }
  if (config.sub_buffer_size_kb() > kMaxSubBufferKb) {
    return At(config, "sub_buffer_size_kb",
              fmt::format("is over the limit of {}", kMaxSubBufferKb));
  }
  if (config.drain_buffer_percent() > 100) return At(config, "drain_buffer_percent", "is over 100");
  if (config.tracing_cpumask().find_first_not_of("0123456789abcdefABCDEF,") != std::string::npos) {
    return At(config, "tracing_cpumask", "must be a hexadecimal mask, such as \"0f\"");
  }
  if (config.has_cgroup_to_trace()) {
    const std::vector<std::string_view> names = Split(config.cgroup_to_trace(), "/");
    if (config.cgroup_to_trace().empty() || std::ranges::count(names, "..") != 0)
      return At(config, "cgroup_to_trace", "must be a cgroup's path, such as /system.slice");
    if (!config.pids_to_trace().empty() || !config.tids_to_trace().empty())
      return At(config, "cgroup_to_trace", "cannot go with a list of processes");
  }
  return CheckFtraceNames(config);
}

Mistake CheckSampler(const pb::PerfEventConfig& config) {
  const pb::PerfEvents::Tracepoint& tracepoint = config.timebase().tracepoint();
  if (config.timebase().has_tracepoint() && !IsEventPattern(tracepoint.name()))
    return At(tracepoint, "name", "must name an event");
  return std::nullopt;
}

Mistake CheckMemory(const pb::MemoryConfig& config) {
  if (config.has_heap_sample_kb() &&
      (config.heap_sample_kb() == 0 || config.heap_sample_kb() > kMaxIntervalKb))
    return At(config, "heap_sample_kb", "must be from 1 KiB to 64 MiB");
  if (config.has_heap_budget_percent() &&
      (config.heap_budget_percent() == 0 || config.heap_budget_percent() > 100))
    return At(config, "heap_budget_percent", "must be from 1 to 100");
  if (config.sample_only_while_rising() && config.page_stacks())
    return At(config, "sample_only_while_rising",
              "cannot go with the stacks of pages, which would miss most of a heap");
  if (config.once() && (config.page_stacks() || config.heap() || config.kernel_heap()))
    return At(config, "once", "cannot go with stacks, which take time to gather");
  if (config.page_stacks() && config.has_page_sample_kb() && config.page_sample_kb() == 0)
    return At(config, "page_stacks", "needs sampled pages, which are off");
  return CheckInterval(config, "page_sample_kb", config.page_sample_kb());
}

Mistake CheckPersistent(const pb::TraceConfig& config, const pb::FtraceConfig& ftrace) {
  const std::pair<bool, std::string_view> conflicts[] = {
      {config.has_trigger_config(), "triggers"},
      {config.has_rotation() || config.max_file_size_bytes() != 0, "limits on files"},
      {config.has_output_path(), "output_path"},
      // These three could keep the panic itself out.
      {ftrace.has_cgroup_to_trace(), "a cgroup"},
      {!ftrace.pids_to_trace().empty() || !ftrace.tids_to_trace().empty() || ftrace.follow_forks(),
       "chosen processes"},
      {ftrace.has_tracing_cpumask(), "tracing_cpumask"},
      {ftrace.has_instance_name(), "instance_name"},
      {ftrace.preserve_ftrace_buffer(), "preserve_ftrace_buffer"},
      {ftrace.use_monotonic_raw_clock(), "use_monotonic_raw_clock"},
      {ftrace.has_print_filter(), "print_filter"}};
  for (const auto& [is_given, what] : conflicts) {
    if (is_given)
      return At(ftrace, "persistent",
                fmt::format("leaves the events in the kernel's ring, and cannot go with {}", what));
  }
  return std::nullopt;
}

bool IsPersistent(const pb::TraceConfig& config) {
  return std::ranges::any_of(config.data_sources(), [](const auto& source) {
    return source.config().ftrace_config().persistent();
  });
}

bool HasSource(const pb::TraceConfig& config, std::string_view name) {
  return std::ranges::any_of(config.data_sources(),
                             [&](const auto& source) { return source.config().name() == name; });
}

Mistake CheckSource(const pb::TraceConfig& config, const pb::DataSourceConfig& source) {
  if (source.name().empty()) return At(source, "name", "is missing from a data source");
  if (!IsOffered(source.name())) {
    const std::optional<std::string> nearest = NearestName(source.name(), OfferedSources(), 2);
    if (!nearest) return std::nullopt;
    return At(
        source, "name",
        fmt::format("\"{}\" is no data source. Did you mean \"{}\"?", source.name(), *nearest));
  }
  if (!TargetBuffer(config, source)) {
    return At(
        source, source.has_target_buffer_name() ? "target_buffer_name" : "target_buffer",
        fmt::format("names none of the config's {}", FormatCount(config.buffers_size(), "buffer")));
  }
  if (source.name() == kFrozenSource &&
      !IsName(source.frozen_ftrace_config().instance_name(), "-."))
    return At(source, "frozen_ftrace_config", "needs an instance_name, of letters, digits and _-.");
  if (source.name() == kFtraceSource && IsPersistent(config)) {
    if (Mistake mistake = CheckPersistent(config, source.ftrace_config())) return mistake;
  }
  if (Mistake mistake = CheckMemory(source.memory_config())) return mistake;
  if (Mistake mistake = CheckSampler(source.perf_event_config())) return mistake;
  return CheckFtrace(source.ftrace_config());
}

Mistake CheckTriggers(const pb::TraceConfig::TriggerConfig& config) {
  using Config = pb::TraceConfig::TriggerConfig;
  if (config.trigger_mode() == Config::UNSPECIFIED) {
    return At(config, "trigger_mode", "must be START_TRACING, STOP_TRACING or CLONE_SNAPSHOT");
  }
  if (config.triggers().empty()) return At(config, "triggers", "is missing");
  for (const auto& trigger : config.triggers()) {
    if (trigger.name().empty() && !trigger.has_kernel_event())
      return At(trigger, "name", "is missing from a trigger");
    if (!(trigger.skip_probability() >= 0 && trigger.skip_probability() <= 1)) {
      return At(trigger, "skip_probability", "must be from 0 to 1");
    }
    if (!trigger.has_kernel_event()) {
      if (trigger.has_condition()) return At(trigger, "condition", "needs a kernel_event");
      continue;
    }
    if (!IsEventPattern(trigger.kernel_event()))
      return At(trigger, "kernel_event", "must name an event");
    if (config.trigger_mode() == Config::START_TRACING) {
      return At(trigger, "kernel_event",
                "cannot start a recording: use STOP_TRACING or CLONE_SNAPSHOT");
    }
    if (const auto condition = ParseEventCondition(trigger.condition()); !condition.ok()) {
      return At(trigger, "condition", "is not valid: " + condition.status().message());
    }
  }
  return std::nullopt;
}

Mistake CheckOutput(const pb::TraceConfig& config) {
  const std::string too_small = fmt::format("must be at least {} KiB", kMinFileSize >> 10);
  if (config.max_file_size_bytes() != 0 && config.max_file_size_bytes() < kMinFileSize) {
    return At(config, "max_file_size_bytes", too_small);
  }
  const auto& rotation = config.rotation();
  if (rotation.size_bytes() != 0 && rotation.size_bytes() < kMinFileSize)
    return At(rotation, "size_bytes", too_small);
  if (rotation.period_ms() != 0 && rotation.period_ms() < 100)
    return At(rotation, "period_ms", "must be at least 100 ms");
  if (config.has_rotation() && config.max_file_size_bytes() != 0) {
    return At(config, "max_file_size_bytes", "ends a recording, so it cannot go with rotation");
  }
  if (config.compression().zstd().level() > 19)
    return At(config.compression().zstd(), "level", "is over the limit of 19");
  return std::nullopt;
}

}  // namespace

bool TakesEffect(const FieldDescriptor& field) {
  for (const std::string_view line : kWorkingFields) {
    const std::vector<std::string_view> words = Split(line);
    if (words[0] == field.containing_type()->name())
      return std::ranges::count(words, field.name()) != 0;
  }
  return true;
}

std::optional<uint32_t> TargetBuffer(const pb::TraceConfig& config,
                                     const pb::DataSourceConfig& source) {
  if (source.has_target_buffer_name()) {
    for (int i = 0; i < config.buffers_size(); ++i) {
      if (config.buffers(i).name() == source.target_buffer_name()) return i;
    }
  } else if (source.target_buffer() < static_cast<uint32_t>(std::max(config.buffers_size(), 1))) {
    return source.target_buffer();
  }
  return std::nullopt;
}

std::optional<ConfigMistake> FindMistake(const pb::TraceConfig& config) {
  if (config.buffers_size() > kMaxBuffers) {
    return At(config, "buffers", fmt::format("are more than the limit of {}", kMaxBuffers),
              kMaxBuffers);
  }
  for (const auto& buffer : config.buffers()) {
    if (buffer.size_kb() < 4) return At(buffer, "size_kb", "must be at least 4 KiB");
  }
  const std::string& name = config.unique_session_name();
  // Hebrew and Arabic use them. They are escaped wherever the name is shown.
  constexpr std::string_view kDirectionMarks =
      "\u061c\u200e\u200f\u202a\u202c\u202b\u202c\u202d\u202c\u202e\u202c"
      "\u2066\u2069\u2067\u2069\u2068\u2069";
  if (name.size() > kMaxNameSize || Printable(name, kDirectionMarks) != name) {
    return At(config, "unique_session_name",
              fmt::format("must be at most {} bytes of plain text", kMaxNameSize));
  }
  for (const auto& source : config.data_sources()) {
    if (!source.has_config()) return At(source, "config", "is missing from a data source");
    if (Mistake mistake = CheckSource(config, source.config())) return mistake;
  }
  if (config.has_trigger_config()) {
    if (Mistake mistake = CheckTriggers(config.trigger_config())) return mistake;
  }
  return CheckOutput(config);
}

std::vector<std::string> FindWarnings(const pb::TraceConfig& config) {
  std::set<std::string> warnings;
  CollectWarnings(config, &warnings);
  if (config.data_sources().empty() && config.activate_triggers().empty())
    warnings.insert("the config has no data_sources");
  if (HasSource(config, kFrozenSource) &&
      (config.data_sources_size() > 1 || config.has_trigger_config()))
    warnings.insert(
        fmt::format("{} reads an earlier boot, so other data sources and triggers are left out",
                    kFrozenSource));
  return {warnings.begin(), warnings.end()};
}

}  // namespace tracerd
