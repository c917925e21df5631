#include "daemon/output/trace_state.h"

#include <gtest/gtest.h>

#include "base/strings.h"

namespace tracerd {
namespace {

class TraceStateTest : public testing::Test {
 protected:
  void Name(Position position, int32_t tid, std::string_view name, uint64_t time = 0) {
    state_.Apply(
        position,
        {{.kind = RecordKind::kState, .key = {StateTopic::kTaskName, tid}, .first_time = time},
         name},
        buffered_);
  }
  void Forget(Position position, int32_t tid) {
    state_.Apply(position, {{.kind = RecordKind::kForget, .key = {StateTopic::kTaskName, tid}}},
                 buffered_);
  }

  std::string Selected(const Stretch& stretch) const {
    std::vector<std::string> packets;
    for (const StoredRecord& record : state_.Select({&stretch, 1}))
      packets.push_back(*record.packet);
    return Join(packets, " ");
  }

  TraceState state_;
  Stretch buffered_;
};

TEST_F(TraceStateTest, KeepsWhatWasReplacedForAsLongAsItsDataIsKept) {
  state_.Apply(0, {{.kind = RecordKind::kState}, "format"}, buffered_);
  Name(1, 7, "sh");
  Name(3, 7, "ls");
  Forget(5, 7);
  EXPECT_EQ(Selected({.first = 2}), "format sh ls");
  EXPECT_EQ(Selected({.first = 3}), "format ls");
  EXPECT_EQ(Selected({.first = 6}), "format");
  EXPECT_EQ(Selected({.first = 2, .first_unwritten = 2}), "ls");
  state_.DropUnneeded(0, 3);
  EXPECT_EQ(state_.size(), 2);
  state_.DropUnneeded(0, 6);
  EXPECT_EQ(state_.size(), 1);
}

TEST_F(TraceStateTest, AClosedBufferNeedsOnlyTheNamesOfItsOwnTime) {
  buffered_ = {.closed_at = 10, .last_time = 500};
  Name(11, 1, "looked-up-late", 400);
  for (int32_t tid = 2; tid < 1000; ++tid) {
    Name(10 * tid, tid, "later", 600);
    Forget(10 * tid + 1, tid);
  }
  Name(20000, 1, "renamed", 700);
  EXPECT_EQ(Selected(buffered_), "looked-up-late");
  EXPECT_EQ(state_.size(), 2);
}

TEST_F(TraceStateTest, NamesFromADeadProbesProcessDoNotStayForEver) {
  state_.Apply(0, {{.kind = RecordKind::kState}, "format"}, buffered_);
  Name(1, 7, "sh");
  state_.ForgetKeyed(5);
  EXPECT_EQ(Selected({.first = 4}), "format sh");
  EXPECT_EQ(Selected({.first = 5}), "format");
}

}  // namespace
}  // namespace tracerd
