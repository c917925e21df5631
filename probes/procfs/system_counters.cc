#include "probes/procfs/system_counters.h"

#include <algorithm>
#include <deque>
#include <set>

#include "base/clock.h"
#include "base/worker.h"
#include "probes/ftrace/ftrace_source.h"
#include "probes/procfs/fault_counter.h"
#include "probes/procfs/hidden_memory.h"
#include "probes/procfs/pid_namespace.h"
#include "probes/procfs/poll_pace.h"
#include "probes/procfs/procfs.h"
#include "probes/procfs/ring_meter.h"
#include "protos/counter_names.h"
#include "protos/field_numbers.h"

namespace tracerd {
namespace {

namespace stats = fields::SysStats;
namespace counter = fields::SysStatsConfig::StatCounters;

CounterKeys KeysOf(const std::vector<std::string>& names, const std::vector<int>& wanted) {
  CounterKeys keys;
  for (int key = 0; key < std::ssize(names); ++key) {
    if (wanted.empty() || std::ranges::count(wanted, key) != 0) keys[names[key]] = key;
  }
  return keys;
}

// They bound what forked children can have copied between two polls of their PSS.
CounterKeys KeysOfFaults() {
  CounterKeys keys = KeysOf(VmstatNames(), {});
  std::erase_if(keys, [](const auto& key) {
    return key.first != "pgfault" && key.first != "thp_fault_alloc";
  });
  return keys;
}

void EncodeInterrupts(const std::vector<std::string_view>& words, uint32_t total_field,
                      uint32_t field, WireWriter* out) {
  out->Integer(total_field, LeadingNumber(words[1]));
  for (size_t i = 2; i < words.size(); ++i) {
    if (words[i] == "0" && field == stats::kNumIrq) continue;
    out->Message(field, [&] {
      out->Integer(stats::InterruptCount::kIrq, i - 2);
      out->Integer(stats::InterruptCount::kCount, LeadingNumber(words[i]));
    });
  }
}

// The kernel makes these files without waiting for anything, so they are read on the loop.
class SystemCounters : public DataSource {
 public:
  SystemCounters(const SourceContext& context, const Procfs& proc, FtraceSource* kernel)
      : context_(context),
        proc_(proc),
        kernel_(kernel),
        settings_(*context.settings.system_counters),
        meminfo_pace_(context, proc, settings_.meminfo.period_ms) {}

  void Start(const Done& done) override {
    if (context_.settings.memory && kernel_ != nullptr)
      rings_.emplace(context_.loop, kernel_->tracefs().root());
    const CounterKeys lines = KeysOf(MeminfoNames(), settings_.meminfo.wanted);
    Watch* const meminfo_timer = Add(
        "/proc/meminfo", settings_.meminfo.period_ms,
        [this, lines, faults = KeysOfFaults()](std::string_view text) {
          NoteFreeMemory(LeadingNumber(ValueOf(text, "MemFree")));
          WireWriter out = EncodeNamedCounters(text, lines, stats::kMeminfo);
          if (context_.settings.memory)
            out.Append(
                EncodeNamedCounters(proc_.Read("/proc/vmstat"), faults, stats::kVmstat).bytes());
          return out;
        },
        [this, lines](std::string_view text) { return EncodeRestOfMemory(text, lines); });
    if (meminfo_timer != nullptr) {
      *meminfo_timer = Watch::Timer(context_.loop, [this, poll = polls_.back()] {
        if (meminfo_pace_.IsDue(/*has_cpu_time=*/true)) poll();
      });
      context_.lull->Pace(meminfo_timer, meminfo_pace_.tick_ms());
    }
    Add("/proc/vmstat", settings_.vmstat.period_ms,
        [keys = KeysOf(VmstatNames(), settings_.vmstat.wanted)](std::string_view text) {
          return EncodeNamedCounters(text, keys, stats::kVmstat);
        });
    Add("/proc/stat", settings_.stat.period_ms,
        [this](std::string_view text) { return EncodeProcStat(text, settings_.stat.wanted); });
    // Before the start is announced: what a command takes counts from this reading.
    CountCommandsFaults();
    worker_.WhenDone([this, done] { DescribePresent([done] { done({}); }); });
  }

  void DescribePresent(const Callback& done) override {
    for (const Callback& poll : polls_) poll();
    done();
  }

  void Stop(const Callback& done) override {
    for (Watch& timer : timers_) timer.Stop();
    done();
  }

 private:
  using Encode = std::function<WireWriter(std::string_view)>;

  // `encode` gives the fields of a SysStats, and `encode_own` those of a TracerdPacket. Returns
  // the file's timer, if it has one.
  Watch* Add(const char* path, uint32_t period_ms, const Encode& encode,
             const Encode& encode_own = nullptr) {
    if (period_ms == 0) return nullptr;
    polls_.emplace_back([this, path, encode, encode_own] {
      const uint64_t now = BootNanos();
      const std::string text = proc_.Read(path);
      WireWriter packet;
      packet.Integer(fields::TracePacket::kTimestamp, now);
      packet.Bytes(fields::TracePacket::kSysStats, encode(text).bytes());
      if (const WireWriter own = encode_own ? encode_own(text) : WireWriter(); !own.empty())
        packet.Bytes(fields::TracePacket::kTracerd, own.bytes());
      context_.sink->WriteData(settings_.buffer, now, packet);
      context_.sink->Publish();
    });
    timers_.emplace_back(Watch::Timer(context_.loop, polls_.back())).StartInStep(period_ms);
    return &timers_.back();
  }

  void CountCommandsFaults() {
    const std::optional<FtraceSettings>& tasks = context_.settings.ftrace;
    if (!context_.settings.memory || !tasks || tasks->command_pid == 0) return;
    const bool is_only_a_timer = !tasks->kernel.pids.empty() &&
                                 std::ranges::count(tasks->kernel.pids, tasks->command_pid) == 0;
    if (is_only_a_timer) return;
    worker_.Run(
        [proc = proc_, pid_namespace = tasks->pid_namespace, id = tasks->command_pid] {
          const int32_t pid = FindTaskOfNamespace(proc, pid_namespace, id);
          return pid == 0 ? std::nullopt : std::optional(FaultCounter(pid));
        },
        [this](std::optional<FaultCounter> counter) { commands_faults_ = std::move(counter); });
  }

  void NoteFreeMemory(int64_t free_kb) {
    constexpr int64_t kLeastMoveKb = 4 << 10;
    if (std::abs(free_kb - std::exchange(free_kb_, free_kb)) >= kLeastMoveKb)
      context_.lull->NoteActivity(meminfo_pace_.tick_ms());
  }

  WireWriter EncodeRestOfMemory(std::string_view meminfo, const CounterKeys& numbered) {
    WireWriter out;
    if (context_.settings.memory) {
      WireWriter hidden =
          ReadHiddenMemory(proc_, rings_ ? std::optional(rings_->Size()) : std::nullopt);
      if (const auto faults = commands_faults_ ? commands_faults_->Read() : std::nullopt)
        hidden.Integer(fields::HiddenMemory::kCommandFaults, *faults);
      out.Bytes(fields::TracerdPacket::kHiddenMemory, hidden.bytes());
    }
    if (!settings_.meminfo.wanted.empty()) return out;
    for (const std::string_view line : Split(meminfo, "\n")) {
      const std::vector<std::string_view> words = Split(line, ": ");
      if (words.size() < 2) continue;
      const std::string name(words[0]);
      if (numbered.contains(name)) continue;
      const int64_t value = LeadingNumber(words[1]) * (words.back() == "kB" ? 1024 : 1);
      if (value != 0) lines_in_use_.insert(name);
      if (!lines_in_use_.contains(name)) continue;
      out.Message(fields::TracerdPacket::kMeminfoLine, [&] {
        out.Bytes(fields::MeminfoLine::kName, name);
        out.Integer(fields::MeminfoLine::kValue, value);
      });
    }
    return out;
  }

  const SourceContext context_;
  const Procfs proc_;
  // Null if the recording has no kernel events.
  const FtraceSource* const kernel_;
  const SystemCounterSettings& settings_;
  PollPace meminfo_pace_;
  // The unnumbered lines of meminfo that have been other than zero.
  std::set<std::string> lines_in_use_;
  std::optional<RingMeter> rings_;
  std::vector<Callback> polls_;
  std::deque<Watch> timers_;
  int64_t free_kb_ = 0;
  std::optional<FaultCounter> commands_faults_;
  Worker worker_{context_.loop};
};

}  // namespace

WireWriter EncodeNamedCounters(std::string_view text, const CounterKeys& keys, uint32_t field) {
  WireWriter out;
  for (const std::string_view line : Split(text, "\n")) {
    const std::vector<std::string_view> words = Split(line, ": ");
    const auto key = words.size() < 2 ? keys.end() : keys.find(std::string(words[0]));
    if (key == keys.end()) continue;
    out.Message(field, [&] {
      out.Integer(stats::MeminfoValue::kKey, key->second);
      out.Integer(stats::MeminfoValue::kValue, LeadingNumber(words[1]));
    });
  }
  return out;
}

WireWriter EncodeProcStat(std::string_view text, const std::vector<int>& wanted) {
  const auto wants = [&](int kind) {
    return wanted.empty() || std::ranges::count(wanted, kind) != 0;
  };
  WireWriter out;
  for (const std::string_view line : Split(text, "\n")) {
    const std::vector<std::string_view> words = Split(line);
    if (words.size() < 2) continue;
    if (words[0].starts_with("cpu") && words[0] != "cpu" && wants(counter::kStatCpuTimes)) {
      out.Message(stats::kCpuStat, [&] {
        out.Integer(stats::CpuTimes::kCpuId, LeadingNumber(words[0].substr(3)));
        // The fields are numbered in the order of the columns.
        for (uint32_t i = 1; i < words.size() && i < stats::CpuTimes::kStealNs; ++i)
          out.Integer(i + 1, TicksToNanos(LeadingNumber(words[i])));
      });
    } else if (words[0] == "intr" && wants(counter::kStatIrqCounts)) {
      EncodeInterrupts(words, stats::kNumIrqTotal, stats::kNumIrq, &out);
    } else if (words[0] == "softirq" && wants(counter::kStatSoftirqCounts)) {
      EncodeInterrupts(words, stats::kNumSoftirqTotal, stats::kNumSoftirq, &out);
    } else if (words[0] == "processes" && wants(counter::kStatForkCount)) {
      out.Integer(stats::kNumForks, LeadingNumber(words[1]));
    }
  }
  return out;
}

std::unique_ptr<DataSource> MakeSystemCounters(const SourceContext& context, const Procfs& proc,
                                               FtraceSource* kernel) {
  if (!context.settings.system_counters) return nullptr;
  return std::make_unique<SystemCounters>(context, proc, kernel);
}

}  // namespace tracerd
