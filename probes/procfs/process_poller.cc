#include "probes/procfs/process_poller.h"

#include <map>

#include "base/clock.h"
#include "base/worker.h"
#include "protos/field_numbers.h"

namespace tracerd {
namespace {

namespace process = fields::ProcessStats::Process;

struct Line {
  std::string_view key;
  uint32_t field;
};

constexpr Line kStatusLines[] = {
    {"VmSize", process::kVmSizeKb},     {"VmRSS", process::kVmRssKb},
    {"RssAnon", process::kRssAnonKb},   {"RssFile", process::kRssFileKb},
    {"RssShmem", process::kRssShmemKb}, {"VmSwap", process::kVmSwapKb},
    {"VmLck", process::kVmLockedKb},    {"VmHWM", process::kVmHwmKb}};
constexpr Line kRollupLines[] = {{"Rss", process::kSmrRssKb},
                                 {"Pss", process::kSmrPssKb},
                                 {"Pss_Anon", process::kSmrPssAnonKb},
                                 {"Pss_File", process::kSmrPssFileKb},
                                 {"Pss_Shmem", process::kSmrPssShmemKb},
                                 {"SwapPss", process::kSmrSwapPssKb}};
constexpr size_t kUserTimeColumn = 14;
constexpr size_t kSystemTimeColumn = 15;
constexpr size_t kMaxPacketSize = 32 << 10;

// By field number.
using Values = std::map<uint32_t, int64_t>;

struct Reading {
  int32_t pid = 0;
  uint64_t time = 0;
  Values values;
};

// Empty for a kernel thread, or a process that has ended.
Values ReadProcess(const Procfs& proc, const ProcessSettings& settings, int32_t pid) {
  Values values;
  const auto take = [&](const std::string& text, const auto& lines) {
    for (const Line& line : lines) {
      if (const std::string_view value = ValueOf(text, line.key); !value.empty())
        values[line.field] = LeadingNumber(value);
    }
  };
  take(proc.ReadTaskFile(pid, "status"), kStatusLines);
  if (values.empty()) return values;
  if (const std::string score = proc.ReadTaskFile(pid, "oom_score_adj"); !score.empty())
    values[process::kOomScoreAdj] = LeadingNumber(score);
  if (settings.smaps_rollup) take(proc.ReadTaskFile(pid, "smaps_rollup"), kRollupLines);
  if (const std::string stat = settings.runtime ? proc.ReadTaskFile(pid, "stat") : "";
      !stat.empty()) {
    values[process::kRuntimeUserMode] = static_cast<int64_t>(StatTime(stat, kUserTimeColumn));
    values[process::kRuntimeKernelMode] = static_cast<int64_t>(StatTime(stat, kSystemTimeColumn));
  }
  return values;
}

std::vector<Reading> ReadProcesses(const Procfs& proc, const ProcessSettings& settings) {
  std::vector<Reading> readings;
  for (const int32_t pid : proc.ListProcesses()) {
    Reading reading{pid, BootNanos(), ReadProcess(proc, settings, pid)};
    if (!reading.values.empty()) readings.push_back(std::move(reading));
  }
  return readings;
}

// Appends to a ProcessStats.
void Encode(const Reading& reading, WireWriter* out) {
  out->Message(fields::ProcessStats::kProcesses, [&] {
    out->Integer(process::kPid, reading.pid);
    for (const auto& [field, value] : reading.values) out->Integer(field, value);
  });
}

class ProcessPoller : public DataSource {
 public:
  explicit ProcessPoller(SourceContext* context)
      : proc_(context->proc),
        sink_(context->sink),
        settings_(*context->settings.processes),
        worker_(context->loop),
        timer_(Watch::Timer(context->loop, [this] {
          if (!worker_.is_busy()) Poll();
        })) {}

  void Start(const Done& done) override {
    timer_.StartEvery(settings_.poll_period_ms);
    done({});
  }

  void DescribePresent(const Callback& done) override {
    Poll();
    worker_.WhenDone(done);
  }

  void Stop(const Callback& done) override {
    timer_.Stop();
    done();
  }

 private:
  struct Known {
    Reading latest;
    bool has_baseline = false;
  };

  static StateKey KeyOf(int32_t pid) { return {StateTopic::kProcessSizes, pid}; }

  void Poll() {
    worker_.Run([proc = proc_, settings = settings_] { return ReadProcesses(proc, settings); },
                [this](const std::vector<Reading>& readings) { OnReadings(readings); });
  }

  void OnReadings(const std::vector<Reading>& readings) {
    const bool writes_all = BootNanos() - wrote_all_at_ >= settings_.cache_ttl_ms * kNanosPerMilli;
    if (writes_all) wrote_all_at_ = BootNanos();
    std::map<int32_t, Known> earlier = std::exchange(known_, {});
    std::vector<const Reading*> to_write;
    for (const Reading& reading : readings) {
      Known& known = known_[reading.pid];
      if (auto node = earlier.extract(reading.pid)) known = std::move(node.mapped());
      if (writes_all || reading.values != known.latest.values) to_write.push_back(&reading);
      UpdateBaseline(reading, &known);
    }
    for (auto& [pid, ended] : earlier) ForgetBaseline(&ended);
    // After the baselines: a ring that loses this data must have lost its place before them too.
    WriteData(to_write);
    sink_->Publish();
  }

  void UpdateBaseline(const Reading& reading, Known* known) {
    if (reading.values != known->latest.values) ForgetBaseline(known);
    known->latest = reading;
    if (known->has_baseline) return;
    WireWriter packet;
    packet.Message(fields::TracePacket::kProcessStats, [&] { Encode(reading, &packet); });
    known->has_baseline =
        sink_->WriteBaseline(settings_.buffer, KeyOf(reading.pid), reading.time, packet);
  }

  void ForgetBaseline(Known* known) {
    if (std::exchange(known->has_baseline, false))
      sink_->ForgetBaseline(settings_.buffer, KeyOf(known->latest.pid), known->latest.time);
  }

  void WriteData(const std::vector<const Reading*>& readings) {
    for (auto next = readings.begin(); next != readings.end();) {
      const uint64_t time = (*next)->time;
      WireWriter packet;
      packet.Integer(fields::TracePacket::kTimestamp, time);
      packet.Message(fields::TracePacket::kProcessStats, [&] {
        for (; next != readings.end() && packet.bytes().size() < kMaxPacketSize; ++next)
          Encode(**next, &packet);
      });
      sink_->WriteData(settings_.buffer, time, packet);
    }
  }

  const Procfs proc_;
  PacketSink* const sink_;
  const ProcessSettings settings_;
  std::map<int32_t, Known> known_;
  uint64_t wrote_all_at_ = 0;
  Worker worker_;
  Watch timer_;
};

}  // namespace

std::unique_ptr<DataSource> MakeProcessPoller(SourceContext* context) {
  const std::optional<ProcessSettings>& settings = context->settings.processes;
  if (!settings || settings->poll_period_ms == 0) return nullptr;
  return std::make_unique<ProcessPoller>(context);
}

}  // namespace tracerd
