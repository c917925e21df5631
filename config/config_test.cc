#include <gmock/gmock.h>
#include <google/protobuf/descriptor.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "base/files.h"
#include "base/strings.h"
#include "config/categories.h"
#include "config/config_parser.h"
#include "config/settings.h"
#include "config/validation.h"
#include "test/or_throw.h"

namespace tracerd {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string Mistake(const std::string& text) {
  return ParseTextConfig(text, "c").status().message();
}
std::string Serialized(const std::string& text) {
  return OrThrow(ParseTextConfig(text, "c")).SerializeAsString();
}
std::string Ftrace(const std::string& fields) {
  return "data_sources { config { name: 'linux.ftrace' ftrace_config {\n" + fields + " } } }";
}

TEST(Config, ThePresetsAreValidAndHaveNoWarnings) {
  for (const std::string name : {"mem", "sched", "stalls", "gpu", "oom-flight-recorder"})
    EXPECT_THAT(FindWarnings(
                    OrThrow(ParseTextConfig(OrThrow(ReadFile("config/" + name + ".pbtxt")), name))),
                ElementsAre());
}

TEST(Config, AFileAsPeopleSaveItIsTheSame) {
  const std::string clean = Serialized("buffers { size_kb: 32768 }\nduration_ms: 5\n");
  for (const char* text : {"buffers{size_kb:32768}duration_ms:5",
                           "# old Mac\rbuffers { size_kb: 32768 }\rduration_ms: 5\r",
                           "\xef\xbb\xbf"
                           "buffers {\r\n\tsize_kb: 32768\r\n}\r\nduration_ms: 5\r\n",
                           "# caf\xc3\xa9\nbuffers: { size_kb: 32768 } # big\nduration_ms: 5"})
    EXPECT_EQ(Serialized(text), clean) << text;
}

TEST(Config, AMistakeHasItsPlaceAndTheNearestName) {
  EXPECT_EQ(Mistake("buffers {\n  size_kbb: 4 }"),
            "c:2:3: BufferConfig has no field \"size_kbb\". Did you mean \"size_kb\"?");
  EXPECT_EQ(Mistake("buffers { size_kb: 4\n\tfill_policy: DISCART }"),
            "c:2:15: fill_policy has no value \"DISCART\". Did you mean \"DISCARD\"?");
  EXPECT_EQ(Mistake("data_sources { config { name: 'linux.ftrce' } }"),
            "c:1:25: name \"linux.ftrce\" is no data source. Did you mean \"linux.ftrace\"?");
  EXPECT_THAT(Mistake("duration_ms: -1"), testing::StartsWith("c:1:14: "));
  EXPECT_THAT(Mistake(std::string("b\0u\0", 4)), HasSubstr("not UTF-8"));
}

TEST(Config, NamesCannotLeaveTracefsOrRunKernelCommands) {
  for (const char* field : {"ftrace_events: '../../x'", "instance_name: '../x'",
                            "function_filters: 'f:traceoff'", "kprobe_events { probe: 'f\\n-:x' }",
                            "atrace_categories: '--help'", "buffer_size_kb: 4000000"})
    EXPECT_THAT(Mistake(Ftrace(field)), testing::StartsWith("c:2:")) << field;
}

TEST(Config, ASessionsNameMayHaveDirectionMarksButNoControlCodes) {
  const std::string source = Ftrace("ftrace_events: 'sched/sched_switch'");
  EXPECT_EQ(Mistake("unique_session_name: 'a\u200fb' " + source), "");
  EXPECT_THAT(Mistake("unique_session_name: 'a\\033b' " + source), HasSubstr("plain text"));
}

TEST(Config, AForeignDataSourceWarnsWhateverItHolds) {
  const std::string text =
      "data_sources { config { name: 'android.log' android_log_config { log_ids: LID_MAIN odd { a: "
      "[1, 2] } } } }" +
      Ftrace("debug_ftrace_abi: true") + " lockdown_mode: LOCKDOWN_SET";
  EXPECT_THAT(FindWarnings(OrThrow(ParseTextConfig(text, "c"))),
              ElementsAre("FtraceConfig.debug_ftrace_abi has no effect in tracerd",
                          "TraceConfig.lockdown_mode has no effect in tracerd",
                          "data source \"android.log\" is not offered, and is left out"));
}

TEST(Config, ResolvesBuffersAndOutput) {
  const RecordingSettings settings = OrThrow(ResolveSettings(Serialized(
      "buffers { size_kb: 8 } buffers { size_kb: 16 fill_policy: DISCARD name: 'b' } "
      "write_into_file: true file_write_period_ms: 250 compression_type: COMPRESSION_TYPE_DEFLATE "
      "data_sources { config { name: 'linux.ftrace' target_buffer_name: 'b' ftrace_config { "
      "ftrace_events: 'a/b' compact_sched { enabled: false } } } }")));
  EXPECT_EQ(settings.TotalBufferSize(), 24 << 10);
  EXPECT_TRUE(settings.buffers[1].discards_when_full);
  EXPECT_EQ(settings.output.write_period_ms, 250);
  EXPECT_EQ(settings.output.compression, Compression::kDeflate);
  const FtraceSettings ftrace = settings.ftrace.value_or(FtraceSettings());
  EXPECT_EQ(ftrace.buffer, 1);
  EXPECT_FALSE(ftrace.compact_sched);
}

TEST(EventCondition, AndBindsTighterThanOr) {
  const EventCondition condition =
      OrThrow(ParseEventCondition(R"(sig == 9 && comm ~ "a b*" || size > 0x10)"));
  ASSERT_EQ(condition.size(), 2);
  EXPECT_EQ(condition[0].at(1).text, "a b*");
  EXPECT_EQ(condition[1].at(0).number, 16);
  for (const char* text : {"sig", "sig ==", "sig == 9 &&", "sig = 9"})
    EXPECT_FALSE(ParseEventCondition(text).ok()) << text;
}

TEST(Categories, AVendorAddsCategoriesAndEventsOfTheUsualOnes) {
  const std::vector<EventCategory> all =
      ListCategories("idle\r\n dpu/tracing_mark_write\r\n\r\nmodem\n\tcpif\n  \n  a/b");
  const auto events = [&](std::string_view name) {
    return Split(std::ranges::find(all, name, &EventCategory::name)->events);
  };
  EXPECT_THAT(events("idle"), testing::ElementsAre("power/cpu_idle", "dpu/tracing_mark_write"));
  EXPECT_THAT(events("modem"), testing::ElementsAre("cpif/*", "a/b"));
}

TEST(StallsCategory, BecomesOptionalEventsAndLeavesNamedOnesUnfiltered) {
  const auto config = OrThrow(
      ParseTextConfig("data_sources { config { name: 'linux.ftrace' ftrace_config { "
                      "atrace_categories: ['stalls', 'gfx'] ftrace_events: 'sys_exit_futex' } } }",
                      "config"));
  const FtraceSettings ftrace = *OrThrow(ResolveSettings(config.SerializeAsString())).ftrace;
  EXPECT_EQ(ftrace.categories, std::vector<std::string>{"gfx"});
  EXPECT_EQ(std::ranges::count(ftrace.optional_events, "sched/sched_switch"), 1);
  EXPECT_TRUE(ftrace.kernel.stacks_when_blocked);
  EXPECT_TRUE(ftrace.kernel.filters.contains("syscalls/sys_enter_futex"));
  EXPECT_FALSE(ftrace.kernel.filters.contains("syscalls/sys_exit_futex"));
}

}  // namespace
}  // namespace tracerd
