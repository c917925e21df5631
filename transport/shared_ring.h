// The memfd ring in which one recording's packets go from the probes process to the service.
// Its memory is mapped twice in a row, so every record is contiguous.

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

// Each process has its own object, and uses either the writing half or the reading half.
class SharedRing {
 public:
  static constexpr uint32_t kCapacity = 2 << 20;
  static constexpr uint32_t kMaxPacketSize = kCapacity / 2;

  static Result<UniqueFd> CreateMemory();
  // `doorbell` is one end of a socket pair, on which each side wakes the other.
  static Result<SharedRing> Map(int memory, UniqueFd doorbell);

  // Room for a packet, or null. It stays the same place until Commit.
  char* Reserve(size_t size);
  void Commit(const RecordHeader& header);
  // False if the time runs out or the reader has gone. A negative time has no end.
  bool WaitForRoom(size_t size, int timeout_ms);
  // Unless the reader has been told of everything.
  void WakeReader();

  // The record stays valid until Release.
  std::optional<Record> Next();
  void Release();

  int doorbell() const { return doorbell_.get(); }
  // False if the other side has gone.
  bool ClearDoorbell();

 private:
  struct Positions {
    alignas(64) std::atomic<uint32_t> written;
    alignas(64) std::atomic<uint32_t> released;
    std::atomic<bool> writer_waits;
  };

  void RingDoorbell();

  Mapping mapping_;
  UniqueFd doorbell_;
  Positions* positions_ = nullptr;
  char* data_ = nullptr;
  // Where this side writes, or reads, next. Positions wrap at 2^32.
  uint32_t next_ = 0;
  uint32_t announced_ = 0;
};

}  // namespace tracerd

#endif  // TRACERD_TRANSPORT_SHARED_RING_H_
