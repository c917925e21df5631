#include "transport/shared_ring.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <cstring>

#include "base/clock.h"
#include "protos/varint.h"

namespace tracerd {
namespace {

// The positions come first, in as much room as the largest page.
constexpr size_t kPositionsSize = 64 << 10;

}  // namespace

Result<UniqueFd> SharedRing::CreateMemory() {
  UniqueFd memory(memfd_create("tracerd-ring", MFD_CLOEXEC));
  if (!memory.valid() || ftruncate(memory.get(), kPositionsSize + kCapacity) != 0) {
    return ErrnoError("cannot create shared memory");
  }
  return memory;
}

Result<SharedRing> SharedRing::Map(int memory, UniqueFd doorbell) {
  constexpr int kReadWrite = PROT_READ | PROT_WRITE;
  SharedRing ring;
  ASSIGN_OR_RETURN(ring.mapping_, Mapping::Create(kPositionsSize + 2 * kCapacity, kReadWrite,
                                                  MAP_SHARED, memory, "shared memory"));
  ring.positions_ = reinterpret_cast<Positions*>(ring.mapping_.data());
  ring.data_ = ring.mapping_.data() + kPositionsSize;
  if (mmap(ring.data_ + kCapacity, kCapacity, kReadWrite, MAP_SHARED | MAP_FIXED, memory,
           kPositionsSize) == MAP_FAILED) {
    return ErrnoError("cannot map shared memory");
  }
  ring.doorbell_ = std::move(doorbell);
  return ring;
}

char* SharedRing::Reserve(size_t size) {
  const uint32_t used = next_ - positions_->released.load();
  if (sizeof(RecordHeader) + size > kCapacity - used) return nullptr;
  return data_ + next_ % kCapacity + sizeof(RecordHeader);
}

void SharedRing::Commit(const RecordHeader& header) {
  std::memcpy(data_ + next_ % kCapacity, &header, sizeof(header));
  next_ += sizeof(header) + header.size;
  positions_->written.store(next_, std::memory_order_release);
  if (next_ - announced_ >= kCapacity / 4) WakeReader();
}

bool SharedRing::WaitForRoom(size_t size, int timeout_ms) {
  const auto now_ms = [] { return static_cast<int64_t>(BootNanos() / kNanosPerMilli); };
  const int64_t deadline_ms = now_ms() + timeout_ms;
  WakeReader();
  while (true) {
    positions_->writer_waits.store(true);
    if (Reserve(size) != nullptr) return true;
    const int left_ms = timeout_ms < 0 ? -1 : static_cast<int>(deadline_ms - now_ms());
    if (timeout_ms >= 0 && left_ms <= 0) return false;
    pollfd bell{doorbell_.get(), POLLIN, 0};
    if (poll(&bell, 1, left_ms) > 0 && !ClearDoorbell()) return false;
  }
}

void SharedRing::WakeReader() {
  if (std::exchange(announced_, next_) != next_) RingDoorbell();
}

std::optional<Record> SharedRing::Next() {
  const uint32_t available = positions_->written.load(std::memory_order_acquire) - next_;
  if (available < sizeof(RecordHeader) || available > kCapacity) return std::nullopt;
  const char* start = data_ + next_ % kCapacity;
  const auto header = LoadUnaligned<RecordHeader>(start);
  if (header.size > available - sizeof(header)) return std::nullopt;
  next_ += sizeof(header) + header.size;
  return Record{header, {start + sizeof(header), header.size}};
}

void SharedRing::Release() {
  positions_->released.store(next_);
  if (positions_->writer_waits.exchange(false)) RingDoorbell();
}

void SharedRing::RingDoorbell() { send(doorbell_.get(), "", 1, MSG_DONTWAIT | MSG_NOSIGNAL); }

bool SharedRing::ClearDoorbell() {
  char rings[256];
  const ssize_t size = recv(doorbell_.get(), rings, sizeof(rings), MSG_DONTWAIT);
  return size > 0 || (size < 0 && (errno == EAGAIN || errno == EINTR));
}

}  // namespace tracerd
