#include "transport/packet_sink.h"

#include <algorithm>
#include <cstring>

#include "protos/field_numbers.h"

namespace tracerd {
namespace {

// The kernel's rings cover this wait. It is made once for each stall, since it holds up the
// other recordings too.
constexpr int kPatienceMs = 200;
constexpr size_t kMaxWaitingSize = 256 << 10;

}  // namespace

PacketSink::PacketSink(SharedRing ring, uint32_t sequence_id, uint8_t state_buffer)
    : ring_(std::move(ring)), sequence_id_(sequence_id), state_buffer_(state_buffer) {}

std::string PacketSink::Wrap(const WireWriter& fields) const {
  WireWriter trace;
  trace.Message(fields::Trace::kPacket, [&] {
    trace.Append(fields.bytes());
    trace.Integer(fields::TracePacket::kTrustedPacketSequenceId, sequence_id_);
  });
  return trace.bytes();
}

bool PacketSink::WriteData(uint8_t buffer, uint64_t time, const WireWriter& fields) {
  const std::string packet = Wrap(fields);
  char* room = Reserve(packet.size());
  if (room == nullptr) {
    CountGap();
    return false;
  }
  packet.copy(room, packet.size());
  Commit({.size = static_cast<uint32_t>(packet.size()),
          .buffer = buffer,
          .first_time = time,
          .last_time = time});
  return true;
}

void PacketSink::WritePermanentState(const WireWriter& fields, uint64_t needed_from) {
  Enqueue({.kind = RecordKind::kState, .buffer = state_buffer_, .first_time = needed_from},
          Wrap(fields));
}

bool PacketSink::WriteState(StateKey key, uint64_t needed_from, const WireWriter& fields,
                            std::optional<uint8_t> buffer) {
  return TryEnqueue({.kind = RecordKind::kState,
                     .buffer = buffer.value_or(state_buffer_),
                     .key = key,
                     .first_time = needed_from},
                    fields);
}

void PacketSink::WriteLatestState(StateKey key, uint64_t needed_from, const WireWriter& fields) {
  WriteWaiting();
  const auto outdated =
      std::ranges::find(waiting_, key, [](const Waiting& waiting) { return waiting.header.key; });
  if (waiting_size_ > kMaxWaitingSize && outdated != waiting_.end()) {
    waiting_size_ -= outdated->packet.size();
    waiting_.erase(outdated);
    CountGap();
  }
  Enqueue(
      {.kind = RecordKind::kState, .buffer = state_buffer_, .key = key, .first_time = needed_from},
      Wrap(fields));
}

void PacketSink::ForgetState(StateKey key) {
  Enqueue({.kind = RecordKind::kForget, .buffer = state_buffer_, .key = key}, "");
}

bool PacketSink::WriteBaseline(uint8_t buffer, StateKey key, uint64_t time,
                               const WireWriter& fields) {
  return TryEnqueue(
      {.kind = RecordKind::kBaseline, .buffer = buffer, .key = key, .first_time = time}, fields);
}

void PacketSink::ForgetBaseline(uint8_t buffer, StateKey key, uint64_t held_until) {
  Enqueue({.kind = RecordKind::kForget, .buffer = buffer, .key = key, .last_time = held_until}, "");
}

void PacketSink::CountGap() { ++losses_[{fields::Loss::Cause::kServiceTooSlow, 0}].gaps; }

void PacketSink::MarkTime(uint64_t time) {
  Enqueue({.kind = RecordKind::kTime, .last_time = time}, "");
}

bool PacketSink::TryEnqueue(const RecordHeader& header, const WireWriter& fields) {
  if (!WriteWaiting() && waiting_size_ > kMaxWaitingSize) return false;
  Enqueue(header, Wrap(fields));
  return true;
}

void PacketSink::Enqueue(RecordHeader header, std::string packet) {
  if (packet.size() > SharedRing::kMaxPacketSize) {
    CountGap();
    return;
  }
  header.size = static_cast<uint32_t>(packet.size());
  waiting_size_ += packet.size();
  waiting_.push_back({header, std::move(packet)});
  WriteWaiting();
}

bool PacketSink::WriteWaiting() {
  for (; !waiting_.empty(); waiting_.pop_front()) {
    const Waiting& next = waiting_.front();
    char* room = MakeRoom(next.packet.size());
    if (room == nullptr) return false;
    next.packet.copy(room, next.packet.size());
    ring_.Commit(next.header);
    waiting_size_ -= next.packet.size();
  }
  return true;
}

char* PacketSink::MakeRoom(size_t size) {
  if (ring_.Reserve(size) == nullptr) {
    if (is_stalled_ && !waits_without_limit_) return nullptr;
    is_stalled_ = !ring_.WaitForRoom(size, waits_without_limit_ ? -1 : kPatienceMs);
  } else if (ring_.Reserve(SharedRing::kCapacity / 2) != nullptr) {
    is_stalled_ = false;
  }
  return ring_.Reserve(size);
}

char* PacketSink::Reserve(size_t size) {
  return size <= SharedRing::kMaxPacketSize && WriteWaiting() ? MakeRoom(size) : nullptr;
}

void PacketSink::Publish() {
  WriteWaiting();
  ring_.WakeReader();
}

}  // namespace tracerd
