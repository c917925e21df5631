#include "analysis/export/perfetto/present.h"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "base/strings.h"
#include "protos/field_numbers.h"

namespace tracerd {
namespace {

namespace tree = fields::ProcessTree;
namespace polled = fields::ProcessStats::Process;

struct PolledCounter {
  std::string_view name;
  uint32_t field;
  int64_t unit = 1024;
};

constexpr PolledCounter kPolledCounters[] = {{"mem.rss.anon", polled::kRssAnonKb},
                                             {"mem.rss.file", polled::kRssFileKb},
                                             {"mem.rss.shmem", polled::kRssShmemKb},
                                             {"mem.swap", polled::kVmSwapKb},
                                             {"mem.rss", polled::kVmRssKb},
                                             {"mem.virt", polled::kVmSizeKb},
                                             {"oom_score_adj", polled::kOomScoreAdj, 1}};

void WriteProcess(const TraceModel& trace, const ProcessRow& process, WireWriter* out) {
  out->Integer(tree::Process::kPid, process.pid);
  if (process.parent_upid != kNone)
    out->Integer(tree::Process::kPpid, trace.processes[process.parent_upid].pid);
  if (process.uid) out->Integer(tree::Process::kUid, *process.uid);
  if (process.start_ts) out->Integer(tree::Process::kProcessStartFromBoot, *process.start_ts);
  out->Integer(tree::Process::kIsKthread, process.is_kernel_thread);
  const std::string_view name = trace.strings[process.name];
  if (name.empty()) return;
  out->Bytes(tree::Process::kCmdline, name);
  // The model has joined the arguments, of which the name is the first.
  const std::string_view cmdline = trace.strings[process.cmdline];
  if (!cmdline.starts_with(name) || process.is_kernel_thread)
    return out->Integer(tree::Process::kCmdlineIsComm, true);
  for (const std::string_view argument : Split(cmdline.substr(name.size()), " "))
    out->Bytes(tree::Process::kCmdline, argument);
}

}  // namespace

WireWriter DescribeTasks(const TraceModel& trace, int64_t ts, std::optional<int64_t> told_ts) {
  // Without events of their lives, two tasks that had one ID both seem to live.
  std::unordered_set<int64_t> pids = {0};
  std::unordered_set<int64_t> tids = {0};
  const auto is_news = [&](const auto& task) {
    return LivesAt(task, ts) && !(told_ts && LivesAt(task, *told_ts));
  };
  WireWriter tasks;
  for (const ProcessRow& process : trace.processes) {
    if (is_news(process) && pids.insert(process.pid).second)
      tasks.Message(tree::kProcesses, [&] { WriteProcess(trace, process, &tasks); });
  }
  for (const ThreadRow& thread : trace.threads) {
    const ProcessRow* const process =
        thread.upid == kNone ? nullptr : &trace.processes[thread.upid];
    if (!is_news(thread) || (process != nullptr && !LivesAt(*process, ts)) ||
        !tids.insert(thread.tid).second)
      continue;
    tasks.Message(tree::kThreads, [&] {
      tasks.Integer(tree::Thread::kTid, thread.tid);
      tasks.Integer(tree::Thread::kTgid, process == nullptr ? thread.tid : process->pid);
      if (thread.name != StringId::kNull)
        tasks.Bytes(tree::Thread::kName, trace.strings[thread.name]);
    });
  }
  WireWriter packet;
  packet.Integer(fields::TracePacket::kTimestamp, ts);
  packet.Bytes(fields::TracePacket::kProcessTree, tasks.bytes());
  return packet;
}

WireWriter DescribeSizes(const TraceModel& trace, const Selection& selection, int64_t ts) {
  std::vector<std::optional<double>> latest(trace.tracks.size());
  for (const CounterRow row : trace.counters) {
    if (row.ts < ts) latest[row.track] = row.value;
  }
  // By process ID.
  std::map<int64_t, WireWriter> sizes;
  for (size_t id = 0; id < latest.size(); ++id) {
    const TrackRow& track = trace.tracks[id];
    if (!latest[id] || track.owner.kind != Owner::Kind::kProcess) continue;
    const ProcessRow& process = trace.processes[track.owner.id];
    const auto* const counter =
        std::ranges::find(kPolledCounters, trace.strings[track.name], &PolledCounter::name);
    if (counter != std::end(kPolledCounters) && LivesAt(process, ts) &&
        selection.HasPid(process.pid))
      sizes[process.pid].Integer(counter->field, static_cast<int64_t>(*latest[id]) / counter->unit);
  }
  WireWriter packet;
  packet.Integer(fields::TracePacket::kTimestamp, ts);
  packet.Message(fields::TracePacket::kProcessStats, [&] {
    for (const auto& process : sizes) {
      packet.Message(fields::ProcessStats::kProcesses, [&] {
        packet.Integer(polled::kPid, process.first);
        packet.Append(process.second.bytes());
      });
    }
  });
  return packet;
}

}  // namespace tracerd
