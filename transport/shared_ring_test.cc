#include "transport/shared_ring.h"

#include <gtest/gtest.h>
#include <poll.h>
#include <unistd.h>

#include <chrono>
#include <cstring>
#include <future>
#include <string>

#include "test/or_throw.h"
#include "transport/channel.h"

namespace tracerd {
namespace {

using std::chrono::milliseconds;
using std::chrono::steady_clock;

constexpr size_t kCapacity = SharedRing::kCapacity;
// Reached only by a test that fails.
constexpr int kLongWaitMs = 10'000;

// The packet of a record that takes this much of the ring.
constexpr size_t PacketSizeFor(size_t record_size) { return record_size - sizeof(RecordHeader); }

// Bytes that differ by their place and by the seed, so that a shifted or stale packet shows.
std::string Pattern(size_t size, size_t seed = 0) {
  std::string bytes(size, '\0');
  for (size_t i = 0; i < size; ++i) bytes[i] = static_cast<char>((seed + i) % 251);
  return bytes;
}

bool HasRung(const SharedRing& side, int timeout_ms = 0) {
  pollfd bell{.fd = side.doorbell(), .events = POLLIN};
  return poll(&bell, 1, timeout_ms) == 1;
}

class SharedRingTest : public testing::Test {
 protected:
  // Where the positions lie in the shared memory.
  enum Position : off_t { kWritten = 0, kReleased = 64 };

  SharedRingTest() : memory_(OrThrow(SharedRing::CreateMemory())) {
    SocketPair bell = OrThrow(MakeSocketPair());
    writer_ = OrThrow(SharedRing::Map(memory_.get(), std::move(bell.near)));
    reader_ = OrThrow(SharedRing::Map(memory_.get(), std::move(bell.far)));
  }

  // False if there is no room.
  bool Write(std::string_view packet, uint8_t buffer = 0) {
    char* const room = writer_.Reserve(packet.size());
    if (room == nullptr) return false;
    packet.copy(room, packet.size());
    writer_.Commit({.size = static_cast<uint32_t>(packet.size()), .buffer = buffer});
    return true;
  }

  std::optional<std::string> Read() {
    const std::optional<Record> record = reader_.Next();
    if (!record) return std::nullopt;
    return std::string(record->packet);
  }

  // Takes up `size` bytes with one record, without the cost of writing its packet.
  void Occupy(size_t size) {
    ASSERT_NE(writer_.Reserve(PacketSizeFor(size)), nullptr);
    writer_.Commit({.size = static_cast<uint32_t>(PacketSizeFor(size))});
  }

  // Moves both sides of an empty ring on by `size` bytes.
  void Advance(size_t size) {
    Occupy(size);
    ASSERT_TRUE(reader_.Next());
    reader_.Release();
  }

  void Overwrite(Position position, uint32_t value) {
    ASSERT_EQ(pwrite(memory_.get(), &value, sizeof(value), position), sizeof(value));
  }

  UniqueFd memory_;
  SharedRing writer_;
  SharedRing reader_;
};

TEST_F(SharedRingTest, RecordsArriveInOrderWithTheirHeaders) {
  ASSERT_TRUE(Write("first", 3));
  ASSERT_TRUE(Write(""));
  ASSERT_TRUE(Write("last"));
  const Record first = reader_.Next().value_or(Record{});
  EXPECT_EQ(first.packet, "first");
  EXPECT_EQ(first.header.buffer, 3);
  EXPECT_EQ(Read(), "");
  EXPECT_EQ(Read(), "last");
  EXPECT_EQ(Read(), std::nullopt);
}

TEST_F(SharedRingTest, OnlyTheCommittedPartOfAReservationIsSeen) {
  char* const room = writer_.Reserve(100);
  std::string_view("kept, dropped").copy(room, 100);
  EXPECT_EQ(writer_.Reserve(200), room);
  EXPECT_EQ(Read(), std::nullopt);
  writer_.Commit({.size = 4});
  EXPECT_EQ(Read(), "kept");
  EXPECT_EQ(Read(), std::nullopt);
}

TEST_F(SharedRingTest, ARecordIsWholeWhereverTheEndOfTheRingCutsIt) {
  const size_t record_size = sizeof(RecordHeader) + 20;
  // Each round ends one byte short of a whole turn, so the cut moves through the record.
  for (size_t cut = 0; cut <= record_size; ++cut) {
    const std::string packet = Pattern(PacketSizeFor(record_size), cut);
    ASSERT_TRUE(Write(packet));
    ASSERT_EQ(Read(), packet) << "cut after " << cut << " bytes";
    reader_.Release();
    Advance(kCapacity - record_size - 1);
  }
}

TEST_F(SharedRingTest, PositionsWrapAtFourGibibytes) {
  constexpr uint64_t kTurns = (uint64_t{1} << 32) / kCapacity;
  for (uint64_t turn = 1; turn < kTurns; ++turn) ASSERT_NO_FATAL_FAILURE(Advance(kCapacity));
  Advance(kCapacity - 100);

  // The writer's position is now past the wrap, and the reader's is before it.
  const std::string packet = Pattern(PacketSizeFor(1000));
  ASSERT_TRUE(Write(packet));
  EXPECT_NE(writer_.Reserve(PacketSizeFor(kCapacity - 1000)), nullptr);
  EXPECT_EQ(writer_.Reserve(PacketSizeFor(kCapacity - 999)), nullptr);
  EXPECT_EQ(Read(), packet);
  EXPECT_EQ(Read(), std::nullopt);
}

TEST_F(SharedRingTest, AFullRingHasRoomAgainOnlyAfterRelease) {
  const std::string packet = Pattern(PacketSizeFor(kCapacity));
  EXPECT_FALSE(Write(packet + "x"));
  ASSERT_TRUE(Write(packet));
  EXPECT_FALSE(Write(""));
  EXPECT_TRUE(Read() == packet);
  EXPECT_FALSE(Write(""));
  reader_.Release();
  EXPECT_TRUE(Write(packet));
}

TEST_F(SharedRingTest, TheReaderIsWokenForEachQuarterOfTheRing) {
  Occupy(kCapacity / 4 - 100);
  EXPECT_FALSE(HasRung(reader_));
  Occupy(100);
  EXPECT_TRUE(HasRung(reader_));
  EXPECT_TRUE(reader_.ClearDoorbell());
  Occupy(100);
  EXPECT_FALSE(HasRung(reader_));
}

TEST_F(SharedRingTest, WakeReaderRingsOnlyForNews) {
  ASSERT_TRUE(Write("news"));
  writer_.WakeReader();
  EXPECT_TRUE(HasRung(reader_));
  EXPECT_TRUE(reader_.ClearDoorbell());
  writer_.WakeReader();
  EXPECT_FALSE(HasRung(reader_));
}

TEST_F(SharedRingTest, ReleaseRingsOnlyForAWriterThatHasWaited) {
  Advance(100);
  EXPECT_FALSE(HasRung(writer_));
  Occupy(kCapacity);
  EXPECT_FALSE(writer_.WaitForRoom(1, 0));
  reader_.Release();
  EXPECT_TRUE(HasRung(writer_));
}

TEST_F(SharedRingTest, AWaitEndsWhenItsTimeIsUp) {
  Occupy(kCapacity);
  const auto start = steady_clock::now();
  EXPECT_FALSE(writer_.WaitForRoom(1, 50));
  // The deadline is rounded down to a millisecond.
  EXPECT_GE(steady_clock::now() - start, milliseconds(49));
}

TEST_F(SharedRingTest, AnEndlessWaitWakesTheReaderAndLastsUntilItReleases) {
  // Too little for Commit to wake the reader.
  Occupy(100);
  std::future<bool> has_room = std::async(
      std::launch::async, [&] { return writer_.WaitForRoom(PacketSizeFor(kCapacity), -1); });
  EXPECT_TRUE(HasRung(reader_, kLongWaitMs));
  EXPECT_EQ(has_room.wait_for(milliseconds(50)), std::future_status::timeout);
  EXPECT_TRUE(reader_.Next());
  reader_.Release();
  EXPECT_TRUE(has_room.get());
}

TEST_F(SharedRingTest, AWaitEndsWhenTheReaderHasGone) {
  Occupy(kCapacity);
  reader_ = {};
  const auto start = steady_clock::now();
  EXPECT_FALSE(writer_.WaitForRoom(1, kLongWaitMs));
  EXPECT_LT(steady_clock::now() - start, milliseconds(kLongWaitMs / 2));
}

TEST_F(SharedRingTest, RecordsOutliveTheWriter) {
  ASSERT_TRUE(Write("last words"));
  EXPECT_TRUE(reader_.ClearDoorbell());
  writer_ = {};
  EXPECT_FALSE(reader_.ClearDoorbell());
  EXPECT_EQ(Read(), "last words");
}

TEST_F(SharedRingTest, NothingIsLostBetweenTwoThreads) {
  // About twenty turns of the ring.
  constexpr size_t kPackets = 1000;
  const std::string source = Pattern(41'000);
  const auto packet_of = [&](size_t i) { return std::string_view(source).substr(i); };
  std::future<void> writing = std::async(std::launch::async, [&] {
    for (size_t i = 0; i < kPackets; ++i) {
      ASSERT_TRUE(writer_.WaitForRoom(packet_of(i).size(), kLongWaitMs));
      ASSERT_TRUE(Write(packet_of(i)));
    }
    writer_.WakeReader();
  });

  size_t received = 0;
  while (received < kPackets) {
    ASSERT_TRUE(HasRung(reader_, kLongWaitMs));
    reader_.ClearDoorbell();
    while (const std::optional<Record> record = reader_.Next()) {
      ASSERT_TRUE(record->packet == packet_of(received)) << "packet " << received;
      ++received;
    }
    reader_.Release();
  }
}

TEST_F(SharedRingTest, TheReaderTakesNothingWhileTheWritersPositionIsDamaged) {
  constexpr uint32_t kRecordSize = sizeof(RecordHeader) + 5;
  ASSERT_TRUE(Write("whole"));
  const uint32_t inside_header = sizeof(RecordHeader) - 1;
  const uint32_t inside_packet = kRecordSize - 1;
  const uint32_t too_far_ahead = kCapacity + 1;
  const uint32_t behind_reader = UINT32_MAX;
  for (const uint32_t written : {inside_header, inside_packet, too_far_ahead, behind_reader}) {
    Overwrite(kWritten, written);
    EXPECT_EQ(Read(), std::nullopt) << written;
  }
  Overwrite(kWritten, kRecordSize);
  EXPECT_EQ(Read(), "whole");
}

TEST_F(SharedRingTest, TheReaderRefusesASizeThatWouldWrapAround) {
  char* const room = writer_.Reserve(0);
  writer_.Commit({.size = 0});
  const RecordHeader damaged{.size = UINT32_MAX};
  std::memcpy(room - sizeof(damaged), &damaged, sizeof(damaged));
  EXPECT_FALSE(reader_.Next());
}

TEST_F(SharedRingTest, TheWriterFindsNoRoomWhileTheReadersPositionIsDamaged) {
  Occupy(100);
  const uint32_t ahead_of_writer = 200;
  const uint32_t too_far_behind = uint32_t{100} - SharedRing::kCapacity - 1;
  for (const uint32_t released : {ahead_of_writer, too_far_behind}) {
    Overwrite(kReleased, released);
    EXPECT_FALSE(Write("x")) << released;
  }
  reader_.Release();
  EXPECT_TRUE(Write("x"));
}

}  // namespace
}  // namespace tracerd
