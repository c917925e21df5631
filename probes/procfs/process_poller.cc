#include "probes/procfs/process_poller.h"

#include "base/clock.h"
#include "probes/procfs/proc_files.h"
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

}  // namespace

ProcessPoller::ProcessPoller(EventLoop* loop, PacketSink* sink, const ProcessSettings& settings)
    : sink_(sink), settings_(settings), timer_(Watch::Timer(loop, [this] { Poll(); })) {
  timer_.StartEvery(settings.poll_period_ms);
}

ProcessPoller::Values ProcessPoller::Read(int32_t pid) const {
  Values values;
  const auto take = [&](const std::string& text, const auto& lines) {
    for (const Line& line : lines) {
      if (const std::string_view value = ValueOf(text, line.key); !value.empty())
        values[line.field] = LeadingNumber(value);
    }
  };
  take(ReadTaskFile(pid, "status"), kStatusLines);
  // A kernel thread, or a process that has ended.
  if (values.empty()) return values;
  if (const std::string score = ReadTaskFile(pid, "oom_score_adj"); !score.empty())
    values[process::kOomScoreAdj] = LeadingNumber(score);
  if (settings_.smaps_rollup) take(ReadTaskFile(pid, "smaps_rollup"), kRollupLines);
  if (const std::string stat = settings_.runtime ? ReadTaskFile(pid, "stat") : ""; !stat.empty()) {
    values[process::kRuntimeUserMode] = static_cast<int64_t>(StatTime(stat, kUserTimeColumn));
    values[process::kRuntimeKernelMode] = static_cast<int64_t>(StatTime(stat, kSystemTimeColumn));
  }
  return values;
}

void ProcessPoller::Poll() {
  uint64_t now = BootNanos();
  if (now - cleared_at_ >= settings_.cache_ttl_ms * kNanosPerMilli) {
    written_.clear();
    cleared_at_ = now;
  }
  WireWriter processes;
  const auto write_packet = [&] {
    WireWriter packet;
    packet.Integer(fields::TracePacket::kTimestamp, std::exchange(now, BootNanos()));
    packet.Bytes(fields::TracePacket::kProcessStats, processes.bytes());
    sink_->WriteData(settings_.buffer, packet);
    processes.Clear();
  };
  std::map<int32_t, Values> current;
  for (const int32_t pid : ListProcesses()) {
    const Values& values = current[pid] = Read(pid);
    const Values& before = written_[pid];
    if (values.empty() || values == before) continue;
    processes.Message(fields::ProcessStats::kProcesses, [&] {
      processes.Integer(process::kPid, pid);
      for (const auto& [field, value] : values) {
        const auto old = before.find(field);
        if (old == before.end() || old->second != value) processes.Integer(field, value);
      }
    });
    if (processes.bytes().size() > kMaxPacketSize) write_packet();
  }
  if (!processes.empty()) write_packet();
  written_ = std::move(current);
  sink_->Publish();
}

}  // namespace tracerd
