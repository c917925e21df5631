#ifndef TRACERD_PROBES_OWN_PACKET_H_
#define TRACERD_PROBES_OWN_PACKET_H_

#include <cstdint>
#include <optional>

#include "protos/field_numbers.h"
#include "protos/wire_writer.h"

namespace tracerd {

// A TracePacket that has `message` as that field of its TracerdPacket. A baseline has no time.
inline WireWriter OwnPacket(std::optional<uint64_t> time, uint32_t field,
                            const WireWriter& message) {
  WireWriter packet;
  if (time) packet.Integer(fields::TracePacket::kTimestamp, *time);
  packet.Message(fields::TracePacket::kTracerd, [&] { packet.Bytes(field, message.bytes()); });
  return packet;
}

}  // namespace tracerd

#endif  // TRACERD_PROBES_OWN_PACKET_H_
