// The packets that the service writes itself.

#ifndef TRACERD_DAEMON_OUTPUT_SERVICE_PACKETS_H_
#define TRACERD_DAEMON_OUTPUT_SERVICE_PACKETS_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "protos/loss_tally.h"
#include "protos/wire_writer.h"
#include "transport/record.h"

namespace tracerd {

// Whole packets as in a file. Snapshots share them with the buffer that goes on.
using SharedPackets = std::shared_ptr<const std::string>;

// `fields` are those of a TracePacket.
SharedPackets ServicePacket(const WireWriter& fields);

// These return no bytes if there is nothing to say. A time of zero is left out.
SharedPackets LossPacket(const LossTally& losses);
SharedPackets EarlierLossPacket(const LossTally& losses);
SharedPackets BoundsPacket(uint64_t start_time, uint64_t end_time);

SharedPackets EndOfFilePacket();

// The same packet, with that timestamp.
SharedPackets Stamp(std::string_view packet, uint64_t time);

// What is lost with one record of data.
LossCount LossOf(const RecordHeader& header);

}  // namespace tracerd

#endif  // TRACERD_DAEMON_OUTPUT_SERVICE_PACKETS_H_
