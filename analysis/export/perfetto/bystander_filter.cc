#include "analysis/export/perfetto/bystander_filter.h"

#include <algorithm>
#include <span>

#include "analysis/export/perfetto/command_lines.h"
#include "analysis/export/perfetto/copy_field.h"
#include "analysis/names/process_names.h"
#include "base/credentials/credentials.h"
#include "base/strings.h"
#include "protos/field_numbers.h"

namespace tracerd {
namespace {

namespace packet_field = fields::TracePacket;
namespace own = fields::TracerdPacket;

// Each of Android's users has a range of IDs, with the same place in it for an app.
constexpr int64_t kUidsPerUser = 100'000;

// Perfetto's, which tracerq does not read.
constexpr uint32_t kBattery = 38, kPowerRails = 40, kGpuCounters = 52, kCpuInfo = 67;

// These tell of the machine or of the recording. Events have been cut already.
constexpr uint32_t kPublicFields[] = {packet_field::kFtraceEvents,
                                      packet_field::kClockSnapshot,
                                      packet_field::kSysStats,
                                      packet_field::kTraceConfig,
                                      packet_field::kFtraceStats,
                                      packet_field::kTraceStats,
                                      packet_field::kSystemInfo,
                                      packet_field::kTrigger,
                                      packet_field::kCloneSnapshotTrigger,
                                      packet_field::kTracePacketDefaults,
                                      packet_field::kServiceEvent,
                                      packet_field::kGpuMemTotalEvent,
                                      packet_field::kSynchronizationMarker,
                                      kBattery,
                                      kPowerRails,
                                      kGpuCounters,
                                      kCpuInfo};
// These have numbers, the kernel's own names, and no more of a process than its ID and its name.
constexpr uint32_t kPublicOwnFields[] = {
    own::kEventSchema, own::kKernelSymbol, own::kUnavailableEvent, own::kLoss,
    own::kEarlierLoss, own::kDmabufSource, own::kDmabufInventory,  own::kFileBounds,
    own::kHost,        own::kMeminfoLine,  own::kHiddenMemory,     own::kPageSampling,
    own::kPageStack,   own::kOomStack,     own::kRssSteps,         own::kStackCounts,
    own::kHeapCost,    own::kEndedProcess, own::kBootEnd};

bool IsAmong(std::span<const uint32_t> numbers, uint32_t number) {
  return std::ranges::find(numbers, number) != numbers.end();
}

void CopyWithout(std::initializer_list<uint32_t> numbers, MessageView message, WireWriter* out) {
  message.ForEach([&](const WireField& field) {
    if (!IsAmong(numbers, field.number)) CopyField(field, out);
  });
}

// Copies the message, but of the messages in it only those that `keeps` accepts.
template <typename Keeps>
void CopyWithSomeEntries(const WireField& message, const Keeps& keeps, WireWriter* out) {
  out->Message(message.number, [&] {
    MessageView(message.bytes).ForEach([&](const WireField& field) {
      if (field.type != WireType::kBytes || keeps(MessageView(field.bytes))) CopyField(field, out);
    });
  });
}

bool ClearsState(MessageView packet) {
  return packet.Integer(packet_field::kIncrementalStateCleared) != 0 ||
         (packet.Integer(packet_field::kSequenceFlags) &
          packet_field::SequenceFlags::kSeqIncrementalStateCleared) != 0;
}

// A note tells what was not recorded, so it stays. But it may name anybody's file or mount.
std::string WithoutPaths(std::string_view note) {
  std::vector<std::string> words;
  for (const std::string_view word : Split(note, " "))
    words.emplace_back(word.find('/') == std::string_view::npos ? word : kMask);
  return Join(words, " ");
}

}  // namespace

BystanderFilter::BystanderFilter(const TraceModel* trace, const Window& window)
    : trace_(trace), window_(window) {
  for (uint32_t upid = 0; upid < trace->processes.size(); ++upid) {
    upids_.emplace(trace->processes[upid].pid, upid);
    const std::optional<int64_t> uid = trace->processes[upid].uid;
    if (uid && window.HasProcess(upid)) app_ids_.insert(*uid % kUidsPerUser);
  }
  for (const FactRow& row : trace->memory.facts) {
    const auto* const move = std::get_if<fact::Move>(&row.fact);
    if (move == nullptr || !window.HasProcess(move->upid)) continue;
    for (uint32_t id = move->cgroup; id != kNone; id = trace->cgroups[id].parent)
      cgroups_.insert(trace->strings[trace->cgroups[id].path]);
  }
  const uint32_t chosen = window_.cgroup;
  for (uint32_t id = 0; id < trace->cgroups.size() && chosen != kNone; ++id) {
    if (trace->IsInCgroup(id, chosen) || trace->IsInCgroup(chosen, id))
      cgroups_.insert(trace->strings[trace->cgroups[id].path]);
  }
}

bool BystanderFilter::IsChosen(int64_t pid, int64_t ts) const {
  uint32_t found = kNone;
  for (auto [next, end] = upids_.equal_range(pid); next != end; ++next) {
    const ProcessRow& process = trace_->processes[next->second];
    // A late event can bring an ID back as a process without a name.
    if (found == kNone || (process.start_ts <= ts && process.name != StringId::kNull))
      found = next->second;
  }
  return found != kNone && window_.HasProcess(found);
}

WireWriter BystanderFilter::Filter(MessageView packet) {
  ts_ = packet.Integer(packet_field::kTimestamp);
  sequence_ = &stacks_[packet.Integer(packet_field::kTrustedPacketSequenceId)];
  if (ClearsState(packet)) *sequence_ = {};
  const bool is_by_chosen = packet.Has(packet_field::kTrustedPid) &&
                            IsChosen(packet.Integer(packet_field::kTrustedPid), ts_);

  WireWriter interned;
  packet.ForEachMessage(packet_field::kInternedData, [&](MessageView data) {
    data.ForEach([&](const WireField& field) {
      if (UsedStacks::Holds(field.number)) {
        sequence_->Define(field.number, MessageView(field.bytes));
      } else if (is_by_chosen || field.number == fields::InternedData::kKernelSymbols) {
        CopyField(field, &interned);
      }
    });
  });
  WireWriter content;
  // Times, flags and the IDs of the sequence.
  WireWriter envelope;
  packet.ForEach([&](const WireField& field) {
    if (field.type != WireType::kBytes) return CopyField(field, &envelope);
    if (field.number != packet_field::kInternedData) FilterField(field, is_by_chosen, &content);
  });
  interned.Append(sequence_->TakeDue().bytes());

  WireWriter kept;
  if (!interned.empty()) {
    kept.Bytes(packet_field::kInternedData, interned.bytes());
    build_ids_.insert(sequence_->build_ids().begin(), sequence_->build_ids().end());
  }
  kept.Append(content.bytes());
  const bool tells_of_sequence =
      ClearsState(packet) || packet.Has(packet_field::kPreviousPacketDropped);
  if (!kept.empty() || tells_of_sequence) kept.Append(envelope.bytes());
  return kept;
}

void BystanderFilter::FilterField(const WireField& field, bool is_by_chosen, WireWriter* out) {
  const MessageView message(field.bytes);
  switch (field.number) {
    case packet_field::kProcessTree:
      return out->Message(field.number, [&] {
        message.ForEach([&](const WireField& row) {
          if (row.number != fields::ProcessTree::kProcesses) return CopyField(row, out);
          out->Message(row.number, [&] { FilterProcess(MessageView(row.bytes), out); });
        });
      });
    case packet_field::kProcessStats: {
      const auto is_chosen = [&](MessageView process) {
        return IsChosen(process.Integer(fields::ProcessStats::Process::kPid), ts_);
      };
      return CopyWithSomeEntries(field, is_chosen, out);
    }
    case packet_field::kPackagesList: {
      const auto is_chosen = [&](MessageView package) {
        return app_ids_.contains(package.Integer(fields::PackagesList::PackageInfo::kUid));
      };
      return CopyWithSomeEntries(field, is_chosen, out);
    }
    case packet_field::kProfilePacket:
      return out->Message(field.number, [&] { FilterProfile(message, out); });
    case packet_field::kPerfSample:
      // Without a process, it counts lost samples.
      if (message.Has(fields::PerfSample::kPid) &&
          !IsChosen(message.Integer(fields::PerfSample::kPid), ts_))
        return;
      if (message.Has(fields::PerfSample::kCallstackIid))
        sequence_->UseCallstack(message.Integer(fields::PerfSample::kCallstackIid));
      return CopyField(field, out);
    case packet_field::kModuleSymbols:
      if (build_ids_.contains(message.Text(fields::ModuleSymbols::kBuildId))) CopyField(field, out);
      return;
    case packet_field::kTracerd: {
      WireWriter kept;
      message.ForEach([&](const WireField& part) { FilterOwnField(part, &kept); });
      if (!kept.empty()) out->Bytes(field.number, kept.bytes());
      return;
    }
    default:
      if (is_by_chosen || IsAmong(kPublicFields, field.number)) CopyField(field, out);
  }
}

// The ID does not tell whose command line it is: another process may have had that ID, and a child
// has its parent's until `exec`. So only the last one of a chosen process stays.
void BystanderFilter::FilterProcess(MessageView process, WireWriter* out) const {
  namespace field = fields::ProcessTree::Process;
  std::vector<std::string> arguments = ReadArguments(process, field::kCmdline);
  std::erase(arguments, "");
  const std::string command_line = Join(arguments, " ");
  for (auto [next, end] = upids_.equal_range(process.Integer(field::kPid)); next != end; ++next) {
    const std::string_view last = trace_->strings[trace_->processes[next->second].cmdline];
    if (window_.HasProcess(next->second) && Split(last, " ") == Split(command_line, " "))
      return out->Append(process.bytes());
  }
  const bool is_chosen = IsChosen(process.Integer(field::kPid), ts_);
  CopyWithout({field::kCmdline, field::kCmdlineIsComm, field::kUid}, process, out);
  if (is_chosen && process.Has(field::kUid)) CopyField(process.Find(field::kUid), out);
  if (arguments.empty()) return;
  // A name such as "ksoftirqd/0" is no path.
  const bool is_kernels_name =
      process.Integer(field::kCmdlineIsComm) != 0 || process.Integer(field::kIsKthread) != 0;
  const std::string& first = arguments.front();
  out->Bytes(field::kCmdline, is_kernels_name ? WithoutTitle(first) : NameFile(first));
  out->Integer(field::kCmdlineIsComm, true);
}

void BystanderFilter::FilterProfile(MessageView profile, WireWriter* out) {
  namespace dump_field = fields::ProfilePacket::ProcessHeapSamples;
  sequence_->DefineFrom(profile);
  profile.ForEach([&](const WireField& field) {
    if (field.type != WireType::kBytes) return CopyField(field, out);
    const MessageView dump(field.bytes);
    if (field.number != fields::ProfilePacket::kProcessDumps ||
        !IsChosen(dump.Integer(dump_field::kPid), ts_))
      return;
    dump.ForEachMessage(dump_field::kSamples, [&](MessageView sample) {
      sequence_->UseCallstack(sample.Integer(fields::ProfilePacket::HeapSample::kCallstackId));
    });
    CopyField(field, out);
  });
}

void BystanderFilter::FilterOwnField(const WireField& field, WireWriter* out) const {
  const MessageView message(field.bytes);
  switch (field.number) {
    case own::kSubject:
      return out->Message(field.number, [&] { FilterSubject(message, out); });
    case own::kProcessCgroup:
      if (IsChosen(message.Integer(fields::ProcessCgroup::kPid), ts_) &&
          cgroups_.contains(message.Text(fields::ProcessCgroup::kPath)))
        CopyField(field, out);
      return;
    case own::kCgroupUsage:
      if (cgroups_.contains(message.Text(fields::CgroupUsage::kPath))) CopyField(field, out);
      return;
    case own::kPageOwner:
      return FilterOwner(message, out);
    case own::kMemoryInventory:
      return out->Message(field.number, [&] {
        message.ForEachMessage(fields::MemoryInventory::kItem,
                               [&](MessageView item) { FilterItem(item, out); });
      });
    case own::kMemoryNote:
      return out->Bytes(field.number, WithoutPaths(field.bytes));
    default:
      if (field.type != WireType::kBytes || IsAmong(kPublicOwnFields, field.number))
        CopyField(field, out);
  }
}

// The command's name stays, so that a gate on the export still knows whether it failed.
void BystanderFilter::FilterSubject(MessageView subject, WireWriter* out) const {
  const std::vector<std::string> words = ReadArguments(subject, fields::Subject::kCommand);
  const std::optional<int64_t> pid = trace_->FindMetadataNumber("command_pid");
  if (words.empty() || (pid && IsChosen(*pid, INT64_MIN))) return out->Append(subject.bytes());
  CopyWithout({fields::Subject::kCommand}, subject, out);
  out->Bytes(fields::Subject::kCommand, NameFile(words.front()));
}

void BystanderFilter::FilterOwner(MessageView owner, WireWriter* out) const {
  namespace field = fields::PageOwner;
  // One without a process is the kernel's, or says that an owner has ended.
  if (owner.Has(field::kPid) &&
      !IsChosen(owner.Integer(field::kPid), owner.Integer(field::kSinceTs)))
    return;
  out->Message(own::kPageOwner, [&] {
    if (cgroups_.contains(owner.Text(field::kCgroup))) return out->Append(owner.bytes());
    CopyWithout({field::kCgroup}, owner, out);
  });
}

// A file's name stays only if a chosen process has it open or mapped.
void BystanderFilter::FilterItem(MessageView item, WireWriter* out) const {
  namespace field = fields::MemoryInventory::Item;
  namespace kind = fields::MemoryInventory::Kind;
  constexpr uint32_t kKernelsKinds[] = {kind::kSlabCache, kind::kReclaimableSlabCache,
                                        kind::kVmallocAreas};
  bool is_kept = IsAmong(kKernelsKinds, item.Integer(field::kKind));
  item.ForEach([&](const WireField& holder) {
    is_kept |=
        holder.number == field::kHolderPid && IsChosen(static_cast<int32_t>(holder.value), ts_);
  });
  if (is_kept) out->Bytes(fields::MemoryInventory::kItem, item.bytes());
}

}  // namespace tracerd
