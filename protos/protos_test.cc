#include <gtest/gtest.h>

#include <set>

#include "protos/field_numbers.h"
#include "protos/numbered_events.h"
#include "protos/wire_reader.h"
#include "protos/wire_writer.h"
#include "test/proto_view.h"

namespace tracerd {
namespace {

TEST(WireWriter, LibprotobufReadsNestedMessagesAndNegativeNumbers) {
  const std::string long_name(300, 'x');
  WireWriter out;
  out.Message(fields::Trace::kPacket, [&] {
    out.Message(fields::TracePacket::kProcessTree, [&] {
      out.Message(fields::ProcessTree::kThreads, [&] {
        out.Integer(fields::ProcessTree::Thread::kTid, -7);
        out.Bytes(fields::ProcessTree::Thread::kName, long_name);
      });
    });
  });
  const ProtoView packet = DecodeTrace(out.bytes()).Messages("packet").at(0);
  const ProtoView thread = packet.Message("process_tree").Messages("threads").at(0);
  EXPECT_EQ(thread.Int("tid"), -7);
  EXPECT_EQ(thread.String("name"), long_name);
}

TEST(WireReader, StopsBeforeAFieldThatIsCutOff) {
  const std::string trace = EncodeTrace("packet { timestamp: 5 } packet { timestamp: 300 }");
  WireReader reader(std::string_view(trace).substr(0, trace.size() - 1));
  WireField field;
  ASSERT_TRUE(reader.Next(&field));
  EXPECT_EQ(field.bytes, "\x40\x05");
  EXPECT_FALSE(reader.Next(&field));
  EXPECT_EQ(reader.rest().size(), 4u);
}

TEST(Varint, SizeIsRightAtEveryBoundary) {
  for (int bit = 0; bit < 64; ++bit) {
    for (const uint64_t value : {(uint64_t{1} << bit) - 1, uint64_t{1} << bit}) {
      char encoded[kMaxVarintSize];
      const char* end = PutVarint(encoded, value);
      EXPECT_EQ(static_cast<size_t>(end - encoded), VarintSize(value));
      uint64_t decoded = 0;
      EXPECT_EQ(GetVarint(encoded, end, &decoded), end);
      EXPECT_EQ(decoded, value);
    }
  }
}

TEST(NumberedEvents, EachIsFoundByNameAndHasItsOwnNumber) {
  std::set<uint32_t> numbers;
  for (const NumberedEvent& event : AllNumberedEvents()) {
    EXPECT_EQ(FindNumberedEvent(event.group, event.name).value().number, event.number);
    numbers.insert(event.number);
  }
  EXPECT_EQ(numbers.size(), 592u);
  EXPECT_FALSE(FindNumberedEvent("kmem", "rss").has_value());
}

}  // namespace
}  // namespace tracerd
