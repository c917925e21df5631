#include "probes/change_writer.h"

#include "protos/field_numbers.h"

namespace tracerd {
namespace {

constexpr size_t kFullPacketSize = 8 << 10;

}  // namespace

ChangeWriter::ChangeWriter(PacketSink* sink, uint8_t buffer, StateTopic topic,
                           MakePacket make_packet)
    : sink_(sink), buffer_(buffer), topic_(topic), make_packet_(std::move(make_packet)) {}

ChangeWriter::MakePacket ChangeWriter::InField(uint32_t packet_field) {
  return [packet_field](std::optional<uint64_t> time, const WireWriter& values) {
    WireWriter packet;
    if (time) packet.Integer(fields::TracePacket::kTimestamp, *time);
    packet.Bytes(packet_field, values.bytes());
    return packet;
  };
}

void ChangeWriter::Set(int32_t id, uint64_t time, WireWriter value) {
  Withdraw(id, time);
  waiting_[id] = {time, std::move(value), /*needs_baseline=*/true};
}

void ChangeWriter::Repeat(int32_t id, uint64_t time, WireWriter value) {
  waiting_.try_emplace(id, Change{time, std::move(value)});
}

void ChangeWriter::End(int32_t id, uint64_t time, WireWriter value) {
  Withdraw(id, time);
  waiting_[id] = {time, std::move(value)};
}

void ChangeWriter::Withdraw(int32_t id, uint64_t held_until) {
  if (with_baseline_.erase(id) != 0) sink_->ForgetBaseline(buffer_, {topic_, id}, held_until);
  if (const auto change = waiting_.find(id); change != waiting_.end())
    change->second.needs_baseline = false;
}

void ChangeWriter::Write() {
  // Baselines come first: a ring that loses the data must have lost its place before them too.
  if (!WriteBaselines()) return;
  while (has_waiting() && WriteOnePacket()) continue;
}

bool ChangeWriter::WriteBaselines() {
  for (auto& [id, change] : waiting_) {
    if (!change.needs_baseline) continue;
    if (!sink_->WriteBaseline(buffer_, {topic_, id}, change.time,
                              make_packet_(std::nullopt, change.value))) {
      sink_->CountGap();
      return false;
    }
    change.needs_baseline = false;
    with_baseline_.insert(id);
  }
  return true;
}

// A packet has one time, so it takes only neighbours that changed together.
bool ChangeWriter::WriteOnePacket() {
  const uint64_t time = waiting_.begin()->second.time;
  WireWriter values;
  auto next = waiting_.begin();
  for (; next != waiting_.end(); ++next) {
    if (next->second.time != time || values.bytes().size() > kFullPacketSize) break;
    values.Append(next->second.value.bytes());
  }
  if (!sink_->WriteData(buffer_, time, make_packet_(time, values))) return false;
  waiting_.erase(waiting_.begin(), next);
  return true;
}

}  // namespace tracerd
