#include "probes/persistent/journal_replay.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "probes/own_packet.h"
#include "protos/message_view.h"

namespace tracerd {
namespace {

using persistent::JournalEntry;
using Packet = JournalEntry::Packet;

// A quiet CPU's ring can have entries from long before the start. They count as far back as none
// between them is missing, which might have told of a task's end.
std::span<const JournalEntry> FindCurrentEntries(const RescuedRing& ring) {
  const std::vector<JournalEntry>& all = ring.journal();
  if (all.empty()) return {};
  const uint64_t start_time = ring.start_time();
  size_t first = all.size() - 1;
  while (first > 0 && (all[first - 1].time() >= start_time ||
                       all[first - 1].number() + 1 == all[first].number()))
    --first;
  return std::span(all).subspan(first);
}

// By position. A baseline stands in for data that has been overwritten.
std::map<uint64_t, const Packet*> SelectPackets(std::span<const JournalEntry> entries) {
  std::map<uint64_t, const Packet*> packets;
  for (const JournalEntry& entry : entries) {
    for (const Packet& packet : entry.packet()) {
      const bool is_overwritten =
          entries.front().number() != 0 && packet.time() < entries.front().time();
      if (packet.kind() != Packet::BASELINE || is_overwritten) packets[packet.position()] = &packet;
    }
  }
  return packets;
}

std::string Restamp(std::string_view packet, uint64_t time) {
  WireWriter out;
  out.Message(fields::Trace::kPacket, [&] {
    out.Append(MessageView(packet).Text(fields::Trace::kPacket));
    out.Integer(fields::TracePacket::kTimestamp, time);
  });
  return out.bytes();
}

// The packet keeps the sequence that it had.
void Write(const Packet& packet, uint64_t start_time, uint8_t buffer, PacketSink* sink) {
  if (packet.has_ended_tid()) return;
  const bool is_baseline = packet.kind() == Packet::BASELINE;
  const uint64_t time = is_baseline ? std::max(packet.time(), start_time) : packet.time();
  const std::string bytes = is_baseline ? Restamp(packet.bytes(), time) : packet.bytes();
  char* const room = sink->Reserve(bytes.size());
  if (room == nullptr) return sink->CountGap();
  bytes.copy(room, bytes.size());
  const bool is_state = packet.kind() == Packet::STATE;
  sink->Commit({.size = static_cast<uint32_t>(bytes.size()),
                .kind = is_state ? RecordKind::kState : RecordKind::kData,
                .buffer = buffer,
                .events = packet.events(),
                .first_time = time,
                .last_time = is_state ? 0 : time});
}

// Those that only a quiet CPU's old events, or an outdated name, tell of. Their exits have been
// overwritten.
std::set<int32_t> FindTasksThatEndedUnseen(const RescuedRing& ring, uint64_t start_time) {
  std::set<int32_t> early;
  std::set<int32_t> later = {0};
  for (const auto& [number, cpu] : ring.cpus()) {
    for (const RescuedRecord& record : cpu.records) {
      const RescuedEvent& event = ring.events().at(LoadUnaligned<uint16_t>(record.bytes.data()));
      const RecordFields fields(event.format, record.bytes);
      std::set<int32_t>& tasks = record.time < start_time ? early : later;
      tasks.insert(static_cast<int32_t>(fields.Integer("common_pid")));
      if (event.name.name == "task_newtask")
        tasks.insert(static_cast<int32_t>(fields.Integer("pid")));
    }
  }
  // A name can be looked up after the exit, so their times tell which holds.
  std::map<int32_t, uint64_t> named_at;
  std::map<int32_t, uint64_t> exited_at;
  for (const auto& [position, packet] : SelectPackets(FindCurrentEntries(ring))) {
    early.insert(packet->tid());
    if (!packet->is_outdated()) named_at[packet->tid()] = packet->time();
    if (packet->has_ended_tid()) exited_at[packet->ended_tid()] = packet->time();
  }
  for (const auto& [tid, time] : named_at) {
    if (time > exited_at[tid]) later.insert(tid);
  }
  std::erase_if(early, [&](int32_t tid) { return later.contains(tid); });
  return early;
}

void WriteStart(const RescuedRing& ring, uint64_t start_time, uint8_t buffer, PacketSink* sink) {
  WireWriter bounds;
  bounds.Integer(fields::FileBounds::kStartTs, start_time);
  sink->WritePermanentState(OwnPacket(std::nullopt, fields::TracerdPacket::kFileBounds, bounds));
  if (!HasCheckpoint(ring)) return;
  for (const int32_t tid : FindTasksThatEndedUnseen(ring, start_time)) {
    WireWriter end;
    end.Integer(fields::EndedProcess::kPid, tid);
    sink->WriteData(buffer, start_time,
                    OwnPacket(start_time, fields::TracerdPacket::kEndedProcess, end));
  }
}

}  // namespace

bool HasCheckpoint(const RescuedRing& ring) {
  return std::ranges::any_of(FindCurrentEntries(ring), &JournalEntry::is_checkpoint);
}

void ReplayJournal(const RescuedRing& ring, uint8_t buffer, PacketSink* sink) {
  if (!HasCheckpoint(ring)) {
    for (const std::string& fields : ring.boot().head()) {
      WireWriter packet;
      packet.Append(fields);
      sink->WritePermanentState(packet);
    }
  }
  const uint64_t start_time = ring.start_time();
  const std::span<const JournalEntry> entries = FindCurrentEntries(ring);
  for (const auto& [position, packet] : SelectPackets(entries))
    Write(*packet, std::min(start_time, entries.front().time()), buffer, sink);
  if (start_time != 0) WriteStart(ring, start_time, buffer, sink);
}

}  // namespace tracerd
