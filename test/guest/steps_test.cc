// Each road that RSS and pages can take gives the same answers. The scenarios are `steps` and
// `lull`.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "test/guest/guest_files.h"

namespace tracerd {
namespace {

using testing::HasSubstr;

constexpr double kStep = 512 << 10;

std::string Sources(const std::string& name) {
  return GuestTrace("steps/" + name)
      .Rows(
          "select str_value from metadata where name in ('rss_source', 'page_sample_source') "
          "order by name desc");
}

TEST(Steps, TheTraceAndTheSummarySayWhichRoadWasTaken) {
  const bool has_bpf = !GuestIs("armv7");
  EXPECT_EQ(Sources("bpf"), has_bpf ? "BPF; BPF" : "a histogram trigger; ftrace's filters");
  EXPECT_EQ(Sources("exact"), "ftrace's filters");
  if (!HasHistogramTriggers()) {
    EXPECT_EQ(Sources("trigger"), "plain events; ftrace's filters");
    EXPECT_THAT(GuestText("steps/trigger.txt"), HasSubstr("RSS is recorded for every page"));
    return;
  }
  EXPECT_EQ(Sources("trigger"), "a histogram trigger; ftrace's filters");
  EXPECT_THAT(GuestText("steps/trigger.txt"),
              HasSubstr("in steps of 512.0 KiB, with a histogram trigger; no BPF: it is disabled"));
}

// The scenario itself waits for them to go.
TEST(Steps, TheKilledRecorderHadItsProgramsLoaded) {
  EXPECT_EQ(std::stoi(GuestText("steps/programs")), GuestIs("armv7") ? 0 : 8);
}

TEST(Lull, ItEndsInTimeForAShortProcess) {
  if (GuestIs("armv7")) GTEST_SKIP() << "there are no lulls without BPF";
  const QueryableTrace trace = GuestTrace("lull/memory");
  // Outside a lull there is a poll four times a second.
  ASSERT_LE(trace.Number("select count(*) from counters c, process p where c.name = 'MemFree' and "
                         "p.program = 'brief' and p.start_ts - c.ts between 0 and 1e9"),
            1)
      << "the process did not start in a lull";
  EXPECT_EQ(trace.Rows("select cmdline from process where program = 'brief'"), "brief hold 48 600");
}

using Roads = testing::TestWithParam<std::string>;

TEST_P(Roads, SizesAreThoseOfTheExactEventsToAStep) {
  const QueryableTrace exact = GuestTrace("steps/exact");
  const QueryableTrace stepped = GuestTrace("steps/" + GetParam());
  EXPECT_EQ(stepped.Troubles(), "");
  // A histogram trigger has a step for each kind of page, and these programs use three.
  const double tolerance = Sources(GetParam()).starts_with("BPF") ? kStep : 3 * kStep;
  for (const std::string program : {"peaker", "stayer"}) {
    const std::string peak =
        "select peak_rss from process_memory join process using (upid) where program = '" +
        program + "'";
    EXPECT_GT(exact.Number(peak), 30 << 20);
    EXPECT_NEAR(stepped.Number(peak), exact.Number(peak), tolerance) << program;
  }
  const std::string rows =
      "select count(*) from ftrace_event e join thread t using (utid) "
      "where e.name = 'rss_stat' and t.name = 'peaker'";
  EXPECT_GT(stepped.Number(rows), 100);
  EXPECT_LT(stepped.Number(rows), 300);
}

TEST_P(Roads, AFileHasItsWriter) {
  EXPECT_EQ(GuestTrace("steps/" + GetParam())
                .Rows("select program, size >> 20 from memory_owner o join process using (upid) "
                      "where ts = trace_end() and o.name = '/tmp/steps/spool'"),
            "dd 50");
}

INSTANTIATE_TEST_SUITE_P(Steps, Roads, testing::Values("bpf", "trigger"));

}  // namespace
}  // namespace tracerd
