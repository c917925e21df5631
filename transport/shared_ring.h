// The ring of shared memory in which one recording's packets go from the probes to the service.
//
// The two are separate processes, and a socket between them would copy every packet twice. Here the
// writer builds a packet in place, and the reader uses it from there.
//
// A record is a RecordHeader and a packet. Two shared *positions* count the bytes of records since
// the start: how many the writer has written, and how many the reader has released. Each side
// changes only its own, so there is no lock. The bytes between them are in use, and a position lies
// in the ring at its value modulo the capacity.
//
// A record that runs over the ring's end would be in two pieces, so the ring is mapped twice in a
// row. For example, with a capacity of 8, `released` at 14 and `written` at 19:
//
//   offset    0 1 2 3 4 5 6 7 | 0 1 2 3 4 5 6 7     the same memory again
//   content   c d e . . . a b | c d e . . . a b
//                         ^^^^^^^^^^^               the record "abcde", in one piece
//
// Positions wrap at 2^32. That is a multiple of the capacity, so neither their places in the ring
// nor their unsigned differences are disturbed.
//
// Neither side spins. Each wakes the other with a byte on a socket, the *doorbell*, which also
// tells it when the other process has gone.

#ifndef TRACERD_TRANSPORT_SHARED_RING_H_
#define TRACERD_TRANSPORT_SHARED_RING_H_

#include <atomic>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/mapping.h"
#include "base/status.h"
#include "base/unique_fd.h"
#include "transport/record.h"

namespace tracerd {

// One side's view of a ring. It serves one thread, either as the writer or as the reader. Whatever
// the other side does to the positions and headers, it stays inside the ring's memory.
class SharedRing {
 public:
  static constexpr uint32_t kCapacity = 2 << 20;
  static constexpr uint32_t kMaxPacketSize = kCapacity / 2;

  // The memory of an empty ring, for both sides to map.
  static Result<UniqueFd> CreateMemory();
  // `doorbell` is this side's end of a socket pair.
  static Result<SharedRing> Map(int memory, UniqueFd doorbell);

  // For the writer:

  // Room for a packet, or null if the ring is too full. It stays the same place until Commit.
  char* Reserve(size_t size);
  // Passes on the first `header.size` bytes of that room. To save system calls, it wakes the reader
  // only when a quarter of the ring has been filled since the last time.
  void Commit(const RecordHeader& header);
  // False if the time runs out or the reader has gone. A negative time has no end.
  bool WaitForRoom(size_t size, int timeout_ms);
  // Does nothing if the reader has been told of every record.
  void WakeReader();

  // For the reader:

  // The next record, which stays valid until Release. Empty if there is none, or it is damaged.
  std::optional<Record> Next();
  // Gives back the room of all the records that Next has returned.
  void Release();

  // For both:

  // Readable when the other side has rung, or has gone.
  int doorbell() const { return doorbell_.get(); }
  // False if the other side has gone.
  bool ClearDoorbell();

 private:
  static constexpr size_t kCacheLineSize = 64;

  // The start of the shared memory. A cache line for each position keeps one side's stores from
  // slowing the other's.
  struct Positions {
    alignas(kCacheLineSize) std::atomic<uint32_t> written;
    alignas(kCacheLineSize) std::atomic<uint32_t> released;
    // Asks the reader to ring at its next Release.
    std::atomic<bool> writer_waits;
  };

  char* AddressOf(uint32_t position) const { return data_ + position % kCapacity; }
  void RingDoorbell();
  // Returns after a ring, a signal or the timeout. False if the other side has gone.
  bool SleepOnDoorbell(int timeout_ms);

  Mapping mapping_;
  UniqueFd doorbell_;
  Positions* positions_ = nullptr;
  char* data_ = nullptr;
  // The position at which this side writes, or reads, next.
  uint32_t next_ = 0;
  // The writer's position when it last woke the reader.
  uint32_t announced_ = 0;
};

}  // namespace tracerd

#endif  // TRACERD_TRANSPORT_SHARED_RING_H_
