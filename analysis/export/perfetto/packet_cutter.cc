#include "analysis/export/perfetto/packet_cutter.h"

#include <algorithm>
#include <span>
#include <unordered_set>

#include "analysis/export/perfetto/copy_field.h"
#include "analysis/export/perfetto/present.h"
#include "protos/field_numbers.h"

namespace tracerd {
namespace {

namespace packet_field = fields::TracePacket;
namespace own = fields::TracerdPacket;
namespace clocks = fields::ClockSnapshot::Clock::BuiltinClocks;

// Perfetto's, which tracerq does not read.
constexpr uint32_t kProcessDescriptor = 43, kThreadDescriptor = 44, kPackagesList = 47;
constexpr uint32_t kTrackDescriptor = 60, kCpuInfo = 67;

// These say where a packet belongs, and alone are no reason to keep it.
constexpr uint32_t kEnvelope[] = {
    packet_field::kTrustedUid, packet_field::kTrustedPid, packet_field::kTrustedPacketSequenceId,
    packet_field::kMachineId,  packet_field::kTimestamp,  packet_field::kTimestampClockId};

// These hold at any time.
constexpr uint32_t kDescriptions[] = {packet_field::kClockSnapshot,
                                      packet_field::kInternedData,
                                      packet_field::kSequenceFlags,
                                      packet_field::kIncrementalStateCleared,
                                      packet_field::kFirstPacketOnSequence,
                                      packet_field::kTracePacketDefaults,
                                      packet_field::kTraceConfig,
                                      packet_field::kSystemInfo,
                                      packet_field::kServiceEvent,
                                      packet_field::kModuleSymbols,
                                      packet_field::kFtraceStats,
                                      packet_field::kTraceStats,
                                      kProcessDescriptor,
                                      kThreadDescriptor,
                                      kPackagesList,
                                      kTrackDescriptor,
                                      kCpuInfo};
constexpr uint32_t kOwnDescriptions[] = {
    own::kEventSchema,  own::kKernelSymbol, own::kUnavailableEvent,
    own::kLoss,         own::kDmabufSource, own::kKernelCodeChanged,
    own::kHost,         own::kPageSampling, own::kPageStack,
    own::kMemoryNote,   own::kRssSteps,     own::kHeapCost,
    own::kHeapLetGoPid, own::kBootEnd};
// These tell of one file of a series.
constexpr uint32_t kFileFrame[] = {own::kFormatVersion, own::kEarlierLoss, own::kFileBounds,
                                   own::kPromisesEnd, own::kEndOfFile};

bool IsAmong(std::span<const uint32_t> numbers, uint32_t number) {
  return std::ranges::find(numbers, number) != numbers.end();
}

WireWriter RepeatMeminfo(MessageView counters, int64_t ts) {
  WireWriter packet;
  packet.Integer(packet_field::kTimestamp, ts);
  packet.Message(packet_field::kSysStats, [&] {
    counters.ForEachMessage(fields::SysStats::kMeminfo, [&](MessageView line) {
      packet.Bytes(fields::SysStats::kMeminfo, line.bytes());
    });
  });
  return packet;
}

}  // namespace

PacketCutter::PacketCutter(const TraceModel* trace, const Window& window, bool cuts_processes)
    : trace_(trace),
      window_(window),
      selection_(trace, window, cuts_processes),
      bundles_(&selection_) {
  for (const ThreadRow& thread : trace->threads) threads_.emplace(thread.tid, &thread);
}

int64_t PacketCutter::Clamp(int64_t ts) const {
  return std::clamp(ts, window_.from_ts, window_.to_ts);
}

void PacketCutter::NoteClocks(MessageView snapshot) {
  namespace reading = fields::ClockSnapshot::Clock;
  std::map<int64_t, uint64_t> times;
  snapshot.ForEachMessage(fields::ClockSnapshot::kClocks, [&](MessageView clock) {
    times[clock.Integer(reading::kClockId)] = clock.Find(reading::kTimestamp).value;
  });
  if (!times.contains(clocks::kBoottime)) return;
  for (const auto& [id, time] : times)
    clock_offsets_[id] = static_cast<int64_t>(times[clocks::kBoottime] - time);
}

std::optional<int64_t> PacketCutter::TimeOf(MessageView packet) {
  if (packet.Has(packet_field::kClockSnapshot))
    NoteClocks(packet.Message(packet_field::kClockSnapshot));
  int64_t& default_clock = default_clocks_[packet.Integer(packet_field::kTrustedPacketSequenceId)];
  if (packet.Has(packet_field::kTracePacketDefaults))
    default_clock = packet.Message(packet_field::kTracePacketDefaults)
                        .Integer(fields::TracePacketDefaults::kTimestampClockId);
  const int64_t clock = packet.Has(packet_field::kTimestampClockId)
                            ? packet.Integer(packet_field::kTimestampClockId)
                            : default_clock;
  if (!packet.Has(packet_field::kTimestamp) || clock > clocks::kBuiltinClockMaxId)
    return std::nullopt;
  return static_cast<int64_t>(packet.Find(packet_field::kTimestamp).value + clock_offsets_[clock]);
}

WireWriter PacketCutter::Cut(MessageView packet) {
  const std::optional<int64_t> ts = TimeOf(packet);
  const bool is_outside = ts && !selection_.HasTime(*ts);
  const bool is_earlier = is_outside && *ts < window_.from_ts;
  if (const MessageView counters = packet.Message(packet_field::kSysStats);
      is_earlier && *ts >= meminfo_.ts && counters.Has(fields::SysStats::kMeminfo))
    meminfo_ = {*ts, counters.bytes()};
  // A heap profile lists only what has changed, so the earlier ones are needed, at their own times.
  const bool is_earlier_profile = is_earlier && packet.Has(packet_field::kProfilePacket);
  WireWriter kept;
  WireWriter envelope;
  packet.ForEach([&](const WireField& field) {
    const bool only_asks_for_state =
        field.number == packet_field::kSequenceFlags &&
        field.value == packet_field::SequenceFlags::kSeqNeedsIncrementalState;
    if (IsAmong(kEnvelope, field.number) || only_asks_for_state) {
      CopyField(field, &envelope);
    } else if (field.number == packet_field::kTracerd) {
      CutOwn(MessageView(field.bytes), is_outside ? ts : std::nullopt, &kept);
    } else if (!is_outside || is_earlier_profile || field.number == packet_field::kFtraceEvents ||
               IsAmong(kDescriptions, field.number)) {
      CutSelected(field, ts.value_or(0), &kept);
    }
  });
  if (kept.empty()) return kept;
  kept.Append(envelope.bytes());
  if (is_outside && !is_earlier_profile) {
    // Of a repeated field, the last counts.
    kept.Integer(packet_field::kTimestamp, Clamp(*ts));
    kept.Integer(packet_field::kTimestampClockId, clocks::kBoottime);
  }
  return kept;
}

void PacketCutter::CutSelected(const WireField& field, int64_t ts, WireWriter* out) {
  const MessageView message(field.bytes);
  const bool is_cut = selection_.cuts_time() || selection_.cuts_processes();
  if (field.number == packet_field::kProcessTree) return CompleteThreads(message, ts, out);
  if (field.number == packet_field::kTraceConfig && file_count_ > 1) return;
  if (!is_cut) return CopyField(field, out);
  switch (field.number) {
    case packet_field::kFtraceEvents:
      if (const WireWriter bundle = bundles_.Cut(message, clock_offsets_[clocks::kMonotonicRaw]);
          !bundle.empty())
        out->Bytes(field.number, bundle.bytes());
      return;
    // A cut is another trace.
    case packet_field::kTraceUuid:
      return;
    default:
      return CopyField(field, out);
  }
}

const ProcessRow* PacketCutter::ProcessOf(int64_t tid, int64_t ts) const {
  for (auto [next, end] = threads_.equal_range(tid); next != end; ++next) {
    const ThreadRow& thread = *next->second;
    if (thread.upid != kNone && LivesAt(thread, ts)) return &trace_->processes[thread.upid];
  }
  return nullptr;
}

// Text and trace.dat name only threads, and often not their processes. Perfetto would put such a
// thread in process 0, and does not name a process after its main thread.
void PacketCutter::CompleteThreads(MessageView tree, int64_t ts, WireWriter* out) const {
  namespace thread_field = fields::ProcessTree::Thread;
  namespace process_field = fields::ProcessTree::Process;
  WireWriter rows;
  tree.ForEach([&](const WireField& field) {
    if (field.number != fields::ProcessTree::kThreads) return CopyField(field, &rows);
    const MessageView thread(field.bytes);
    const int64_t tid = thread.Integer(thread_field::kTid);
    const ProcessRow* const process = ProcessOf(tid, ts);
    rows.Message(field.number, [&] {
      rows.Append(field.bytes);
      if (!thread.Has(thread_field::kTgid))
        rows.Integer(thread_field::kTgid, process == nullptr ? tid : process->pid);
    });
    if (process == nullptr || process->pid != tid || process->cmdline != StringId::kNull ||
        process->name == StringId::kNull)
      return;
    rows.Message(fields::ProcessTree::kProcesses, [&] {
      rows.Integer(process_field::kPid, tid);
      if (process->parent_upid != kNone)
        rows.Integer(process_field::kPpid, trace_->processes[process->parent_upid].pid);
      // Its last name: no later one would replace this.
      rows.Bytes(process_field::kCmdline, trace_->strings[process->name]);
      rows.Integer(process_field::kCmdlineIsComm, true);
    });
  });
  out->Bytes(packet_field::kProcessTree, rows.bytes());
}

void PacketCutter::CutOwn(MessageView message, std::optional<int64_t> outside_ts, WireWriter* out) {
  WireWriter kept;
  const auto cut_subject = [&](const WireField& part) {
    const bool names_processes = part.number == fields::Subject::kTracedPid ||
                                 part.number == fields::Subject::kFollowsForks ||
                                 part.number == fields::Subject::kCgroup;
    if (!names_processes || !selection_.cuts_processes()) CopyField(part, &kept);
  };
  message.ForEach([&](const WireField& field) {
    if (outside_ts && *outside_ts < window_.from_ts) Remember(field, *outside_ts);
    // Moved to the end of the cut, that would end all the owners that it has.
    const bool restarts_sampling_later =
        field.number == own::kPageSampling && outside_ts > window_.to_ts;
    if (IsAmong(kFileFrame, field.number)) {
      JoinFiles(field, &kept);
    } else if (field.number == own::kSubject) {
      kept.Message(field.number, [&] { MessageView(field.bytes).ForEach(cut_subject); });
    } else if (!outside_ts ||
               (IsAmong(kOwnDescriptions, field.number) && !restarts_sampling_later)) {
      CopyField(field, &kept);
    }
  });
  if (!kept.empty()) out->Bytes(packet_field::kTracerd, kept.bytes());
}

// The files of a series become one, with the head of the first. DescribeEnd closes it.
void PacketCutter::JoinFiles(const WireField& field, WireWriter* out) {
  if (field.number == own::kFormatVersion && ++file_count_ > 1)
    out->Integer(own::kKernelCodeChanged, true);
  has_bounds_ |= field.number == own::kFileBounds;
  if (file_count_ <= 1 && field.number != own::kFileBounds && field.number != own::kEndOfFile)
    CopyField(field, out);
}

void PacketCutter::Remember(const WireField& field, int64_t ts) {
  const MessageView message(field.bytes);
  std::string subject;
  if (field.number == own::kPageSampling) sampling_began_ts_ = std::max(sampling_began_ts_, ts);
  if (field.number == own::kCgroupUsage) {
    subject = message.Text(fields::CgroupUsage::kPath);
  } else if (field.number == own::kPageOwner) {
    subject = std::to_string(message.Integer(fields::PageOwner::kId));
  } else if (field.number == own::kProcessCgroup) {
    subject = std::to_string(message.Integer(fields::ProcessCgroup::kPid));
  } else if (field.number == own::kMeminfoLine) {
    subject = message.Text(fields::MeminfoLine::kName);
  } else if (field.number != own::kMemoryInventory && field.number != own::kHiddenMemory) {
    return;
  }
  Latest& latest = latest_[{field.number, subject}];
  if (ts >= latest.ts) latest = {ts, field.bytes};
}

// Its bounds, the processes that it is of, and whether it is whole.
WireWriter PacketCutter::DescribeEnd() const {
  const bool ends_early = trace_->stats.entries().contains({"trace_ends_early", std::nullopt});
  WireWriter packet;
  packet.Message(packet_field::kTracerd, [&] {
    if (!ends_early) packet.Integer(own::kEndOfFile, true);
    if (selection_.cuts_time() || has_bounds_) {
      packet.Message(own::kFileBounds, [&] {
        packet.Integer(fields::FileBounds::kStartTs, Clamp(trace_->start_ts));
        packet.Integer(fields::FileBounds::kEndTs, window_.end_ts);
      });
    }
    packet.Message(own::kSubject, [&] {
      for (const int64_t pid : selection_.pids()) packet.Integer(fields::Subject::kTracedPid, pid);
    });
  });
  return packet;
}

// What held where the time was cut.
std::vector<WireWriter> PacketCutter::DescribeEdges() const {
  std::vector<WireWriter> packets;
  // A name is read a little after its task is born, so it may have been cut off.
  if (window_.has_end())
    packets.push_back(
        DescribeTasks(*trace_, window_.to_ts,
                      window_.has_start() ? std::optional(window_.from_ts) : std::nullopt));
  if (!window_.has_start()) return packets;
  packets.push_back(DescribeTasks(*trace_, window_.from_ts, std::nullopt));
  packets.push_back(DescribeSizes(*trace_, selection_, window_.from_ts));
  if (!meminfo_.message.empty())
    packets.push_back(RepeatMeminfo(MessageView(meminfo_.message), window_.from_ts));

  std::unordered_set<std::string> living;
  for (const ProcessRow& process : trace_->processes) {
    if (LivesAt(process, window_.from_ts)) living.insert(std::to_string(process.pid));
  }
  for (const auto& [key, latest] : latest_) {
    const uint32_t field = key.first;
    const std::string_view message = latest.message;
    if (field == own::kProcessCgroup && !living.contains(key.second)) continue;
    if (field == own::kPageOwner && latest.ts < sampling_began_ts_) continue;
    WireWriter& packet = packets.emplace_back();
    packet.Integer(packet_field::kTimestamp, window_.from_ts);
    packet.Message(packet_field::kTracerd, [&] { packet.Bytes(field, message); });
  }
  return packets;
}

std::vector<WireWriter> PacketCutter::Finish() const {
  std::vector<WireWriter> packets = DescribeEdges();
  packets.push_back(DescribeEnd());
  return packets;
}

}  // namespace tracerd
