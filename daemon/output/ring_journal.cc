#include "daemon/output/ring_journal.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/clock.h"
#include "base/files.h"
#include "probes/procfs/procfs.h"
#include "protos/field_numbers.h"

namespace tracerd {
namespace {

using persistent::JournalEntry;

constexpr double kWearBetweenCheckpoints = 0.25;
constexpr uint64_t kPartsOfRingForCheckpoint = 4;
// Each look reads a file for each CPU.
constexpr uint64_t kLeastLookPeriodMs = 100;
constexpr uint64_t kLookPeriodForEachCpuMs = 4;

void AddPacket(Position position, const Record& record, JournalEntry* entry) {
  const RecordHeader& header = record.header;
  JournalEntry::Packet* const packet = entry->add_packet();
  packet->set_position(position);
  packet->set_kind(header.kind == RecordKind::kData    ? JournalEntry::Packet::DATA
                   : header.kind == RecordKind::kState ? JournalEntry::Packet::STATE
                                                       : JournalEntry::Packet::BASELINE);
  packet->set_time(std::max(header.first_time, header.last_time));
  if (header.key.topic == StateTopic::kTaskName) packet->set_tid(header.key.id);
  if (header.key.topic == StateTopic::kTaskEnd) packet->set_ended_tid(header.key.id);
  if (header.events != 0) packet->set_events(header.events);
  packet->set_bytes(std::string(record.packet));
}

// A small ring has no room for inventories, stacks and the owners of pages.
bool IsEssential(StateTopic topic) {
  using enum StateTopic;
  return topic == kPermanent || topic == kClocks || topic == kTaskName || topic == kTaskEnd ||
         topic == kProcessSizes || topic == kCgroup;
}

}  // namespace

Result<std::unique_ptr<RingJournal>> RingJournal::Open(EventLoop* loop, const std::string& instance,
                                                       std::string_view config) {
  ASSIGN_OR_RETURN(UniqueFd markers, OpenFile(instance + kRawMarkerFile, O_WRONLY));
  auto journal = std::make_unique<RingJournal>(loop, instance, std::move(markers));
  WireWriter packet;
  packet.Bytes(fields::TracePacket::kTraceConfig, config);
  if (!config.empty()) journal->AcceptOwnState(packet);
  return journal;
}

RingJournal::RingJournal(EventLoop* loop, const std::string& instance, UniqueFd markers)
    : markers_(std::move(markers)),
      encoder_(Procfs().BootId()),
      wear_(instance),
      wear_timer_(Watch::Timer(loop, [this] {
        if (wear_.Measure() >= kWearBetweenCheckpoints) WriteCheckpoint();
      })) {
  wear_timer_.StartInStep(std::max(kLeastLookPeriodMs, kLookPeriodForEachCpuMs * wear_.cpus()));
}

void RingJournal::Accept(const Record& record) {
  // The ring is the one buffer.
  Record own = record;
  own.header.buffer = 0;
  const RecordKind kind = own.header.kind;
  const Position position = next_position_++;
  if (kind == RecordKind::kData || kind == RecordKind::kState) AddPacket(position, own, &batch_);
  if (kind == RecordKind::kData || kind == RecordKind::kTime) return;
  // Only the present's baselines are written, so none is kept once it is replaced.
  own.header.last_time = 0;
  state_.Apply(position, own, {.first = last_checkpoint_});
}

void RingJournal::EndBatch() {
  if (batch_.packet().empty()) return;
  Write(encoder_.Encode(std::exchange(batch_, {}), BootNanos()));
}

void RingJournal::AcceptOwnState(const WireWriter& fields) {
  Accept({{.kind = RecordKind::kState}, *ServicePacket(fields)});
}

void RingJournal::CountLoss(uint32_t cause, uint32_t cpu, LossCount count) {
  // That is the ring in which the probes only listen.
  if (cause == fields::Loss::Cause::kKernelOverrun) return;
  losses_[{cause, cpu}].Add(count);
  Accept({{.first_time = BootNanos()}, *LossPacket(losses_)});
}

void RingJournal::OnProbesReplaced() {
  CountLoss(fields::Loss::Cause::kProbesRestarted, 0, {.gaps = 1});
  state_.ForgetKeyed(next_position_);
}

JournalEntry RingJournal::MakeCheckpoint(bool is_brief) const {
  const auto select_since = [this](Position first) {
    const Stretch stretch{.first = first};
    return state_.Select({&stretch, 1});
  };
  JournalEntry entry;
  entry.set_is_checkpoint(true);
  std::set<Position> added;
  const auto add = [&](const StoredRecord& stored, bool is_outdated) {
    if (is_brief && !IsEssential(stored.header.key.topic)) return;
    if (!added.insert(stored.position).second) return;
    AddPacket(stored.position, {stored.header, *stored.packet}, &entry);
    if (is_outdated) entry.mutable_packet()->rbegin()->set_is_outdated(true);
  };
  for (const StoredRecord& stored : select_since(next_position_)) add(stored, false);
  for (const StoredRecord& stored : select_since(last_checkpoint_)) {
    if (stored.header.kind == RecordKind::kState) add(stored, true);
  }
  return entry;
}

void RingJournal::WriteCheckpoint() {
  if (!losses_.empty()) Accept({{.first_time = BootNanos()}, *LossPacket(losses_)});
  EndBatch();
  JournalEntry checkpoint = MakeCheckpoint(/*is_brief=*/false);
  if (encoder_.Measure(checkpoint) > wear_.ring_size() / kPartsOfRingForCheckpoint)
    checkpoint = MakeCheckpoint(/*is_brief=*/true);
  Write(encoder_.Encode(std::move(checkpoint), BootNanos()));
  last_checkpoint_ = next_position_;
  state_.DropUnneeded(0, last_checkpoint_);
  // Its own markers must not call for the next one.
  wear_.Reset();
}

void RingJournal::Write(const std::vector<std::string>& markers) const {
  for (const std::string& marker : markers) {
    // The ring is off once the recording has stopped, and while the probes are replaced.
    if (write(markers_.get(), marker.data(), marker.size()) < 0) return;
  }
}

}  // namespace tracerd
