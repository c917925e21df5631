// From pages to SQL, through the real programs, on dumps. It needs no root.

#include <fmt/format.h>

#include <filesystem>
#include <random>

#include "base/strings.h"
#include "protos/field_numbers.h"
#include "protos/message_view.h"
#include "test/or_throw.h"
#include "test/page_builder.h"
#include "test/proto_view.h"
#include "test/shell_fixture.h"

namespace tracerd {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class ReplayTest : public ShellTest {
 protected:
  void WriteDump(const std::vector<PageBuilder>& pages) const {
    std::string bytes;
    for (const PageBuilder& page : pages) bytes += page.Build();
    Write("s/events/header_page", pages.at(0).HeaderFormat());
    Write("s/per_cpu/cpu0/trace_pipe_raw", bytes);
  }

  QueryableTrace Replay(const std::string& ftrace_fields = "",
                        const std::string& other_fields = "") const {
    Write("c.pbtxt",
          other_fields +
              " write_into_file: true data_sources { config { name: 'linux.ftrace' ftrace_config { "
              "ftrace_events: '*/*' " +
              ftrace_fields + " } } }");
    Sh("tracerd -c c.pbtxt --tracefs s 2>said");
    return Trace("trace");
  }

  void WriteCounterFormat() const {
    Write("s/events/g/e/format", FormatText("e", 1, {{"int n", 8, 4}}));
  }
  static std::string Counter(int n) { return CommonBytes(1, 5) + IntegerBytes(n, 4); }
};

TEST_F(ReplayTest, AFieldThatIsWiderOrNewerThanTheTableIsKept) {
  Write(
      "s/events/kmem/mm_page_alloc/format",
      FormatText(
          "mm_page_alloc", 1,
          {{"unsigned int order", 8, 4},
           {"short novel", 12, 2, true},
           {"unsigned long gfp_flags", 16, 8}},
          R"(" %s", __print_flags(REC->gfp_flags, "|", {0xcc0, "GFP_KERNEL"}, {(1UL << 40), "__GFP_NEW"}))"));
  WriteDump({PageBuilder(0).Add(1, CommonBytes(1, 5) + IntegerBytes(3, 4) + IntegerBytes(-7, 4) +
                                       IntegerBytes(0x10000000cc1, 8))});
  EXPECT_EQ(Replay().Rows(
                "select \"order\", novel, gfp_flags_str(gfp_flags) from \"kmem/mm_page_alloc\""),
            "3 -7 GFP_KERNEL|__GFP_NEW|0x1");
}

TEST_F(ReplayTest, TheConfigOfAStreamedTraceHasTheFlushPeriodThatPerfettoAsksFor) {
  WriteCounterFormat();
  WriteDump({PageBuilder(0).Add(1, Counter(1))});
  Replay();
  const std::string trace = Read("trace.pftrace");
  int64_t period = 0;
  MessageView(trace).ForEachMessage(fields::Trace::kPacket, [&](MessageView packet) {
    period += MessageView(packet.Text(fields::TracePacket::kTraceConfig))
                  .Integer(fields::TraceConfig::kFlushPeriodMs);
  });
  EXPECT_EQ(period, 1000);
}

TEST_F(ReplayTest, ACorruptPageIsCountedAndWhatCameBeforeIsKept) {
  WriteCounterFormat();
  WriteDump({PageBuilder(0).Add(1, Counter(1)).AddHeader(0, 1).AddWord(9000),
             PageBuilder(10).FollowLoss(7).Add(1, Counter(2)), PageBuilder(20),
             PageBuilder(30).Add(1, Counter(3))});
  const QueryableTrace trace = Replay();
  EXPECT_EQ(trace.Rows("select ts, n from \"g/e\""), "1 1; 11 2; 31 3");
  EXPECT_EQ(trace.Troubles(), "lost_events_kernel_overrun 7; lost_gaps_corrupt_page 1");
  EXPECT_THAT(Read("said"), AllOf(HasSubstr("in corrupt pages"), HasSubstr("Lost 7 events")));
}

TEST_F(ReplayTest, AnOddEventCostsOnlyItself) {
  WriteCounterFormat();
  Write("s/events/g/odd/format", "nonsense");
  WriteDump(
      {PageBuilder(0).Add(1, CommonBytes(99, 5)).Add(1, CommonBytes(1, 5)).Add(1, Counter(4))});
  EXPECT_EQ(Replay().Rows("select n from \"g/e\""), "NULL; 4");
  EXPECT_THAT(Read("said"), HasSubstr("Not enabled: g/odd"));
}

TEST_F(ReplayTest, GenericEventsCanBeTurnedOff) {
  WriteCounterFormat();
  Write("s/events/ion/ion_stat/format", FormatText("ion_stat", 2, {}));
  WriteDump({PageBuilder(0).Add(1, Counter(4)).Add(1, CommonBytes(2, 5))});
  EXPECT_EQ(Replay("disable_generic_events: true").Rows("select name from ftrace_event"),
            "ion_stat");
}

TEST_F(ReplayTest, ATriggerFiresOnlyIfAnEventMeetsItsCondition) {
  Write("s/events/g/e/format",
        FormatText("e", 1, {{"int n", 8, 4, true}, {"char word[4]", 12, 4}}));
  WriteDump({PageBuilder(0).Add(1, Counter(6) + "abcd")});
  const auto fires = [&](const std::string& condition) {
    Sh("rm -f trace.*; tracerd --tracefs s --trigger-on 'g/e if " + condition + "'");
    return std::filesystem::exists(Path("trace.snapshot-0001.pftrace"));
  };
  const struct {
    const char* met;
    const char* unmet;
  } conditions[] = {
      {"n == 6", "n == 7"},
      {"n != 7", "n != 6"},
      {"n < 7", "n < 6"},
      {"n <= 6", "n <= 5"},
      {"n > -1", "n > 6"},
      {"n >= 6", "n >= 7"},
      {"n & 3", "n & 9"},
      {R"(word ~ "a*d")", R"(word ~ "b*")"},
      {"n == 7 || n == 6", "n == 6 && n == 7"},
  };
  for (const auto& [met, unmet] : conditions) {
    EXPECT_TRUE(fires(met)) << met;
    EXPECT_FALSE(fires(unmet)) << unmet;
  }
}

// A random format, and random records of it with their values as SQL shows them.
class RandomEvent {
 public:
  explicit RandomEvent(std::mt19937_64* random) : random_(*random) {
    for (size_t count = Below(45); fields_.size() < count;
         size_ += fields_.back().size + Below(2)) {
      const std::string name = fmt::format("f{}", fields_.size());
      const uint32_t width = 1 << Below(4);
      const bool is_signed = Below(2) == 0;
      const TestField choices[] = {{fmt::format("t{} {}", width, name), size_, width, is_signed},
                                   {fmt::format("char {}[9]", name), size_, 9},
                                   {"__data_loc char[] " + name, size_, 4},
                                   {"__rel_loc char[] " + name, size_, 4},
                                   {fmt::format("u16 {}[2]", name), size_, 4}};
      fields_.push_back(choices[Below(3) == 0 ? Below(5) : 0]);
    }
  }

  const std::vector<TestField>& fields() const { return fields_; }

  std::string MakeRecord(uint16_t id, std::string* values) {
    std::string record = CommonBytes(id, 5);
    record.resize(size_, '\xee');
    for (const TestField& field : fields_) {
      const std::string bytes = MakeField(field, &record, &(*values += ' '));
      record.replace(field.offset, bytes.size(), bytes);
    }
    return record;
  }

 private:
  size_t Below(size_t limit) { return random_() % limit; }

  std::string MakeField(const TestField& field, std::string* record, std::string* values) {
    uint64_t number = random_() >> Below(64);
    if (Below(2) == 0) number = ~number;
    if (field.declaration.starts_with("u16")) {
      *values += fmt::format("[{},{}]", number & 0xffff, number >> 16 & 0xffff);
    } else if (field.declaration.starts_with('t')) {
      const uint32_t shift = 64 - 8 * field.size;
      *values += std::to_string(field.is_signed ? static_cast<int64_t>(number << shift) >> shift
                                                : static_cast<int64_t>(number << shift >> shift));
    } else {
      std::string text(Below(field.size == 9 ? 10 : 150), static_cast<char>('a' + Below(26)));
      *values += text;
      if (field.size == 9) return (text + '\0').substr(0, 9);
      number = (text.size() + 1) << 16 |
               (record->size() - (field.declaration.starts_with("__rel") ? field.offset + 4 : 0));
      *record += text + '\0';
    }
    return IntegerBytes(number, field.size);
  }

  std::mt19937_64& random_;
  std::vector<TestField> fields_;
  uint32_t size_ = 8;
};

TEST_F(ReplayTest, RandomFormatsAndRecordsSurviveFromPageToSql) {
  constexpr uint16_t kTypes = 12;
  for (uint64_t seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    std::vector<RandomEvent> types;
    for (uint16_t id = 0; id < kTypes; ++id)
      Write(fmt::format("s/events/g/e{}/format", id),
            FormatText(fmt::format("e{}", id), id + 1, types.emplace_back(&random).fields()));
    std::vector<std::vector<std::string>> expected(kTypes);
    std::vector<PageBuilder> pages;
    uint64_t now = 0;
    for (int count = 0; count < 600; ++count) {
      const uint16_t id = count % kTypes;
      const uint64_t delta = random() >> (28 + random() % 36);
      std::string values = fmt::format("{} 0 1", now + delta);
      const std::string record = types[id].MakeRecord(id + 1, &values);
      if (pages.empty() || !pages.back().Fits(record.size()))
        pages.emplace_back(now, seed % 2 == 0 ? 8 : 4, 8192);
      pages.back().Add(delta, record);
      now += delta;
      expected[id].push_back(values);
    }
    WriteDump(pages);
    const QueryableTrace trace =
        Replay(fmt::format("denser_generic_event_encoding: {}", seed % 3 != 0));
    for (uint16_t id = 0; id < kTypes; ++id)
      EXPECT_EQ(trace.Rows(fmt::format("select * from \"g/e{}\"", id)), Join(expected[id], "; "));
    EXPECT_FALSE(DecodeTrace(Read("trace.pftrace")).Messages("packet").empty());
  }
}

// Few IDs, which share cache slots, and values of every width.
class RandomSchedule {
 public:
  static constexpr uint16_t kSwitchId = 310, kWakingId = 313;

  std::string NextRecord() {
    if (Pick({0, 0, 1}) == 1)
      return Common(kWakingId) + Task() + IntegerBytes(Pick({0, 1, 300}), 4);
    const std::string leaving = IsRare() ? Task() : running_;
    const std::string record = Common(kSwitchId) + leaving + IntegerBytes(Pick({0, 1, 256}), 8);
    return record + (running_ = Task());
  }
  uint64_t NextDelta() { return 1 + (random_() >> (32 + random_() % 32)); }

 private:
  int Pick(std::initializer_list<int> choices) { return data(choices)[random_() % choices.size()]; }
  bool IsRare() { return random_() % 20 == 0; }

  std::string Common(uint16_t id) {
    std::string bytes = CommonBytes(id, IsRare() ? 7 : LoadUnaligned<int32_t>(&running_[16]));
    if (IsRare()) bytes.replace(2, 2, IntegerBytes(random_(), 2));
    return bytes;
  }
  std::string Task() {
    std::string name = IsRare() ? fmt::format("t{}", random_() % 500) : "sixteen-letters!";
    name.resize(16);
    return name + IntegerBytes(Pick({0, 1, 129, 257, 4'000'001, -1}), 4) +
           IntegerBytes(Pick({120, 120, 120, 139, -1}), 4);
  }

  std::mt19937_64 random_{1};
  std::string running_ = Task();
};

TEST_F(ReplayTest, RandomSchedulesAreTheSameInColumnsAndAsEvents) {
  Sh("mkdir -p s/events; cp -rL $PROJECT/kernel_formats/x86_64-6.12/events/sched s/events");
  RandomSchedule schedule;
  std::vector<PageBuilder> pages;
  for (uint64_t count = 0, now = 0; count < 9000; ++count) {
    const std::string record = schedule.NextRecord();
    const uint64_t delta = schedule.NextDelta();
    if (pages.empty() || !pages.back().Fits(record.size())) pages.emplace_back(now);
    pages.back().Add(delta, record);
    now += delta;
  }
  WriteDump(pages);
  const char* const everything = "select ts, to_ftrace(id) from ftrace_event";
  const std::string plain = Replay("compact_sched { enabled: false }").Rows(everything);
  const size_t plain_size = Read("trace.pftrace").size();
  // A small buffer makes small bundles.
  for (const char* buffer : {"", "buffers { size_kb: 16 }"}) {
    const QueryableTrace trace = Replay("", buffer);
    EXPECT_EQ(trace.Number("select count(*) from ftrace_event"), 9000);
    EXPECT_TRUE(trace.Rows(everything) == plain) << buffer;
    EXPECT_LT(Read("trace.pftrace").size(), plain_size / 2);
  }
}

TEST_F(ReplayTest, EachKernelsDumpGivesTheSampleWorkload) {
  const std::string kernels = Sh("cd $PROJECT/kernel_formats; ls -d */");
  ASSERT_EQ(Split(kernels).size(), 4);
  for (const std::string_view kernel : Split(kernels)) {
    SCOPED_TRACE(kernel);
    std::string texts[2];
    for (const bool is_compact : {true, false}) {
      Sh(fmt::format("rm -rf s; cp -rL $PROJECT/kernel_formats/{} s", kernel));
      const QueryableTrace trace =
          Replay(fmt::format("compact_sched {{ enabled: {} }}", is_compact));
      EXPECT_EQ(trace.Troubles(), "");
      EXPECT_EQ(
          trace.Rows("select count(*) from instants where name = 'signal_deliver' and value = 10"),
          "3");
      EXPECT_EQ(trace.Rows("select max(peak_anon) >> 20 from process_memory join process using "
                           "(upid) where name = 'sample'"),
                "1");
      EXPECT_THAT(trace.Rows("select gfp_flags_str(gfp_flags) from page_allocation"),
                  HasSubstr("GFP_HIGHUSER_MOVABLE|"));
      texts[is_compact ? 0 : 1] =
          trace.Rows("select to_ftrace(id) from ftrace_event order by ts, 1");
    }
    EXPECT_TRUE(texts[0] == texts[1]);
  }
}

}  // namespace
}  // namespace tracerd
