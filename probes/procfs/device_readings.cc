#include "probes/procfs/device_readings.h"

#include <algorithm>

#include "base/files.h"
#include "protos/field_numbers.h"

namespace tracerd {
namespace {

namespace stats = fields::SysStats;

constexpr const char* kCpus = "/sys/devices/system/cpu";

std::vector<std::string> List(const Procfs& proc, const std::string& directory) {
  return ListDirectory(proc.PathOf(directory)).value_or({});
}

// The numbers of the entries that are called PREFIX0, PREFIX1 and so on, in order.
std::vector<uint32_t> ListNumbered(const Procfs& proc, const std::string& directory,
                                   std::string_view prefix) {
  std::vector<uint32_t> numbers;
  for (const std::string& name : List(proc, directory)) {
    if (!name.starts_with(prefix)) continue;
    if (const auto number = ParseNumber<uint32_t>(name.substr(prefix.size())))
      numbers.push_back(*number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

std::optional<int64_t> ReadNumber(const Procfs& proc, const std::string& path) {
  return ParseNumber<int64_t>(Trim(proc.Read(path)));
}

// AMD's driver lists its levels, and marks the present one: "1: 1200Mhz *".
std::optional<int64_t> MarkedLevel(std::string_view levels) {
  for (const std::string_view line : Split(levels, "\n")) {
    const std::vector<std::string_view> words = Split(line);
    if (words.size() >= 3 && words.back() == "*") return LeadingNumber(words[1]);
  }
  return std::nullopt;
}

std::optional<int64_t> GpuMegahertz(const Procfs& proc) {
  if (const auto hertz = ReadNumber(proc, "/sys/class/kgsl/kgsl-3d0/devfreq/cur_freq"))
    return *hertz / 1'000'000;
  // The first card may be only the firmware's frame buffer.
  for (const uint32_t number : ListNumbered(proc, "/sys/class/drm", "card")) {
    const std::string card = fmt::format("/sys/class/drm/card{}", number);
    if (const auto intel = ReadNumber(proc, card + "/gt_act_freq_mhz")) return intel;
    if (const auto amd = MarkedLevel(proc.Read(card + "/device/pp_dpm_sclk"))) return amd;
  }
  return std::nullopt;
}

}  // namespace

WireWriter ReadPressure(const Procfs& proc) {
  namespace resource = stats::PsiSample::PsiResource;
  struct File {
    const char* path;
    uint32_t some;
    uint32_t full;
  };
  constexpr File kFiles[] = {
      {"/proc/pressure/cpu", resource::kPsiResourceCpuSome, resource::kPsiResourceCpuFull},
      {"/proc/pressure/io", resource::kPsiResourceIoSome, resource::kPsiResourceIoFull},
      {"/proc/pressure/memory", resource::kPsiResourceMemorySome,
       resource::kPsiResourceMemoryFull}};
  WireWriter out;
  for (const File& file : kFiles) {
    const std::string text = proc.Read(file.path);
    // "some avg10=0.00 avg60=0.00 avg300=0.00 total=MICROSECONDS"
    for (const std::string_view line : Split(text, "\n")) {
      out.Message(stats::kPsi, [&] {
        out.Integer(stats::PsiSample::kResource, line.starts_with("some") ? file.some : file.full);
        out.Integer(stats::PsiSample::kTotalNs,
                    LeadingNumber(line.substr(line.rfind('=') + 1)) * 1000);
      });
    }
  }
  return out;
}

WireWriter ReadTemperatures(const Procfs& proc) {
  WireWriter out;
  for (const uint32_t number : ListNumbered(proc, "/sys/class/thermal", "thermal_zone")) {
    const std::string name = fmt::format("thermal_zone{}", number);
    const std::string zone = "/sys/class/thermal/" + name;
    // A sensor that is switched off refuses to be read.
    const std::optional<int64_t> millidegrees = ReadNumber(proc, zone + "/temp");
    if (!millidegrees) continue;
    out.Message(stats::kThermalZone, [&] {
      out.Bytes(stats::ThermalZone::kName, name);
      out.Integer(stats::ThermalZone::kTemp, *millidegrees / 1000);
      out.Bytes(stats::ThermalZone::kType, Trim(proc.Read(zone + "/type")));
    });
  }
  return out;
}

// A frequency's place in the list is its CPU, so one that is offline has a zero.
WireWriter ReadCpuFrequencies(const Procfs& proc) {
  const std::vector<uint32_t> cpus = ListNumbered(proc, kCpus, "cpu");
  WireWriter out;
  bool has_any = false;
  for (uint32_t cpu = 0; !cpus.empty() && cpu <= cpus.back(); ++cpu) {
    const std::optional<int64_t> khz =
        ReadNumber(proc, fmt::format("{}/cpu{}/cpufreq/scaling_cur_freq", kCpus, cpu));
    has_any |= khz.has_value();
    out.Integer(stats::kCpufreqKhz, khz.value_or(0));
  }
  return has_any ? out : WireWriter();
}

WireWriter ReadIdleTimes(const Procfs& proc) {
  WireWriter out;
  for (const uint32_t cpu : ListNumbered(proc, kCpus, "cpu")) {
    const std::string directory = fmt::format("{}/cpu{}/cpuidle", kCpus, cpu);
    const std::vector<uint32_t> states = ListNumbered(proc, directory, "state");
    if (states.empty()) continue;
    out.Message(stats::kCpuidleState, [&] {
      out.Integer(stats::CpuIdleState::kCpuId, cpu);
      for (const uint32_t number : states) {
        const std::string state = fmt::format("{}/state{}", directory, number);
        const std::optional<int64_t> time = ReadNumber(proc, state + "/time");
        if (!time) continue;
        out.Message(stats::CpuIdleState::kCpuidleStateEntry, [&] {
          out.Bytes(stats::CpuIdleStateEntry::kState, Trim(proc.Read(state + "/name")));
          out.Integer(stats::CpuIdleStateEntry::kDurationUs, *time);
        });
      }
    });
  }
  return out;
}

WireWriter ReadDeviceFrequencies(const Procfs& proc) {
  WireWriter out;
  for (const std::string& name : List(proc, "/sys/class/devfreq")) {
    const std::optional<int64_t> hertz =
        ReadNumber(proc, "/sys/class/devfreq/" + name + "/cur_freq");
    if (!hertz) continue;
    out.Message(stats::kDevfreq, [&] {
      out.Bytes(stats::DevfreqValue::kKey, name);
      out.Integer(stats::DevfreqValue::kValue, *hertz);
    });
  }
  return out;
}

WireWriter ReadGpuFrequency(const Procfs& proc) {
  WireWriter out;
  if (const std::optional<int64_t> mhz = GpuMegahertz(proc)) out.Integer(stats::kGpufreqMhz, *mhz);
  return out;
}

WireWriter ReadFreeBlocks(const Procfs& proc) {
  constexpr size_t kFirstCount = 4;
  const std::string text = proc.Read("/proc/buddyinfo");
  WireWriter out;
  // "Node 0, zone Normal 7 3 1", with a count for each order.
  for (const std::string_view line : Split(text, "\n")) {
    const std::vector<std::string_view> words = Split(line, ", ");
    if (words.size() <= kFirstCount) continue;
    out.Message(stats::kBuddyInfo, [&] {
      out.Bytes(stats::BuddyInfo::kNode, words[1]);
      out.Bytes(stats::BuddyInfo::kZone, words[3]);
      for (size_t i = kFirstCount; i < words.size(); ++i)
        out.Integer(stats::BuddyInfo::kOrderPages, LeadingNumber(words[i]));
    });
  }
  return out;
}

WireWriter ReadDiskTotals(const Procfs& proc) {
  namespace disk = stats::DiskStat;
  constexpr size_t kNameColumn = 2;
  // Older kernels lack the last four.
  constexpr std::pair<size_t, uint32_t> kColumns[] = {
      {5, disk::kReadSectors},  {6, disk::kReadTimeMs},      {9, disk::kWriteSectors},
      {10, disk::kWriteTimeMs}, {16, disk::kDiscardSectors}, {17, disk::kDiscardTimeMs},
      {18, disk::kFlushCount},  {19, disk::kFlushTimeMs}};
  const std::string text = proc.Read("/proc/diskstats");
  WireWriter out;
  for (const std::string_view line : Split(text, "\n")) {
    const std::vector<std::string_view> words = Split(line);
    if (words.size() <= kNameColumn) continue;
    out.Message(stats::kDiskStat, [&] {
      out.Bytes(disk::kDeviceName, words[kNameColumn]);
      for (const auto& [column, field] : kColumns) {
        if (column < words.size()) out.Integer(field, LeadingNumber(words[column]));
      }
    });
  }
  return out;
}

}  // namespace tracerd
