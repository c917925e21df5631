#include "probes/change_writer.h"

#include "base/strings.h"
#include "protos/field_numbers.h"
#include "test/source_fixture.h"

namespace tracerd {
namespace {

class ChangeWriterTest : public SourceTest {
 protected:
  static WireWriter Value(std::string_view text) {
    WireWriter value;
    value.Append(text);
    return value;
  }

  // The packets are the values between brackets.
  std::string TakeRecords() {
    std::vector<std::string> records;
    for (const auto& [header, packet] : Take()) {
      if (header.kind == RecordKind::kForget) {
        records.push_back(fmt::format("forget {} at {}", header.key.id, header.last_time));
        continue;
      }
      const size_t start = packet.find('[') + 1;
      records.push_back(
          fmt::format("{} {} at {}", header.kind == RecordKind::kData ? "data" : "baseline",
                      packet.substr(start, packet.find(']') - start), header.first_time));
    }
    return Join(records, ", ");
  }

  ChangeWriter writer_{&sink_, 0, StateTopic::kCgroup,
                       [](std::optional<uint64_t>, const WireWriter& values) {
                         return Value("[" + values.bytes() + "]");
                       }};
};

TEST_F(ChangeWriterTest, BaselinesComeBeforeTheDataAndChangesOfOneTimeShareAPacket) {
  writer_.Set(1, 10, Value("a"));
  writer_.Set(2, 10, Value("b"));
  writer_.Set(3, 11, Value("c"));
  writer_.Write();
  EXPECT_EQ(TakeRecords(),
            "baseline a at 10, baseline b at 10, baseline c at 11, data ab at 10, data c at 11");
  writer_.End(1, 20, Value("x"));
  writer_.Repeat(2, 20, Value("b"));
  writer_.Withdraw(3, 15);
  writer_.Write();
  EXPECT_EQ(TakeRecords(), "forget 1 at 20, forget 3 at 15, data xb at 20");
}

TEST_F(ChangeWriterTest, TheLatestOfWhatWasRefusedIsWrittenOnceThereIsRoom) {
  writer_.Set(2, 5, Value("b"));
  writer_.Write();
  Stall();
  writer_.Set(1, 10, Value("a"));
  writer_.End(2, 10, Value("x"));
  writer_.Write();
  writer_.Set(1, 20, Value("A"));
  writer_.Write();
  EXPECT_FALSE(sink_.losses().empty());
  Recover();
  writer_.Write();
  EXPECT_EQ(TakeRecords(), "baseline A at 20, data A at 20, data x at 10");
  writer_.Write();
  EXPECT_EQ(TakeRecords(), "");
}

}  // namespace
}  // namespace tracerd
