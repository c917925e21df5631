// The fast paths give what the plain ones give, in a form that Perfetto reads.

#include "formats/encode/event_encoder.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <random>
#include <set>

#include "probes/ftrace/encode/event_stencil.h"
#include "probes/symbols/symbol_interner.h"
#include "protos/message_view.h"
#include "protos/wire_reader.h"
#include "test/fake_tracefs.h"
#include "test/or_throw.h"
#include "test/page_builder.h"

namespace tracerd {
namespace {

// The fields of a message at a depth of `nesting`, in any order: the fast path moves integers
// first.
std::multiset<std::string> FieldsOf(std::string_view message, int nesting = 2) {
  std::multiset<std::string> fields;
  WireReader reader(message);
  for (WireField field; reader.Next(&field);) {
    if (nesting > 0 && field.type == WireType::kBytes)
      fields.merge(FieldsOf(field.bytes, nesting - 1));
    else
      fields.insert(fmt::format("{} {} {} {}", nesting, field.number, field.value, field.bytes));
  }
  EXPECT_EQ(reader.rest(), "");
  return fields;
}

TEST(FastPath, VarintsOfEveryWidth) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 64 * 1000; ++round) {
    const uint64_t value = (round < 64 ? UINT64_MAX : random()) >> round % 64;
    char plain[kMaxVarintSize];
    char wide[kMaxVarintSize];
    ASSERT_EQ(std::string(plain, PutVarint(plain, value)),
              std::string(wide, PutVarintWide(wide, value)))
        << value;
    ASSERT_EQ(Spread(value), SpreadByShifts(value));
    // With and without room for a whole word.
    const char* const end = PutVarint(plain, value);
    for (const char* limit : {end, static_cast<const char*>(std::end(plain))}) {
      uint64_t read = 0;
      ASSERT_EQ(GetVarint(plain, limit, &read), end);
      ASSERT_EQ(read, value);
    }
    uint64_t cut_off = 0;
    ASSERT_EQ(GetVarint(plain, end - 1, &cut_off), nullptr);
  }
}

// Sets `size` to that of its records.
EventPlan RandomPlan(std::mt19937_64& random, int round, uint32_t& size) {
  std::vector<TestField> fields;
  size = 8;
  for (size_t count = random() % 24; fields.size() < count;
       size += fields.back().size + random() % 2) {
    const std::string name = fmt::format("f{}", fields.size());
    if (round % 3 == 0 && random() % 4 == 0)
      fields.push_back({"__data_loc char[] " + name, size, 4});
    else
      fields.push_back({"t " + name, size, 1u << random() % 4, random() % 2 == 0});
  }
  const EventName name = round % 2 == 0 ? EventName{"kmem", "rss_stat"} : EventName{"g", "e"};
  return PlanEvent(name, OrThrow(ParseEventFormat(FormatText(name.name, 1, fields), 8)), true);
}

TEST(Descriptor, NamesEveryFieldThatIsWritten) {
  const EventPlan plan = PlanEvent(
      {"g", "e"}, OrThrow(ParseEventFormat(FormatText("e", 1, {{"int n", 8, 4}}), 8)), true);
  const std::string page(20, '\1');
  std::vector<char> out(plan.MaxEncodedSize(12));
  const MessageView bundle(
      {out.data(), EncodeEvent(plan, 1, std::string_view(page).substr(8), nullptr, out.data())});
  std::vector<int64_t> written;
  MessageView(MessageView(bundle.Text(fields::FtraceEventBundle::kEvent)).Text(plan.number))
      .ForEach([&](const WireField& field) { written.push_back(field.number); });

  const MessageView descriptor(
      MessageView(plan.descriptor).Text(fields::FtraceEventBundle::kGenericEventDescriptors));
  std::vector<int64_t> described;
  // A DescriptorProto's fields, and their numbers.
  MessageView(descriptor.Text(fields::FtraceEventBundle::GenericEventDescriptor::kEventDescriptor))
      .ForEachMessage(2, [&](MessageView field) { described.push_back(field.Integer(3)); });
  EXPECT_EQ(written, (std::vector<int64_t>{1, 31}));
  EXPECT_EQ(described, written);
}

TEST(FastPath, IsNotForACommonFieldThatIsNoInteger) {
  EventFormat format = OrThrow(ParseEventFormat(FormatText("e", 1, {}), 8));
  EXPECT_TRUE(PlanEvent({"g", "e"}, format, true).Covers(64));
  format.common_fields.at(1).kind = FieldKind::kArray;
  EXPECT_FALSE(PlanEvent({"g", "e"}, format, true).Covers(64));
}

TEST(FastPath, AStencilWritesWhatTheEncoderDoes) {
  std::mt19937_64 random(3);
  int fitted = 0;
  for (int round = 0; round < 300; ++round) {
    uint32_t size = 0;
    const EventPlan plan = RandomPlan(random, round, size);
    if (!plan.has_only_integers) continue;
    std::string page(8 + size, round % 5 == 0 ? '\xff' : '\0');
    const std::string_view record = std::string_view(page).substr(8);
    const size_t restless[] = {10 + random() % 2, 8 + random() % size, 8 + random() % size,
                               8 + random() % size};
    uint64_t timestamp = random() >> random() % 64;
    EventStencil stencil;
    std::vector<char> plain(plan.MaxEncodedSize(size));
    std::vector<char> stamped(EventStencil::kCapacity);
    ASSERT_GE(plain.size(), stamped.size());
    for (int each = 0; each < (round % 10 == 1 ? 10'000 : 1000); ++each) {
      page[restless[random() % 4]] = static_cast<char>(random() % 256 >> random() % 9);
      timestamp += random() % 100;
      const std::string_view encoded(plain.data(),
                                     EncodeEvent(plan, timestamp, record, nullptr, plain.data()));
      if (const char* end = stencil.Apply(timestamp, record.data(), stamped.data())) {
        ASSERT_EQ(std::string_view(stamped.data(), end - stamped.data()), encoded)
            << "round " << round;
        ++fitted;
      } else {
        stencil.NoteMisfit(plan, record, encoded);
      }
    }
  }
  EXPECT_GT(fitted, 10'000);
}

TEST(FastPath, RandomRecordsOfRandomFormats) {
  std::mt19937_64 random(2);
  const FakeTracefs tracefs({});
  EventLoop loop;
  KernelSymbols kernel(&loop, &tracefs);
  SymbolInterner symbols(&kernel, false);
  for (int round = 0; round < 500; ++round) {
    uint32_t size = 0;
    const EventPlan plan = RandomPlan(random, round, size);
    for (int each = 0; each < 20; ++each) {
      std::string page(8 + size + random() % 9, '\0');
      for (char& byte : page)
        byte = static_cast<char>(random() % 20 < static_cast<size_t>(each) ? random() : 0);
      const std::string_view record = std::string_view(page).substr(8);
      ASSERT_TRUE(plan.Covers(record.size()));
      const uint64_t timestamp = random() >> random() % 64;
      std::vector<char> fast(plan.MaxEncodedSize(record.size()));
      std::vector<char> plain(fast.size());
      ASSERT_EQ(
          FieldsOf({fast.data(), EncodeEvent(plan, timestamp, record, &symbols, fast.data())}),
          FieldsOf({plain.data(),
                    EncodeEventCarefully(plan, timestamp, record, &symbols, plain.data())}))
          << "round " << round;
    }
  }
}

}  // namespace
}  // namespace tracerd
