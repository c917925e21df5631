#include "probes/procfs/device_counters.h"

#include <deque>

#include "base/clock.h"
#include "base/worker.h"
#include "probes/procfs/device_readings.h"
#include "protos/field_numbers.h"

namespace tracerd {
namespace {

struct Counter {
  // Its config field, without "_period_ms".
  std::string_view name;
  uint32_t DeviceCounterPeriods::*period;
  WireWriter (*read)(const Procfs&);
  std::string_view where;
};

constexpr Counter kCounters[] = {
    {"psi", &DeviceCounterPeriods::psi, ReadPressure, "/proc/pressure"},
    {"thermal", &DeviceCounterPeriods::thermal, ReadTemperatures, "/sys/class/thermal"},
    {"cpufreq", &DeviceCounterPeriods::cpufreq, ReadCpuFrequencies,
     "/sys/devices/system/cpu/*/cpufreq"},
    {"cpuidle", &DeviceCounterPeriods::cpuidle, ReadIdleTimes, "/sys/devices/system/cpu/*/cpuidle"},
    {"devfreq", &DeviceCounterPeriods::devfreq, ReadDeviceFrequencies, "/sys/class/devfreq"},
    {"gpufreq", &DeviceCounterPeriods::gpufreq, ReadGpuFrequency,
     "/sys/class/kgsl or /sys/class/drm"},
    {"buddyinfo", &DeviceCounterPeriods::buddyinfo, ReadFreeBlocks, "/proc/buddyinfo"},
    {"diskstat", &DeviceCounterPeriods::diskstat, ReadDiskTotals, "/proc/diskstats"},
};

// Nothing waits for a reading, so a sensor that hangs costs only its own counter.
class DeviceCounters : public DataSource {
 public:
  DeviceCounters(const SourceContext& context, const Procfs& proc)
      : context_(context), proc_(proc), settings_(*context.settings.system_counters) {}

  void Start(const Done& done) override {
    for (const Counter& counter : kCounters) {
      const uint32_t period_ms = settings_.devices.*counter.period;
      if (period_ms == 0) continue;
      Poller& poller = pollers_.emplace_back(counter, context_.loop);
      poller.timer = Watch::Timer(context_.loop, [this, &poller] { Poll(&poller); });
      poller.timer.StartInStep(period_ms);
    }
    DescribePresent([done] { done({}); });
  }

  void DescribePresent(const Callback& done) override {
    for (Poller& poller : pollers_) Poll(&poller);
    done();
  }

  void Stop(const Callback& done) override {
    pollers_.clear();
    done();
  }

 private:
  struct Poller {
    Poller(const Counter& polled, EventLoop* loop) : counter(polled), worker(loop) {}

    const Counter& counter;
    Worker worker;
    Watch timer;
    bool is_first = true;
  };

  struct Reading {
    uint64_t time;
    WireWriter fields;
  };

  void Poll(Poller* poller) {
    if (poller->worker.is_busy()) return;
    poller->worker.Run(
        [proc = proc_, read = poller->counter.read] {
          return Reading{BootNanos(), read(proc)};
        },
        [this, poller](const Reading& reading) {
          const bool is_first = std::exchange(poller->is_first, false);
          if (!reading.fields.empty()) return Write(reading);
          if (is_first) WarnOfAbsence(poller->counter);
        });
  }

  void Write(const Reading& reading) {
    WireWriter packet;
    packet.Integer(fields::TracePacket::kTimestamp, reading.time);
    packet.Bytes(fields::TracePacket::kSysStats, reading.fields.bytes());
    context_.sink->WriteData(settings_.buffer, reading.time, packet);
    context_.sink->Publish();
  }

  void WarnOfAbsence(const Counter& counter) {
    context_.service->Warn(
        fmt::format("{}_period_ms records nothing: there is nothing to read in {}", counter.name,
                    counter.where));
  }

  const SourceContext context_;
  const Procfs proc_;
  const SystemCounterSettings& settings_;
  std::deque<Poller> pollers_;
};

}  // namespace

std::unique_ptr<DataSource> MakeDeviceCounters(const SourceContext& context, const Procfs& proc) {
  const std::optional<SystemCounterSettings>& settings = context.settings.system_counters;
  if (!settings || settings->devices == DeviceCounterPeriods()) return nullptr;
  return std::make_unique<DeviceCounters>(context, proc);
}

}  // namespace tracerd
