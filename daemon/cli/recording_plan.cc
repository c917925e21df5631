#include "daemon/cli/recording_plan.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/files.h"
#include "base/strings.h"
#include "config/categories.h"
#include "config/config_parser.h"
#include "config/validation.h"
#include "daemon/cli/flag_mistakes.h"
#include "daemon/cli/memory_preset.h"

namespace tracerd {
namespace {

using perfetto::protos::DataSourceConfig;
using perfetto::protos::FtraceConfig;
using perfetto::protos::TraceConfig;

constexpr uint32_t kFlightRecorderKb = 32 << 10;
constexpr uint64_t kMostRoomToRecover = 512 << 20;

Result<TraceConfig> LoadConfig(const std::string& file, bool is_binary) {
  const std::string name = file == "-" ? "<stdin>" : file;
  ASSIGN_OR_RETURN(const std::string bytes, file == "-"
                                                ? ReadToEnd(STDIN_FILENO, name, kMaxConfigSize)
                                                : ReadFile(file, kMaxConfigSize));
  return is_binary ? ParseBinaryConfig(bytes, name) : ParseTextConfig(bytes, name);
}

DataSourceConfig* FindOrAddSource(TraceConfig* config, std::string_view name) {
  for (TraceConfig::DataSource& source : *config->mutable_data_sources()) {
    if (source.config().name() == name) return source.mutable_config();
  }
  DataSourceConfig* source = config->add_data_sources()->mutable_config();
  source->set_name(std::string(name));
  return source;
}

FtraceConfig* Ftrace(TraceConfig* config) {
  return FindOrAddSource(config, kFtraceSource)->mutable_ftrace_config();
}

// "EVENT if CONDITION" as its two parts.
std::pair<std::string, std::string> SplitAtIf(std::string_view text) {
  constexpr std::string_view kIf = " if ";
  const size_t at = text.find(kIf);
  if (at == std::string_view::npos) return {std::string(Trim(text)), ""};
  return {std::string(Trim(text.substr(0, at))), std::string(Trim(text.substr(at + kIf.size())))};
}

Status ApplyKernelFlags(const ConfigFlags& flags, TraceConfig* config) {
  for (const std::string& name : flags.events) {
    if (name == kMemoryPresetName) {
      RETURN_IF_ERROR(AddMemoryPreset(config));
    } else if (FindCategory(name) != nullptr) {
      Ftrace(config)->add_atrace_categories(name);
    } else {
      Ftrace(config)->add_ftrace_events(name);
    }
  }
  for (const std::string& app : flags.apps) Ftrace(config)->add_atrace_apps(app);
  for (const uint32_t pid : flags.pids) Ftrace(config)->add_pids_to_trace(pid);
  if (flags.follow) Ftrace(config)->set_follow_forks(true);
  if (!flags.cgroup.empty()) Ftrace(config)->set_cgroup_to_trace(flags.cgroup);
  if (flags.page_sample_size) {
    FindOrAddSource(config, kMemorySource)
        ->mutable_memory_config()
        ->set_page_sample_kb(static_cast<uint32_t>(*flags.page_sample_size >> 10));
  }
  if (flags.once) FindOrAddSource(config, kMemorySource)->mutable_memory_config()->set_once(true);
  if (flags.rss_step) Ftrace(config)->set_rss_step_kb(static_cast<uint32_t>(*flags.rss_step >> 10));
  if (flags.no_bpf) Ftrace(config)->set_disable_bpf(true);
  if (!flags.reader.empty())
    Ftrace(config)->set_reader(flags.reader == "mmap" ? FtraceConfig::READER_MMAP
                                                      : FtraceConfig::READER_READ);
  for (const std::string& text : flags.filters) {
    const auto [event, filter] = SplitAtIf(text);
    if (filter.empty())
      return Error("--filter takes 'EVENT if FILTER', such as 'signal_generate if sig == 9'");
    auto* entry = Ftrace(config)->add_event_filters();
    entry->set_event(event);
    entry->set_filter(filter);
  }
  return {};
}

Status ApplyStackFlags(const ConfigFlags& flags, TraceConfig* config) {
  for (const std::string& text : flags.stack_events) {
    const auto [event, filter] = SplitAtIf(text);
    if (event.find(' ') != std::string::npos)
      return Error("--stack-on takes 'EVENT if FILTER', such as 'signal_generate if sig == 9'");
    DataSourceConfig* const source = config->add_data_sources()->mutable_config();
    source->set_name(std::string(kPerfSource));
    auto* const sampler = source->mutable_perf_event_config();
    sampler->mutable_timebase()->set_period(1);
    sampler->mutable_timebase()->mutable_tracepoint()->set_name(event);
    if (!filter.empty()) sampler->mutable_timebase()->mutable_tracepoint()->set_filter(filter);
    sampler->mutable_callstack_sampling()->set_kernel_frames(true);
  }
  if (!flags.wants_stacks_of_memory() && flags.heap_sample_size == 0) return {};
  // The findings that stacks add to are those of the preset.
  const bool has_memory_source = std::ranges::any_of(
      config->data_sources(),
      [](const auto& source) { return source.config().name() == kMemorySource; });
  if (!has_memory_source) RETURN_IF_ERROR(AddMemoryPreset(config));
  auto* const memory = FindOrAddSource(config, kMemorySource)->mutable_memory_config();
  if (flags.page_stacks) memory->set_page_stacks(true);
  if (flags.heap) memory->set_heap(true);
  if (flags.kernel_heap) memory->set_kernel_heap(true);
  if (flags.heap_budget_percent != 0) memory->set_heap_budget_percent(flags.heap_budget_percent);
  if (flags.heap_sample_size == 0) return {};
  memory->set_heap_sample_kb(static_cast<uint32_t>(flags.heap_sample_size >> 10));
  if (memory->heap() || memory->kernel_heap()) return {};
  return Error("--heap-sample needs --heap or --kernel-heap");
}

void ApplyTriggerFlags(const ConfigFlags& flags, TraceConfig* config) {
  for (const std::string& text : flags.triggers) {
    const auto [event, condition] = SplitAtIf(text);
    Ftrace(config);
    TraceConfig::TriggerConfig* triggers = config->mutable_trigger_config();
    if (!triggers->has_trigger_mode())
      triggers->set_trigger_mode(TraceConfig::TriggerConfig::CLONE_SNAPSHOT);
    TraceConfig::TriggerConfig::Trigger* trigger = triggers->add_triggers();
    trigger->set_name(text);
    trigger->set_kernel_event(event);
    if (!condition.empty()) trigger->set_condition(condition);
    trigger->set_stop_delay_ms(flags.after_trigger_ms);
    if (flags.max_snapshots_per_day != 0) trigger->set_max_per_24_h(flags.max_snapshots_per_day);
    config->clear_write_into_file();
    if (config->buffers().empty()) config->add_buffers()->set_size_kb(kFlightRecorderKb);
  }
}

void ApplyOutputFlags(const ConfigFlags& flags, TraceConfig* config) {
  if (flags.duration_ms != 0) config->set_duration_ms(flags.duration_ms);
  if (!flags.name.empty()) config->set_unique_session_name(flags.name);
  if (config->unique_session_name().empty() && !flags.default_name.empty())
    config->set_unique_session_name(flags.default_name);
  if (flags.buffer_size != 0) {
    (config->buffers().empty() ? config->add_buffers() : config->mutable_buffers(0))
        ->set_size_kb(static_cast<uint32_t>(flags.buffer_size >> 10));
    config->clear_write_into_file();
  }
  if (flags.max_file_size != 0) config->set_max_file_size_bytes(flags.max_file_size);
  if (flags.rotation_size != 0) config->mutable_rotation()->set_size_bytes(flags.rotation_size);
  if (flags.rotation_period_ms != 0)
    config->mutable_rotation()->set_period_ms(flags.rotation_period_ms);
  if (flags.max_file_size != 0 || config->has_rotation()) config->set_write_into_file(true);
  if (flags.keep_files != 0) config->set_keep_files(flags.keep_files);
  if (flags.keeps_command_lines) config->set_keep_command_lines(true);
  if (flags.compression.empty()) return;
  config->clear_compression_type();
  config->clear_compression();
  if (flags.compression == "zstd") config->mutable_compression()->mutable_zstd();
  if (flags.compression == "deflate") config->mutable_compression()->mutable_deflate();
}

void ApplyPersistentFlag(TraceConfig* config) {
  FtraceConfig* const ftrace = Ftrace(config);
  ftrace->set_persistent(true);
  // It tells what each CPU was doing last.
  if (ftrace->ftrace_events().empty() && ftrace->atrace_categories().empty())
    ftrace->add_ftrace_events("sched/sched_switch");
  if (config->unique_session_name().empty()) config->set_unique_session_name("persistent");
}

TraceConfig MakeRecoveryConfig(bool only_if_crashed) {
  // Only a slow reader of a pipe makes use of it.
  const uint64_t room = std::min<uint64_t>(
      kMostRoomToRecover, uint64_t{1} * sysconf(_SC_PHYS_PAGES) * getpagesize() / 4);
  TraceConfig config;
  config.add_buffers()->set_size_kb(static_cast<uint32_t>(room >> 10));
  config.set_write_into_file(true);
  // The ring has the config that it was recorded with.
  config.mutable_builtin_data_sources()->set_disable_trace_config(true);
  auto* const frozen = FindOrAddSource(&config, kFrozenSource)->mutable_frozen_ftrace_config();
  frozen->set_instance_name(std::string(kPersistentInstance));
  frozen->set_needs_saved_formats(true);
  frozen->set_only_if_crashed(only_if_crashed);
  return config;
}

Status Resolve(const TraceConfig& config, RecordingPlan* plan) {
  plan->config = config.SerializeAsString();
  ASSIGN_OR_RETURN(plan->settings, ResolveSettings(plan->config));
  return {};
}

}  // namespace

Result<RecordingPlan> PlanRecording(const std::string& config_file, bool is_binary,
                                    const ConfigFlags& flags) {
  TraceConfig config;
  RecordingPlan plan;
  if (flags.recovers) {
    config = MakeRecoveryConfig(flags.recovers_only_crash);
  } else if (config_file.empty()) {
    FindOrAddSource(&config, kProcessSource)
        ->mutable_process_stats_config()
        ->set_record_thread_names(true);
  } else {
    ASSIGN_OR_RETURN(config, LoadConfig(config_file, is_binary));
    plan.warnings = FindWarnings(config);
  }
  plan.triggers_to_fire.assign(config.activate_triggers().begin(),
                               config.activate_triggers().end());
  if (!plan.triggers_to_fire.empty()) return plan;

  RETURN_IF_ERROR(ApplyKernelFlags(flags, &config));
  RETURN_IF_ERROR(ApplyStackFlags(flags, &config));
  ApplyTriggerFlags(flags, &config);
  ApplyOutputFlags(flags, &config);
  if (flags.persistent) ApplyPersistentFlag(&config);
  plan.output_path = config.output_path();
  plan.keeps_command_lines = config.keep_command_lines();
  if (const std::optional<ConfigMistake> mistake = FindMistake(config))
    return Status(DescribeMistake(*mistake, flags));
  RETURN_IF_ERROR(Resolve(config, &plan));
  return plan;
}

Status AddTracedProcess(uint32_t pid, RecordingPlan* plan) {
  ASSIGN_OR_RETURN(TraceConfig config, ParseBinaryConfig(plan->config, "the config"));
  Ftrace(&config)->add_pids_to_trace(pid);
  return Resolve(config, plan);
}

}  // namespace tracerd
