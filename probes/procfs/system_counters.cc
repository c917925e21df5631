#include "probes/procfs/system_counters.h"

#include <algorithm>

#include "base/clock.h"
#include "base/files.h"
#include "probes/procfs/proc_files.h"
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

SystemCounters::SystemCounters(EventLoop* loop, PacketSink* sink,
                               const SystemCounterSettings& settings)
    : sink_(sink), buffer_(settings.buffer) {
  Add(loop, "/proc/meminfo", settings.meminfo.period_ms,
      [keys = KeysOf(MeminfoNames(), settings.meminfo.wanted)](std::string_view text) {
        return EncodeNamedCounters(text, keys, stats::kMeminfo);
      });
  Add(loop, "/proc/vmstat", settings.vmstat.period_ms,
      [keys = KeysOf(VmstatNames(), settings.vmstat.wanted)](std::string_view text) {
        return EncodeNamedCounters(text, keys, stats::kVmstat);
      });
  Add(loop, "/proc/stat", settings.stat.period_ms,
      [wanted = settings.stat.wanted](std::string_view text) {
        return EncodeProcStat(text, wanted);
      });
}

void SystemCounters::Add(EventLoop* loop, const char* path, uint32_t period_ms,
                         const Encode& encode) {
  if (period_ms == 0) return;
  polls_.emplace_back([this, path, encode] {
    WireWriter packet;
    packet.Integer(fields::TracePacket::kTimestamp, BootNanos());
    packet.Bytes(fields::TracePacket::kSysStats, encode(ReadFile(path).value_or("")).bytes());
    sink_->WriteData(buffer_, packet);
    sink_->Publish();
  });
  timers_.emplace_back(Watch::Timer(loop, polls_.back())).StartEvery(period_ms);
}

void SystemCounters::Poll() {
  for (const Callback& poll : polls_) poll();
}

}  // namespace tracerd
