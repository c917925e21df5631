// A user's rules, through the commands that take them.

#include <fmt/format.h>

#include <set>

#include "base/strings.h"
#include "test/proto_view.h"
#include "test/shell_fixture.h"

namespace tracerd {
namespace {

using testing::HasSubstr;

class TracerqRules : public ShellTest {
 protected:
  void SetUp() override {
    ShellTest::SetUp();
    Sh("cp $PROJECT/test/data/format-1.pftrace guest.pftrace");
  }

  // For each counter of the trace, rules of every kind and owner that take its type and its name.
  // Their values are far from any that was measured.
  std::string ImitateCounters(const std::string& trace, const std::string& event) const {
    const std::string tracks = Trace(trace).Rows(
        "select distinct format('type=%s track=\"%s\"', type, name) from counter_track");
    std::string rules;
    for (const std::string_view track : Split(tracks, ";")) {
      for (const char* owner : {"", "thread={common_pid}", "process={common_pid}", "cpu=3"}) {
        rules += fmt::format("counter {} {} {} value=123456789\n", event, track, owner);
        rules += fmt::format("instant {} {} {}\n", event, track, owner);
        rules += fmt::format("state {} {} {}\n", event, track, owner);
      }
    }
    return rules;
  }

  std::set<std::string> TablesThatRulesChange(const std::string& trace) const {
    const std::string changed = Sh(fmt::format(R"(
      tracerq export --format csv {0}.pftrace -o plain
      tracerq export --format csv {0}.pftrace -o ruled --rules my.rules
      for table in $(ls plain); do cmp -s plain/$table ruled/$table || echo ${{table%.csv}}; done)",
                                               trace));
    const std::vector<std::string_view> names = Split(changed, "\n");
    return {names.begin(), names.end()};
  }

  const std::set<std::string> tables_of_tracks_ = {"args",          "counter",
                                                   "counter_track", "cpu_counter_track",
                                                   "cpu_track",     "instant",
                                                   "process_track", "process_counter_track",
                                                   "slice",         "thread_counter_track",
                                                   "thread_track",  "track"};
};

TEST_F(TracerqRules, QueryTakesThemForOneRecordingOrSeveral) {
  Write("my.rules", "counter mark_victim track=Victims value={pid}");
  const std::string query =
      "tracerq query --format csv --rules my.rules guest.pftrace "
      "\"select value from counters where name = 'Victims'\"";
  EXPECT_THAT(Sh(query), HasSubstr("217"));
  EXPECT_THAT(Sh(query + " --per-trace"), HasSubstr(",217"));
}

TEST_F(TracerqRules, AnExportWithoutTablesRefusesThem) {
  Write("my.rules", "instant mark_victim");
  for (const std::string format : {"perfetto", "pprof", "folded"}) {
    const Outcome outcome =
        Try("tracerq export guest.pftrace --rules my.rules -o out --format " + format);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr("are for sqlite and csv"));
  }
}

TEST_F(TracerqRules, NoTypeNameOrOwnerChangesWhatWasMeasured) {
  Write("my.rules", ImitateCounters("guest", "signal_generate"));
  EXPECT_EQ(TablesThatRulesChange("guest"), tables_of_tracks_);
}

TEST_F(TracerqRules, NoneChangesAnAppsImportanceOrItsKill) {
  Write("phone.pftrace",
        EncodeTrace(TextProcess(5, "zygote64") + TextProcess(7, "com.example.app") +
                    TextEvent(10, 7, "oom_score_adj_update { pid: 7 oom_score_adj: 200 }") +
                    TextEvent(20, 7, "gpu_mem_total { pid: 7 size: 4096 }") +
                    TextEvent(30, 7, "signal_deliver { sig: 10 }") +
                    TextEvent(40, 5, "lowmemory_kill { pid: 7 }")));
  Write("my.rules", ImitateCounters("phone", "signal_deliver"));
  EXPECT_EQ(TablesThatRulesChange("phone"), tables_of_tracks_);
}

}  // namespace
}  // namespace tracerd
