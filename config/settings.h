// A valid config as plain data, with its defaults filled in.

#ifndef TRACERD_CONFIG_SETTINGS_H_
#define TRACERD_CONFIG_SETTINGS_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "config/event_condition.h"

namespace tracerd {

inline constexpr std::string_view kFtraceSource = "linux.ftrace";
inline constexpr std::string_view kProcessSource = "linux.process_stats";
inline constexpr std::string_view kSystemCountersSource = "linux.sys_stats";
inline constexpr std::string_view kSystemInfoSource = "linux.system_info";
inline constexpr std::string_view kPackagesSource = "android.packages_list";
inline constexpr std::string_view kPerfSource = "linux.perf";
inline constexpr std::string_view kMemorySource = "tracerd.memory";
inline constexpr std::string_view kFrozenSource = "linux.frozen_ftrace";

// The boot-mapped instance that a persistent recording uses.
inline constexpr std::string_view kPersistentInstance = "tracerd";

struct KprobeSettings {
  bool operator==(const KprobeSettings&) const = default;

  std::string function;
  bool on_entry = true;
  bool on_return = false;
  // It is no surprise if the kernel can't probe it.
  bool is_optional = false;
};

struct FunctionGraphSettings {
  bool operator==(const FunctionGraphSettings&) const = default;

  std::vector<std::string> filters;
  std::vector<std::string> roots;
  uint32_t max_depth = 0;
};

// What holds for a whole tracefs instance. Recordings share one only if these are equal.
struct KernelSettings {
  bool operator==(const KernelSettings&) const = default;

  // For each CPU. Zero leaves the choice to the probes.
  uint32_t buffer_size_kb = 0;
  // The probes may choose a larger one.
  bool buffer_size_is_lower_bound = false;
  uint32_t sub_buffer_size_kb = 0;
  uint32_t drain_buffer_percent = 25;
  bool mapped_reader = false;
  bool monotonic_raw_clock = false;
  bool preserve_buffer = false;
  std::string instance_name;
  std::string cpu_mask;
  std::vector<uint32_t> tids;
  std::vector<uint32_t> pids;
  bool follow_forks = false;
  // The probes set it, to the cgroup that `tids` are of. More of its tasks are added later.
  std::string cgroup;
  std::map<std::string, bool> options;
  // From an event, as the config names it, to its filter.
  std::map<std::string, std::string> filters;
  std::optional<FunctionGraphSettings> function_graph;
  std::vector<KprobeSettings> kprobes;
  bool throttle_rss_stat = false;
  // The kernel writes a stack when a thread goes into an uninterruptible sleep.
  bool stacks_when_blocked = false;
};

// The first rule that matches a marker decides. One that none matches is kept.
struct MarkerRule {
  bool operator==(const MarkerRule&) const = default;

  // Of the text or, with `atrace_type`, of what follows "TYPE|PID|".
  std::string prefix;
  std::optional<std::string> atrace_type;
  bool allow = false;
};

struct FtraceSettings {
  bool operator==(const FtraceSettings&) const = default;

  std::vector<std::string> events;
  // It is no surprise if the kernel lacks these.
  std::vector<std::string> optional_events;
  // Those that triggers wait for. They are recorded too.
  std::vector<std::string> trigger_events;
  std::vector<std::string> categories;
  std::vector<std::string> apps;
  std::vector<std::string> syscalls;
  // The categories only switch on app markers.
  bool userspace_only = false;
  KernelSettings kernel;
  uint32_t drain_period_ms = 100;
  // For the category `memory`. Zero records every change.
  uint64_t rss_step = 512 << 10;
  bool uses_bpf = true;
  // For the category `stalls`.
  bool records_long_calls = false;
  // The events stay in the ring that outlives a crash, and all other packets join them there.
  bool is_persistent = false;
  bool compact_sched = true;
  bool symbolize = true;
  bool generic_events = true;
  bool dense_generic_events = true;
  std::vector<MarkerRule> marker_rules;
  // As the user wrote it. Empty records all.
  std::string cgroup;
  uint8_t buffer = 0;

  // The probes set it, when a BPF program stands in for kmem/rss_stat.
  bool has_rss_program = false;

  // These two come from the client, and not from its config: see control::Origin.
  uint64_t pid_namespace = 0;
  int32_t command_pid = 0;
};

// The ring of an earlier boot.
struct FrozenSettings {
  bool operator==(const FrozenSettings&) const = default;

  std::string instance;
  bool needs_saved_formats = false;
  bool only_if_crashed = false;
  uint8_t buffer = 0;
};

struct ProcessSettings {
  bool operator==(const ProcessSettings&) const = default;

  bool thread_names = false;
  bool scan_at_start = true;
  bool follow_new_tasks = true;
  // Only events tell of threads, so a recording of one moment can do without.
  bool lists_threads = true;
  uint32_t poll_period_ms = 0;
  // How long an unchanged value goes unwritten.
  uint32_t cache_ttl_ms = 0;
  bool smaps_rollup = false;
  bool dmabuf_rss = false;
  bool runtime = false;
  bool age = false;
  bool cgroups = false;
  // Credentials in command lines are not masked.
  bool keeps_command_lines = false;
  // Polls pass over idle processes, and come less often where they would cost much.
  bool is_frugal = false;
  uint8_t buffer = 0;
};

// A zero period turns a file off. An empty list of enum values stands for all.
struct PolledCounters {
  bool operator==(const PolledCounters&) const = default;

  uint32_t period_ms = 0;
  std::vector<int> wanted;
};

// In milliseconds. Zero polls none.
struct DeviceCounterPeriods {
  bool operator==(const DeviceCounterPeriods&) const = default;

  uint32_t psi = 0;
  uint32_t thermal = 0;
  uint32_t cpufreq = 0;
  uint32_t cpuidle = 0;
  uint32_t devfreq = 0;
  uint32_t gpufreq = 0;
  uint32_t buddyinfo = 0;
  uint32_t diskstat = 0;
};

struct SystemCounterSettings {
  bool operator==(const SystemCounterSettings&) const = default;

  PolledCounters meminfo;
  PolledCounters vmstat;
  PolledCounters stat;
  uint8_t buffer = 0;
  DeviceCounterPeriods devices;
};

struct MemorySettings {
  bool operator==(const MemorySettings&) const = default;

  // Zero samples no pages. Empty leaves the choice to the probes.
  std::optional<uint64_t> page_sample_size;
  bool samples_only_while_rising = false;
  uint32_t cgroup_period_ms = 1000;
  bool takes_inventories = true;
  // The recording is of one moment.
  bool is_once = false;
  bool uses_bpf = true;
  bool page_stacks = false;
  bool heap = false;
  bool kernel_heap = false;
  uint64_t heap_sample_size = 16 << 10;
  uint32_t heap_budget_percent = 25;
  uint8_t buffer = 0;
};

// Which processes a sampler keeps the stacks of. With no targets, all but those excluded.
struct SamplerScope {
  bool operator==(const SamplerScope&) const = default;

  std::vector<int32_t> pids;
  std::vector<int32_t> excluded_pids;
  // Patterns for a program's name or, if they begin with a slash, its path.
  std::vector<std::string> commands;
  std::vector<std::string> excluded_commands;
};

// Samples of a tracepoint or a counter, with call stacks.
struct SamplerSettings {
  bool operator==(const SamplerSettings&) const = default;

  // An event or a pattern. Empty for a counter.
  std::string tracepoint;
  std::string filter;
  // In place of those two: every event of the recording, with its filter.
  bool samples_recorded_events = false;
  // A value of PerfEvents.Counter. Zero is one that tracerd does not offer.
  int counter = 0;
  std::string name;
  // One sample for so many events or, if that is zero, so many in a second.
  uint64_t period = 0;
  uint64_t frequency = 0;
  bool kernel_frames = false;
  bool user_frames = false;
  SamplerScope scope;
  // Empty for all.
  std::vector<uint32_t> cpus;
  // For each CPU. Zero leaves the choice to the probes.
  uint32_t ring_pages = 0;
  uint8_t buffer = 0;
};

struct BufferSettings {
  bool operator==(const BufferSettings&) const = default;

  uint64_t size = 0;
  bool discards_when_full = false;
};

enum class Compression { kNone, kDeflate, kZstd };

struct OutputSettings {
  bool operator==(const OutputSettings&) const = default;

  // Packets go to the file as they come, not at the end.
  bool streams = false;
  uint32_t write_period_ms = 1000;
  uint64_t max_file_size = 0;
  uint64_t rotation_size = 0;
  uint32_t rotation_period_ms = 0;
  uint32_t keep_files = 0;
  Compression compression = Compression::kNone;
  int zstd_level = 1;

  bool rotates() const { return rotation_size != 0 || rotation_period_ms != 0; }
};

enum class TriggerMode { kNone, kStart, kStop, kSnapshot };

struct TriggerSettings {
  bool operator==(const TriggerSettings&) const = default;

  std::string name;
  uint32_t delay_ms = 0;
  uint32_t max_per_day = 0;
  double skip_probability = 0;
  // Empty unless the kernel fires it.
  std::string kernel_event;
  EventCondition condition;
  bool anyone_may_fire = false;
};

struct RecordingSettings {
  bool operator==(const RecordingSettings&) const = default;

  std::string name;
  // Zero lasts until stopped.
  uint32_t duration_ms = 0;
  // At least one.
  std::vector<BufferSettings> buffers;
  OutputSettings output;
  // Small buffers and files call for small packets.
  uint32_t bundle_size = 0;

  TriggerMode trigger_mode = TriggerMode::kNone;
  uint32_t trigger_timeout_ms = 0;
  std::vector<TriggerSettings> triggers;

  bool writes_config = true;
  bool writes_system_info = true;
  bool writes_service_events = true;
  // Zero writes no clock snapshots.
  uint32_t clock_period_ms = 10'000;

  std::optional<FtraceSettings> ftrace;
  std::optional<ProcessSettings> processes;
  std::optional<SystemCounterSettings> system_counters;
  // With it come the three above.
  std::optional<MemorySettings> memory;
  // With them come kernel events and processes.
  std::vector<SamplerSettings> samplers;
  // It stands alone, since the others would tell of this boot.
  std::optional<FrozenSettings> frozen;

  bool is_persistent() const { return ftrace && ftrace->is_persistent; }
  uint64_t TotalBufferSize() const;
  bool WantsStacks() const;
  bool WantsUserStacks() const;
  // Whether the probes may look less often while memory does not move.
  bool AllowsLulls() const;
  // It keeps a ring until a trigger saves it.
  bool is_flight_recorder() const {
    return !output.streams &&
           (trigger_mode == TriggerMode::kStop || trigger_mode == TriggerMode::kSnapshot);
  }
  // The buffer of the kernel events, or else the first.
  uint8_t MainBuffer() const {
    if (frozen) return frozen->buffer;
    return ftrace ? ftrace->buffer : 0;
  }
};

// From a serialized TraceConfig, which it validates.
Result<RecordingSettings> ResolveSettings(std::string_view config);

}  // namespace tracerd

#endif  // TRACERD_CONFIG_SETTINGS_H_
