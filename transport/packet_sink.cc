#include "transport/packet_sink.h"

#include <cstring>

#include "protos/field_numbers.h"

namespace tracerd {
namespace {

// The kernel's rings cover this wait. It is made once for each stall, since it holds up the
// other recordings too.
constexpr int kPatienceMs = 200;
constexpr size_t kMaxWaitingSize = 256 << 10;
constexpr std::pair<uint32_t, uint32_t> kTooSlow{fields::Loss::Cause::kServiceTooSlow, 0};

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

void PacketSink::WriteData(uint8_t buffer, const WireWriter& fields) {
  const std::string packet = Wrap(fields);
  char* room = Reserve(packet.size());
  if (room == nullptr) {
    ++losses_[kTooSlow].gaps;
    return;
  }
  packet.copy(room, packet.size());
  Commit(buffer, packet.size(), 0);
}

void PacketSink::WriteState(const WireWriter& fields, StateKey key) {
  if (key != kPermanentState && waiting_size_ > kMaxWaitingSize) return;
  Enqueue(RecordKind::kState, key, Wrap(fields));
}

bool PacketSink::WriteName(int32_t tid, const WireWriter& fields) {
  if (!WriteWaiting() && waiting_size_ > kMaxWaitingSize) return false;
  Enqueue(RecordKind::kName, tid, Wrap(fields));
  return true;
}

void PacketSink::ForgetName(int32_t tid) { Enqueue(RecordKind::kForgetName, tid, ""); }

void PacketSink::Enqueue(RecordKind kind, uint32_t key, std::string packet) {
  if (packet.size() > SharedRing::kMaxPacketSize) {
    ++losses_[kTooSlow].gaps;
    return;
  }
  waiting_size_ += packet.size();
  const RecordHeader header{static_cast<uint32_t>(packet.size()), kind, state_buffer_, 0, key};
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

void PacketSink::Commit(uint8_t buffer, size_t size, uint32_t events) {
  ring_.Commit({static_cast<uint32_t>(size), RecordKind::kData, buffer, 0, events});
}

void PacketSink::Publish() {
  WriteWaiting();
  ring_.WakeReader();
}

}  // namespace tracerd
