// What the probes send the service: a packet, and what the service must know to keep it.

#ifndef TRACERD_TRANSPORT_RECORD_H_
#define TRACERD_TRANSPORT_RECORD_H_

#include <cstdint>
#include <string_view>

namespace tracerd {

enum class RecordKind : uint8_t {
  // What happened between `first_time` and `last_time`. It goes to one file of a series.
  kData,
  // What a reader needs for the data from `first_time` on, such as a format or a name. It goes to
  // each file that has such data, and replaces the state with its key.
  kState,
  // State that the data beside it says too, such as a process's size at `first_time`. It goes only
  // to the head of a file that lacks that data. Its packet has no timestamp, and gets the head's.
  kBaseline,
  // No packet: no later data needs the state with this key. A baseline held until `last_time`.
  kForget,
  // No packet: the sources have been told to hand over all that happened before `last_time`.
  kTime,
};

// What a piece of state is about. A new kind of state needs only a name here.
enum class StateTopic : uint8_t {
  // Never replaced or forgotten.
  kPermanent,
  kClocks,
  kDmaBufs,
  // By thread ID.
  kTaskName,
  // An empty piece, for a persistent recording: the task has gone, and its name is still needed.
  kTaskEnd,
  // By process ID. The first is a copy of the name, for polls that go to a buffer of their own.
  kPolledName,
  kProcessSizes,
  kMemoryInventory,
  kStackCounts,
  // The rest are by an ID of their source's.
  kPageStack,
  kPageOwner,
  kCgroup,
  kCodeModule,
  kFrame,
  kCallstack,
  kHeldSite,
};

struct StateKey {
  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 sees the 0 in the generated body.
  auto operator<=>(const StateKey&) const = default;

  StateTopic topic = StateTopic::kPermanent;
  int32_t id = 0;
};

struct RecordHeader {
  // Of the packet.
  uint32_t size = 0;
  RecordKind kind = RecordKind::kData;
  // Of the config's buffers, the one that data goes to, or whose data needs this state.
  uint8_t buffer = 0;
  StateKey key;
  // How many kernel events the data holds.
  uint32_t events = 0;
  // On the boot clock.
  uint64_t first_time = 0;
  uint64_t last_time = 0;
};

struct Record {
  RecordHeader header;
  // As in a file: with the tag and the length of Trace.packet.
  std::string_view packet;
};

}  // namespace tracerd

#endif  // TRACERD_TRANSPORT_RECORD_H_
