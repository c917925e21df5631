// What the recorder polled about pressure, heat, frequencies, free blocks of pages, and disks.

#include <fmt/core.h>

#include <map>

#include "analysis/importers/importers.h"
#include "protos/field_numbers.h"
#include "protos/message_view.h"

namespace tracerd {
namespace {

namespace sys = fields::SysStats;

// The numbers of a repeated field, packed or not.
std::vector<int64_t> NumbersOf(MessageView message, uint32_t field) {
  std::vector<int64_t> numbers;
  message.ForEach([&](const WireField& wire) {
    if (wire.number != field) return;
    if (wire.type != WireType::kBytes) numbers.push_back(static_cast<int64_t>(wire.value));
    const char* const end = wire.bytes.data() + wire.bytes.size();
    uint64_t number = 0;
    for (const char* next = wire.bytes.data();
         next != end && (next = GetVarint(next, end, &number)) != nullptr;)
      numbers.push_back(static_cast<int64_t>(number));
  });
  return numbers;
}

class DevicePollImporter : public Importer {
 public:
  explicit DevicePollImporter(ImportContext* context)
      : trace_(context->trace), tracks_(context->tracks) {
    context->OnPacket(fields::TracePacket::kSysStats, [this](int64_t ts, std::string_view bytes) {
      now_ = ts;
      const MessageView stats(bytes);
      stats.ForEach(
          [&](const WireField& field) { Import(field.number, MessageView(field.bytes)); });
      ImportFrequencies(stats);
    });
  }

 private:
  ArgValue Text(std::string_view text) { return ArgValue::String(trace_.strings.Intern(text)); }

  template <typename Number>
  void Count(const TrackDescription& track, Number value) {
    tracks_.Count({now_}, tracks_.CounterTrack(track), value);
  }

  void Import(uint32_t field, MessageView message) {
    if (field == sys::kPsi) ImportPressure(message);
    if (field == sys::kThermalZone) ImportTemperature(message);
    if (field == sys::kDevfreq) ImportDeviceFrequency(message);
    if (field == sys::kCpuidleState) ImportIdleTimes(message);
    if (field == sys::kBuddyInfo) ImportFreeBlocks(message);
    if (field == sys::kDiskStat) ImportDisk(message);
  }

  void ImportFrequencies(MessageView stats) {
    uint32_t cpu = 0;
    for (const int64_t khz : NumbersOf(stats, sys::kCpufreqKhz))
      Count({.type = "cpu_frequency", .name = "cpufreq", .owner = Owner::Cpu(cpu++)}, khz);
    for (const int64_t mhz : NumbersOf(stats, sys::kGpufreqMhz))
      Count({.type = "gpu_frequency",
             .name = "gpufreq",
             .unit = "kHz",
             .dimensions = {{"ugpu", ArgValue::Int(0)}, {"gpu", ArgValue::Int(0)}}},
            static_cast<double>(mhz) * 1000);
  }

  void ImportPressure(MessageView sample) {
    constexpr std::string_view kResources[] = {"resource.unspecified",
                                               "cpu.some",
                                               "cpu.full",
                                               "io.some",
                                               "io.full",
                                               "mem.some",
                                               "mem.full"};
    const uint64_t resource = sample.Integer(sys::PsiSample::kResource);
    if (resource >= std::size(kResources)) return;
    Count({.type = "psi",
           .name = fmt::format("psi.{}", kResources[resource]),
           .dimensions = {{"psi_resource", Text(kResources[resource])}}},
          sample.Integer(sys::PsiSample::kTotalNs));
  }

  void ImportTemperature(MessageView zone) {
    if (!zone.Has(sys::ThermalZone::kTemp)) return;
    const std::string_view type = zone.Text(sys::ThermalZone::kType);
    Count({.type = "thermal_temperature_sys",
           .name = type,
           .unit = "C",
           .dimensions = {{"thermal_zone", Text(type)}}},
          zone.Integer(sys::ThermalZone::kTemp));
  }

  void ImportDeviceFrequency(MessageView device) {
    const std::string_view name = device.Text(sys::DevfreqValue::kKey);
    Count({.type = "clock_frequency",
           .name = fmt::format("{} Frequency", name),
           .dimensions = {{"linux_device", Text(name)}}},
          device.Integer(sys::DevfreqValue::kValue));
  }

  void ImportIdleTimes(MessageView states) {
    const int64_t cpu = states.Integer(sys::CpuIdleState::kCpuId);
    states.ForEachMessage(sys::CpuIdleState::kCpuidleStateEntry, [&](MessageView entry) {
      const std::string_view state = entry.Text(sys::CpuIdleStateEntry::kState);
      Count({.type = "cpu_idle_state",
             .name = fmt::format("cpuidle{}.{}", cpu, state),
             .owner = Owner::Cpu(cpu),
             .unit = "us",
             .dimensions = {{"state", Text(state)}}},
            entry.Integer(sys::CpuIdleStateEntry::kDurationUs));
    });
  }

  void ImportFreeBlocks(MessageView list) {
    const std::string_view node = list.Text(sys::BuddyInfo::kNode);
    const std::string_view zone = list.Text(sys::BuddyInfo::kZone);
    uint64_t block_kb = trace_.FindMetadataNumber("system_page_size").value_or(4096) / 1024;
    for (const int64_t count : NumbersOf(list, sys::BuddyInfo::kOrderPages)) {
      Count({.type = "buddyinfo",
             .name = fmt::format("mem.buddyinfo[{}][{}][{} kB]", node, zone, block_kb),
             .dimensions = {{"buddyinfo_node", Text(node)},
                            {"buddyinfo_zone", Text(zone)},
                            {"buddyinfo_chunk_size_kb",
                             ArgValue::Int(static_cast<int64_t>(block_kb))}}},
            count);
      block_kb *= 2;
    }
  }

  // The kernel's figures are totals, and the counters are what changed since the poll before.
  void ImportDisk(MessageView totals) {
    namespace in = sys::DiskStat;
    constexpr double kSectorsPerMb = 2048;
    const std::string_view disk = totals.Text(in::kDeviceName);
    const auto [entry, is_first] = disks_.try_emplace(std::string(disk), totals.bytes());
    if (is_first) return;
    const std::string earlier = std::exchange(entry->second, totals.bytes());
    const auto change = [&](uint32_t field) {
      return static_cast<double>(totals.Integer(field)) -
             static_cast<double>(MessageView(earlier).Integer(field));
    };
    const auto count = [&](const std::string& name, std::string_view unit, double value) {
      Count({.type = "diskstat",
             .name = fmt::format("diskstat.[{}].{}", disk, name),
             .unit = unit,
             .dimensions = {{"device_name", Text(disk)}, {"counter_name", Text(name)}}},
            value);
    };
    const auto count_transfers = [&](const std::string& kind, uint32_t sectors, uint32_t time_ms) {
      const double amount = change(sectors) / kSectorsPerMb;
      count(kind + "_amount", "MB", amount);
      count(kind + "_throughput", "MB/s",
            change(time_ms) == 0 ? 0 : amount * 1000 / change(time_ms));
    };
    count_transfers("read", in::kReadSectors, in::kReadTimeMs);
    count_transfers("write", in::kWriteSectors, in::kWriteTimeMs);
    count_transfers("discard", in::kDiscardSectors, in::kDiscardTimeMs);
    count("flush_amount", "count", change(in::kFlushCount));
    count("flush_time", "ms", change(in::kFlushTimeMs));
  }

  TraceModel& trace_;
  TrackTracker& tracks_;
  int64_t now_ = 0;
  // By name, each one's last DiskStat.
  std::map<std::string, std::string> disks_;
};

}  // namespace

std::unique_ptr<Importer> MakeDevicePollImporter(ImportContext* context) {
  return std::make_unique<DevicePollImporter>(context);
}

}  // namespace tracerd
