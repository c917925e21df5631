// What the probes send the service: a packet, and what the service must know to keep it.

#ifndef TRACERD_TRANSPORT_RECORD_H_
#define TRACERD_TRANSPORT_RECORD_H_

#include <cstdint>
#include <string_view>

namespace tracerd {

enum class RecordKind : uint8_t {
  kData,
  // Needed to read later data, so every file of the recording gets it. A non-zero key replaces
  // the earlier state with that key.
  kState,
  // Like kState, with a thread ID as its key.
  kName,
  // No packet: the thread with this key appears in no later data.
  kForgetName,
};

enum StateKey : uint32_t { kPermanentState = 0, kClockState, kDmaBufState };

struct RecordHeader {
  uint32_t size = 0;
  RecordKind kind = RecordKind::kData;
  uint8_t buffer = 0;
  uint16_t unused = 0;
  // For kData, how many kernel events it holds.
  uint32_t events_or_key = 0;

  uint32_t events() const { return kind == RecordKind::kData ? events_or_key : 0; }
};

struct Record {
  RecordHeader header;
  // As in a file: with the tag and the length of Trace.packet.
  std::string_view packet;
};

}  // namespace tracerd

#endif  // TRACERD_TRANSPORT_RECORD_H_
