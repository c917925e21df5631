#include "transport/shared_ring.h"

#include <poll.h>
#include <sys/socket.h>

#include <bit>
#include <cstring>

#include "base/clock.h"
#include "protos/varint.h"

namespace tracerd {
namespace {

static_assert(std::has_single_bit(SharedRing::kCapacity), "the capacity must divide 2^32");

// The room for the positions. The ring after them is mapped on its own, so it must start on a page
// boundary, and the largest pages are of this size.
constexpr size_t kPositionsSize = 64 << 10;
constexpr uint32_t kBytesPerWakeUp = SharedRing::kCapacity / 4;

int64_t NowMs() { return static_cast<int64_t>(BootNanos() / kNanosPerMilli); }

// The bytes from one position to a later one. Empty if no ring could hold that many, which means
// that one of the two is damaged.
std::optional<uint32_t> Distance(uint32_t from, uint32_t to) {
  const uint32_t distance = to - from;
  if (distance > SharedRing::kCapacity) return std::nullopt;
  return distance;
}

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
  // This reaches past the end of the memory, to claim the addresses for the second copy.
  ASSIGN_OR_RETURN(ring.mapping_, Mapping::Create(kPositionsSize + 2 * kCapacity, kReadWrite,
                                                  MAP_SHARED, memory, "shared memory"));
  ring.positions_ = reinterpret_cast<Positions*>(ring.mapping_.data());
  ring.data_ = ring.mapping_.data() + kPositionsSize;
  const void* const second_copy = mmap(ring.data_ + kCapacity, kCapacity, kReadWrite,
                                       MAP_SHARED | MAP_FIXED, memory, kPositionsSize);
  if (second_copy == MAP_FAILED) return ErrnoError("cannot map shared memory");
  ring.doorbell_ = std::move(doorbell);
  return ring;
}

char* SharedRing::Reserve(size_t size) {
  const std::optional<uint32_t> used = Distance(positions_->released.load(), next_);
  const bool has_room = used && sizeof(RecordHeader) + size <= kCapacity - *used;
  return has_room ? AddressOf(next_) + sizeof(RecordHeader) : nullptr;
}

void SharedRing::Commit(const RecordHeader& header) {
  std::memcpy(AddressOf(next_), &header, sizeof(header));
  next_ += sizeof(header) + header.size;
  // A reader that sees this position also sees the record before it.
  positions_->written.store(next_, std::memory_order_release);
  const uint32_t unannounced = next_ - announced_;
  if (unannounced >= kBytesPerWakeUp) WakeReader();
}

bool SharedRing::WaitForRoom(size_t size, int timeout_ms) {
  const bool has_deadline = timeout_ms >= 0;
  const int64_t deadline_ms = NowMs() + timeout_ms;
  WakeReader();
  while (true) {
    // The writer sets the flag and then looks for room. Release makes room and then looks at the
    // flag. So at least one sees what the other did, and no wake-up is missed. This relies on the
    // atomics' default, sequentially consistent order.
    positions_->writer_waits.store(true);
    if (Reserve(size) != nullptr) return true;

    const int left_ms = has_deadline ? static_cast<int>(deadline_ms - NowMs()) : -1;
    if (has_deadline && left_ms <= 0) return false;
    const bool is_reader_there = SleepOnDoorbell(left_ms);
    if (!is_reader_there) return false;
  }
}

void SharedRing::WakeReader() {
  if (announced_ == next_) return;
  announced_ = next_;
  RingDoorbell();
}

std::optional<Record> SharedRing::Next() {
  const uint32_t written = positions_->written.load(std::memory_order_acquire);
  const std::optional<uint32_t> unread = Distance(next_, written);
  if (!unread || *unread < sizeof(RecordHeader)) return std::nullopt;

  // A copy, so that the writer cannot change the size once it has been checked.
  const auto header = LoadUnaligned<RecordHeader>(AddressOf(next_));
  const bool is_packet_whole = header.size <= *unread - sizeof(header);
  if (!is_packet_whole) return std::nullopt;

  const std::string_view packet(AddressOf(next_) + sizeof(header), header.size);
  next_ += sizeof(header) + header.size;
  return Record{header, packet};
}

void SharedRing::Release() {
  positions_->released.store(next_);
  const bool was_writer_waiting = positions_->writer_waits.exchange(false);
  if (was_writer_waiting) RingDoorbell();
}

// A failure is harmless: either the socket is full of earlier rings, or nobody is left to wake.
void SharedRing::RingDoorbell() {
  constexpr char kRing = 0;
  send(doorbell_.get(), &kRing, sizeof(kRing), MSG_DONTWAIT | MSG_NOSIGNAL);
}

bool SharedRing::SleepOnDoorbell(int timeout_ms) {
  pollfd bell{.fd = doorbell_.get(), .events = POLLIN};
  const bool is_readable = poll(&bell, 1, timeout_ms) > 0;
  return is_readable ? ClearDoorbell() : true;
}

bool SharedRing::ClearDoorbell() {
  char rings[256];
  const ssize_t size = recv(doorbell_.get(), rings, sizeof(rings), MSG_DONTWAIT);
  const bool has_rung = size > 0;
  const bool is_silent = size < 0 && (errno == EAGAIN || errno == EINTR);
  return has_rung || is_silent;
}

}  // namespace tracerd
