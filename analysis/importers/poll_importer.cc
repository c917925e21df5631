// Counters that the recorder polled from /proc, for the system and for each process.

#include <fmt/core.h>

#include <span>
#include <unordered_map>

#include "analysis/importers/importers.h"
#include "base/clock.h"
#include "protos/counter_names.h"
#include "protos/field_numbers.h"
#include "protos/message_view.h"

namespace tracerd {
namespace {

namespace sys = fields::SysStats;
namespace process = fields::ProcessStats::Process;

struct PolledField {
  uint32_t number;
  std::string_view type;
  std::string_view name;
  double scale = 1;
};

constexpr PolledField kSystemFields[] = {
    {sys::kNumForks, "num_forks", "num_forks"},
    {sys::kNumIrqTotal, "num_irq_total", "num_irq_total"},
    {sys::kNumSoftirqTotal, "num_softirq_total", "num_softirq_total"},
};

constexpr PolledField kCpuFields[] = {
    {sys::CpuTimes::kUserNs, "cpustat", "cpu.times.user_ns"},
    {sys::CpuTimes::kUserNiceNs, "cpustat", "cpu.times.user_nice_ns"},
    {sys::CpuTimes::kSystemModeNs, "cpustat", "cpu.times.system_mode_ns"},
    {sys::CpuTimes::kIdleNs, "cpustat", "cpu.times.idle_ns"},
    {sys::CpuTimes::kIoWaitNs, "cpustat", "cpu.times.io_wait_ns"},
    {sys::CpuTimes::kIrqNs, "cpustat", "cpu.times.irq_ns"},
    {sys::CpuTimes::kSoftirqNs, "cpustat", "cpu.times.softirq_ns"},
    {sys::CpuTimes::kStealNs, "cpustat", "cpu.times.steal_ns"},
};

constexpr PolledField kHiddenFields[] = {
    {fields::HiddenMemory::kPerCpuFree, "hidden_memory", "mem.per_cpu_free"},
    {fields::HiddenMemory::kTcp, "hidden_memory", "mem.tcp"},
    {fields::HiddenMemory::kZram, "hidden_memory", "mem.zram"},
    {fields::HiddenMemory::kTracer, "hidden_memory", "mem.tracer"},
    {fields::HiddenMemory::kIonHeaps, "hidden_memory", "mem.ion_heaps"},
    {fields::HiddenMemory::kBufferPools, "hidden_memory", "mem.buffer_pools"},
    {fields::HiddenMemory::kZfsArc, "hidden_memory", "mem.zfs_arc"},
    {fields::HiddenMemory::kBalloon, "hidden_memory", "mem.balloon"},
    {fields::HiddenMemory::kCommandFaults, "vmstat", "command_pgfault"},
};

// Those that rss_stat also gives are in rss_importer.cc.
constexpr PolledField kProcessFields[] = {
    {process::kVmSizeKb, "process_memory", "mem.virt", 1024},
    {process::kVmRssKb, "process_memory", "mem.rss", 1024},
    {process::kVmLockedKb, "process_memory", "mem.locked", 1024},
    {process::kVmHwmKb, "process_memory", "mem.rss.watermark", 1024},
    {process::kDmabufRssKb, "process_memory", "mem.dmabuf_rss", 1024},
    {process::kOomScoreAdj, "oom_score_adj", "oom_score_adj"},
    {process::kSmrRssKb, "smaps", "mem.smaps.rss", 1024},
    {process::kSmrPssKb, "smaps", "mem.smaps.pss", 1024},
    {process::kSmrPssAnonKb, "smaps", "mem.smaps.pss.anon", 1024},
    {process::kSmrPssFileKb, "smaps", "mem.smaps.pss.file", 1024},
    {process::kSmrPssShmemKb, "smaps", "mem.smaps.pss.smem", 1024},
    {process::kSmrSwapPssKb, "smaps", "mem.smaps.swap.pss", 1024},
    {process::kSmrLazyFreeKb, "smaps", "mem.smaps.lazy_free", 1024},
    {process::kRuntimeUserMode, "proc_stat_runtime", "runtime.user_ns"},
    {process::kRuntimeKernelMode, "proc_stat_runtime", "runtime.kernel_ns"},
};

// The recorder reads them at the same tracepoint as the exit's event, maybe just after it.
bool AreSizesOfExit(const TraceModel& trace, int64_t ts, uint32_t upid) {
  constexpr int64_t kLongestDelay = 10 * kNanosPerMilli;
  const std::optional<int64_t> end_ts = trace.processes[upid].end_ts;
  return end_ts && ts >= *end_ts && ts - *end_ts < kLongestDelay && !trace.has_rss_events();
}

class PollImporter : public Importer {
 public:
  explicit PollImporter(ImportContext* context) : tracks_(context->tracks) {
    context->OnPacket(fields::TracePacket::kSysStats, [this](int64_t ts, std::string_view message) {
      ImportSystem(ts, MessageView(message));
    });
    context->OnOwnMessage(fields::TracerdPacket::kMeminfoLine,
                          [this](int64_t ts, MessageView line) {
                            Count(ts, {0, "meminfo", line.Text(fields::MeminfoLine::kName)}, {},
                                  line.Integer(fields::MeminfoLine::kValue));
                          });
    context->OnOwnMessage(
        fields::TracerdPacket::kHiddenMemory,
        [this](int64_t ts, MessageView sizes) { ImportFields(ts, sizes, kHiddenFields, {}); });
    context->OnPacket(
        fields::TracePacket::kProcessStats, [this, context](int64_t ts, std::string_view message) {
          const auto import_process = [&](MessageView values) {
            const uint32_t upid = context->tasks.Process(values.Integer(process::kPid));
            ImportFields(ts, values, kProcessFields, Owner::Process(upid));
            if (AreSizesOfExit(context->trace, ts, upid)) context->tasks.PostponeEnd(ts, upid);
          };
          MessageView(message).ForEachMessage(fields::ProcessStats::kProcesses, import_process);
          MessageView(message).ForEachMessage(fields::ProcessStats::kMoreOfProcesses,
                                              import_process);
        });
  }

 private:
  // By key.
  struct NamedCounters {
    std::vector<std::string> names;
    std::unordered_map<uint64_t, uint32_t> tracks;
  };

  void Count(int64_t ts, const PolledField& field, Owner owner, int64_t value) {
    tracks_.Count({ts}, tracks_.CounterTrack(field.type, field.name, owner),
                  static_cast<double>(value) * field.scale);
  }

  void ImportFields(int64_t ts, MessageView message, std::span<const PolledField> known,
                    Owner owner) {
    message.ForEach([&](const WireField& wire) {
      for (const PolledField& field : known) {
        if (field.number == wire.number) Count(ts, field, owner, static_cast<int64_t>(wire.value));
      }
    });
  }

  // MeminfoValue and VmstatValue have the same fields.
  void ImportNamed(int64_t ts, MessageView message, PolledField field, NamedCounters* counters) {
    message.ForEachMessage(field.number, [&](MessageView entry) {
      const uint64_t key = entry.Integer(sys::MeminfoValue::kKey);
      const auto [track, is_new] = counters->tracks.try_emplace(key);
      if (is_new) {
        const bool has_name = key < counters->names.size() && !counters->names[key].empty();
        track->second = tracks_.CounterTrack(
            field.type, has_name ? counters->names[key] : fmt::format("{}.{}", field.type, key));
      }
      tracks_.Count({ts}, track->second,
                    static_cast<double>(entry.Integer(sys::MeminfoValue::kValue)) * field.scale);
    });
  }

  void ImportInterrupts(int64_t ts, MessageView message, PolledField field, Owner::Kind kind) {
    message.ForEachMessage(field.number, [&](MessageView entry) {
      Count(ts, field, {kind, static_cast<uint32_t>(entry.Integer(sys::InterruptCount::kIrq))},
            entry.Integer(sys::InterruptCount::kCount));
    });
  }

  void ImportSystem(int64_t ts, MessageView message) {
    ImportNamed(ts, message, {sys::kMeminfo, "meminfo", "", 1024}, &meminfo_);
    ImportNamed(ts, message, {sys::kVmstat, "vmstat", ""}, &vmstat_);
    message.ForEachMessage(sys::kCpuStat, [&](MessageView times) {
      ImportFields(ts, times, kCpuFields, Owner::Cpu(times.Integer(sys::CpuTimes::kCpuId)));
    });
    ImportInterrupts(ts, message, {sys::kNumIrq, "num_irq", "num_irq"}, Owner::Kind::kIrq);
    ImportInterrupts(ts, message, {sys::kNumSoftirq, "num_softirq", "num_softirq"},
                     Owner::Kind::kSoftIrq);
    ImportFields(ts, message, kSystemFields, {});
  }

  TrackTracker& tracks_;
  NamedCounters meminfo_{MeminfoNames()};
  NamedCounters vmstat_{VmstatNames()};
};

}  // namespace

std::unique_ptr<Importer> MakePollImporter(ImportContext* context) {
  return std::make_unique<PollImporter>(context);
}

}  // namespace tracerd
