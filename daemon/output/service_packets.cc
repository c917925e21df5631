#include "daemon/output/service_packets.h"

#include "protos/field_numbers.h"
#include "protos/message_view.h"
#include "protos/trace_format.h"

namespace tracerd {
namespace {

SharedPackets OwnPacket(const WireWriter& own_fields) {
  if (own_fields.empty()) return std::make_shared<std::string>();
  WireWriter out;
  out.Bytes(fields::TracePacket::kTracerd, own_fields.bytes());
  return ServicePacket(out);
}

SharedPackets PacketOfLosses(uint32_t field, const LossTally& losses) {
  WireWriter out;
  for (const auto& loss : losses) {
    out.Message(field, [&] {
      const auto& [cause, cpu] = loss.first;
      out.Integer(fields::Loss::kCause, cause);
      out.Integer(fields::Loss::kCpu, cpu);
      out.Integer(fields::Loss::kEvents, loss.second.events);
      out.Integer(fields::Loss::kGaps, loss.second.gaps);
    });
  }
  return OwnPacket(out);
}

SharedPackets PacketWith(std::string_view packet_fields, uint32_t field, uint64_t value) {
  WireWriter out;
  out.Message(fields::Trace::kPacket, [&] {
    out.Append(packet_fields);
    out.Integer(field, value);
  });
  return std::make_shared<std::string>(out.bytes());
}

}  // namespace

SharedPackets ServicePacket(const WireWriter& fields) {
  return PacketWith(fields.bytes(), fields::TracePacket::kTrustedPacketSequenceId,
                    kServiceSequence);
}

SharedPackets LossPacket(const LossTally& losses) {
  return PacketOfLosses(fields::TracerdPacket::kLoss, losses);
}

SharedPackets EarlierLossPacket(const LossTally& losses) {
  return PacketOfLosses(fields::TracerdPacket::kEarlierLoss, losses);
}

SharedPackets BoundsPacket(uint64_t start_time, uint64_t end_time) {
  WireWriter bounds;
  if (start_time != 0) bounds.Integer(fields::FileBounds::kStartTs, start_time);
  if (end_time != 0) bounds.Integer(fields::FileBounds::kEndTs, end_time);
  WireWriter out;
  if (!bounds.empty()) out.Bytes(fields::TracerdPacket::kFileBounds, bounds.bytes());
  return OwnPacket(out);
}

SharedPackets EndOfFilePacket() {
  WireWriter out;
  out.Integer(fields::TracerdPacket::kEndOfFile, true);
  return OwnPacket(out);
}

SharedPackets Stamp(std::string_view packet, uint64_t time) {
  return PacketWith(MessageView(packet).Text(fields::Trace::kPacket),
                    fields::TracePacket::kTimestamp, time);
}

LossCount LossOf(const RecordHeader& header) {
  return header.events == 0 ? LossCount{.gaps = 1} : LossCount{.events = header.events};
}

}  // namespace tracerd
