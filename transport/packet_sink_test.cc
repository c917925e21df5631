#include "transport/packet_sink.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "protos/field_numbers.h"
#include "test/or_throw.h"
#include "transport/channel.h"

namespace tracerd {
namespace {

class PacketSinkTest : public testing::Test {
 protected:
  static WireWriter Packet(size_t size) {
    WireWriter fields;
    fields.Bytes(1, std::string(size, 'x'));
    return fields;
  }

  uint64_t Gaps() { return sink_.losses()[{fields::Loss::Cause::kServiceTooSlow, 0}].gaps; }

  // Returns how many packets it took.
  size_t FillRing() {
    size_t taken = 0;
    for (; Gaps() == 0; ++taken) sink_.WriteData(0, 1, Packet(1000));
    return taken - 1;
  }

  std::vector<RecordKind> Read() {
    std::vector<RecordKind> kinds;
    while (const std::optional<Record> record = reader_.Next())
      kinds.push_back(record->header.kind);
    reader_.Release();
    return kinds;
  }

  const UniqueFd memory_ = OrThrow(SharedRing::CreateMemory());
  SocketPair bell_ = OrThrow(MakeSocketPair());
  SharedRing reader_ = OrThrow(SharedRing::Map(memory_.get(), std::move(bell_.near)));
  PacketSink sink_{OrThrow(SharedRing::Map(memory_.get(), std::move(bell_.far))), 2, 0};
};

TEST_F(PacketSinkTest, DropsAndCountsTheDataThatASlowReaderHasNoRoomFor) {
  const size_t taken = FillRing();
  for (int more = 0; more < 9; ++more) sink_.WriteData(0, 1, Packet(1000));
  EXPECT_EQ(Gaps(), 10);
  EXPECT_EQ(Read().size(), taken);
}

TEST_F(PacketSinkTest, StateWaitsAndComesBeforeLaterData) {
  FillRing();
  sink_.WritePermanentState(Packet(2000));
  sink_.ForgetState({StateTopic::kTaskName, 7});
  EXPECT_THAT(Read(), testing::Each(RecordKind::kData));
  sink_.WriteData(0, 2, Packet(10));
  EXPECT_THAT(Read(),
              testing::ElementsAre(RecordKind::kState, RecordKind::kForget, RecordKind::kData));
}

TEST_F(PacketSinkTest, RefusesKeyedStateRatherThanQueueItWithoutEnd) {
  FillRing();
  int32_t taken = 0;
  while (taken < 1000 && sink_.WriteState({StateTopic::kTaskName, taken}, 1, Packet(2000))) ++taken;
  EXPECT_LT(taken, 200);
  Read();
  sink_.Publish();
  EXPECT_EQ(Read().size(), taken);
}

}  // namespace
}  // namespace tracerd
