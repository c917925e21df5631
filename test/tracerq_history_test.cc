// tracerq's commands on a history that is there already.

#include <nlohmann/json.hpp>

#include "test/history_maker.h"
#include "test/shell_fixture.h"

namespace tracerd::history {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kHelpers = R"sh(
  export TZ=UTC LANG=C.UTF-8
  rows() { tracerq query --format csv "$@" | tail -n +2 | tr -d '\r'; }
  . $PROJECT/test/terminal_helpers.sh
)sh";

class HistoryCommands : public ShellTest {
 protected:
  // From 2026-12-01 00:00 UTC. `worker` is killed at 01:00, and `billing` leaks from 02:00 to the
  // end at 04:00. The watch is still at work.
  void MakeHistory() {
    maker_.emplace(Path("h"));
    maker_->SetProgram("billing", 100);
    maker_->SetProgram("worker", 300);
    maker_->SetProgram("=<b>\x1b[31m", 50);
    const SeriesKey cgroup{Topic::kCgroup, "worker.service", "/system.slice/worker.service"};
    maker_->Set(cgroup, 310);
    maker_->Set(cgroup.With(Figure::kLimit), 320);
    maker_->Set(cgroup.With(Figure::kPart, "anon"), 305);
    maker_->Pass(kHour);
    maker_->Kill("worker", "The cause of its death.");
    maker_->moment.readings.erase(HistoryMaker::ProgramKey("worker"));
    maker_->Pass(kHour);
    maker_->Pass(2 * kHour, [&](int64_t passed) {
      maker_->SetProgram("billing", 100 + static_cast<double>(passed) / kMinute);
    });
  }

  std::string Run(const std::string& script) const { return Sh(kHelpers + script); }
  Outcome TryRun(const std::string& script) const { return Try(kHelpers + script); }

  std::optional<HistoryMaker> maker_;
};

TEST_F(HistoryCommands, TheReportHasKillsAndLeaksWhileItIsBeingWritten) {
  MakeHistory();
  const Outcome outcome = TryRun("tracerq report h -o h.html");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.err, "");
  EXPECT_THAT(outcome.out, ContainsRegex("Findings\n  - The cause of its death.\n  - billing .* "
                                         "looks like a leak: .* (59|60|61).. MiB an hour"));
  EXPECT_THAT(outcome.out, Not(HasSubstr("\x1b")));
  const auto json = nlohmann::json::parse(Run("tracerq report h/history.db --format json"));
  EXPECT_EQ(json["findings"][0]["kind"], "kill");
  EXPECT_EQ(json["findings"][0]["facts"]["cause"], "cgroup_limit");
  const Outcome page = Browse("h.html");
  EXPECT_THAT(page.err, Not(HasSubstr("CONSOLE")));
  EXPECT_THAT(page.out, HasSubstr(">02:00</div>"));
  EXPECT_THAT(page.out, Not(HasSubstr("=<b>")));
  EXPECT_EQ(Run("stat -c %a h h/history.db h.html | xargs"), "700 600 600");
}

// A guest wrote it under systemd. Never write it anew: every release must open it.
TEST_F(HistoryCommands, Format1OpensWhole) {
  Run("cp -rL $PROJECT/test/data/history-1 h");
  EXPECT_EQ(Run("rows h 'select program, cause from kill' | xargs"),
            "uploader,cgroup_limit workload,machine");
  EXPECT_EQ(Run("rows h 'select cause from gap' | xargs"),
            "reset watch_stopped watch_stopped watch_stopped");
  EXPECT_EQ(Run("rows h 'select count(*) from series'"),
            Run("sqlite3 'file:h/history.db?immutable=1' 'select count(*) from series'"));
  EXPECT_THAT(Run("tracerq top --history h --at '2027-01-01 07:35:29'"),
              ContainsRegex(
                  "62.3 MiB was /dev/shm/uploads on tmpfs.*62.3 MiB .62.3 MiB +/dev/shm/uploads"));
  EXPECT_THAT(
      Run(R"sh(tracerq report $(rows h "select trace from finding where name = 'uploader'"))sh"),
      HasSubstr("uploader.service reached its 64.0 MiB limit"));
  EXPECT_EQ(Run("ls h | xargs"), "history.db kills");
}

TEST_F(HistoryCommands, FailOnGoesByWhatIsInTheWindow) {
  MakeHistory();
  const auto status_of = [&](const std::string& flags) {
    return TryRun("tracerq report h " + flags).status;
  };
  EXPECT_EQ(status_of("--fail-on kill"), 1);
  EXPECT_EQ(status_of("--fail-on kill --from '2026-12-01 01:30' --to 04:00"), 0);
  EXPECT_EQ(status_of("--fail-on kill,leak --from '2026-12-01 01:30' --to 04:00"), 1);
  EXPECT_EQ(status_of("--fail-on kill,leak --from '2026-12-01 01:30' --to 01:55"), 0);
  EXPECT_EQ(status_of("--fail-on leak --process worker"), 0);
  EXPECT_EQ(status_of("--fail-on kill --process 4321"), 1);
  EXPECT_EQ(status_of("--fail-on kill --cgroup billing.service"), 0);
  EXPECT_EQ(status_of("--fail-on kills"), 2);
}

TEST_F(HistoryCommands, FailOnDoesNotPassATimeThatWasNotWatched) {
  HistoryMaker maker(Path("h"));
  maker.Pass(kHour);
  maker.RestartWatch();
  maker.Skip(kHour);
  maker.Kill("worker", "The cause of its death.");
  maker.Skip(kHour);
  maker.Pass(kHour);
  const std::pair<const char*, const char*> windows[] = {
      {"--from '2026-12-01 03:30'", "The history ends at 2026-12-01 03:59:55 UTC.*can't tell"},
      {"--from '2026-11-30 23:00' --to '2026-12-01 00:30'",
       "The history begins at 2026-12-01 00:00.*can't tell"},
      {"--from '2026-12-01 02:30' --to 03:30", "The watch was killed.*lacks 30 min of that time"},
      {"--from '2026-12-01 00:30' --to 01:30", "The watch was killed.*lacks 30 min of that time"},
      {"--from '2026-12-01 01:30' --to 02:30", "it has a gap.*The cause of its death"}};
  for (const auto& [window, expected] : windows) {
    const Outcome outcome = TryRun(fmt::format("tracerq report h --fail-on kill {}", window));
    EXPECT_EQ(outcome.status, 1) << window;
    EXPECT_THAT(outcome.out + outcome.err, ContainsRegex(expected)) << window;
  }
}

TEST_F(HistoryCommands, WhatWasWrittenWhileTheClockWasAheadIsNotTheEnd) {
  HistoryMaker maker(Path("h"));
  maker.moment.time += kDay;
  maker.Pass(kMinute);
  maker.moment.time = HistoryMaker::kStart;
  maker.Pass(kMinute);
  EXPECT_THAT(Run("tracerq report h"),
              ContainsRegex("to 2026-12-01 00:00:55 UTC\n.*The clock was set"));
}

TEST_F(HistoryCommands, PassingNamesNeitherFillItNorPushOutTheLastKillsOrSteps) {
  constexpr int64_t kMaxSize = 8 * kMebibyte;
  HistoryMaker maker(Path("h"), kMaxSize);
  maker.step = kLongestPause;
  const Readings lasting = maker.moment.readings;
  maker.Pass(6 * kDay, [&](int64_t passed) {
    maker.moment.readings = lasting;
    maker.SetProgram(std::string(100, 'x') + std::to_string(passed / kMinute), 10);
    if (passed == 5 * kDay + 12 * kHour) maker.Kill("worker", "It was killed.");
  });
  EXPECT_LE(std::stoll(Run("cat h/history.db* | wc -c")), kMaxSize);
  EXPECT_EQ(Run("rows h 'select program from kill'"), "worker");
  EXPECT_THAT(Run("tracerq top --history h --at '2026-12-06 21:02:30'"), HasSubstr("21:02:20 UTC"));
}

TEST_F(HistoryCommands, FailOnTakesTracesAndDoesNotPassOneThatCannotTell) {
  const Outcome killed =
      TryRun("tracerq report $PROJECT/test/data/two-writers.pftrace --fail-on kill");
  EXPECT_EQ(killed.status, 1);
  EXPECT_THAT(killed.err, HasSubstr("there is a kill"));
  EXPECT_EQ(TryRun("tracerq report $PROJECT/test/data/two-writers.pftrace --fail-on leak").status,
            0);
  const Outcome blind = TryRun(
      "echo 'sh-7 [000] 1.000000: cpu_idle: state=1 cpu_id=0' | tracerq report - --fail-on "
      "kill,leak");
  EXPECT_EQ(blind.status, 1);
  EXPECT_THAT(blind.err, ContainsRegex("would not show a kill.*would not show a leak"));
}

TEST_F(HistoryCommands, QueryAndDiffReadIt) {
  MakeHistory();
  EXPECT_EQ(Run("rows h 'select wall_time(ts), program, cause from kill'"),
            "2026-12-01T01:00:00.000Z,worker,cgroup_limit");
  EXPECT_EQ(
      Run(R"(rows h --from 3h --to 3h1s "select value >> 20 from reading where name = 'billing'")"),
      "160");
  EXPECT_THAT(Run("tracerq diff h --from '2026-12-01 00:30' --to 03:00"),
              ContainsRegex("billing .* 100.0 MiB +160.0 MiB +60.0 MiB\n +worker .* -300.0 MiB"));
  HistoryMaker other(Path("other"));
  other.SetProgram("worker", 500);
  other.Pass(kMinute);
  EXPECT_THAT(Run("tracerq diff h other"),
              ContainsRegex("worker .* 300.0 MiB +500.0 MiB +200.0 MiB"));
  EXPECT_THAT(Run("tracerq report --all h --cgroup worker.service"),
              ContainsRegex("Memory by kind\n.*\n +anon +305.0 MiB"));
}

TEST_F(HistoryCommands, MistakesNameTheirCauseAndChangeNothing) {
  MakeHistory();
  maker_.reset();
  Run(R"sh(mkdir text foreign newer cut hosts; cp -r h hosts
    echo 'no database, but long enough' >text/history.db
    sqlite3 foreign/history.db 'create table mine(x)'
    cp h/history.db newer; sqlite3 newer/history.db 'pragma user_version = 2'
    head -c 30000 h/history.db >cut/history.db
    cksum */history.db >sums)sh");
  const std::pair<const char*, const char*> mistakes[] = {
      {"report h --from 2026-12-02",
       "has nothing of that time: it runs from 2026-12-01 00:00:00 UTC to"},
      {"report h --from soon", "soon is not a time"},
      {"report h --process nobody", "has no program nobody"},
      {"report h --cgroup nothing", "has no cgroup nothing"},
      {"report h --fail-above 1gb", "--fail-above needs a trace"},
      {"report h -o h/history.db", "give the output another name"},
      {"report h h", "a history is read alone"},
      {"report hosts", "hosts/h is a history, which is read alone"},
      {"stalls h", "a history has no events"},
      {"diff h sums", "sums is no history"},
      {"diff sums", "AFTER is required"},
      {"report text", "not a database"},
      {"report cut", "malformed"},
      {"report foreign", "is a database, but no history"},
      {"report newer", "has format 2, from a later release"},
      {"watch --history foreign", "is a database, but no history"},
      {"watch --history newer", "has format 2, from a later release"},
      {"watch --history new --max-size 1mb", "must be at least 32.0 MiB"},
      {"watch --history new --listen example", "--listen takes a port"},
      {"watch --history new --metrics no/such/m.prom", "No such file"},
      {"top --history none", "there is no history in none"},
      {"top --history h --at 2h", "2h is not a time"}};
  for (const auto& [arguments, message] : mistakes) {
    const Outcome outcome = TryRun(fmt::format("timeout 20 tracerq {}", arguments));
    EXPECT_THAT(outcome.status, testing::AnyOf(1, 2)) << arguments;
    EXPECT_THAT(outcome.err, HasSubstr(message)) << arguments;
  }
  Run("cksum $(cut -d ' ' -f 3 sums) | cmp - sums");
}

TEST_F(HistoryCommands, ItStaysBelowItsSizeAndKeepsTheCoarsePastAndTheLastKills) {
  constexpr int64_t kMaxSize = 8 * kMebibyte;
  HistoryMaker maker(Path("h"), kMaxSize);
  maker.Kill("early", "It was killed.");
  Run("mkdir h/kills; for day in 1 2 3; do head -c 800K /dev/zero "
      ">h/kills/2026-12-0${day}T000000.000Z.pftrace; done");
  maker.writer().LimitTraces();
  for (int hour = 0; hour < 12; ++hour) {
    maker.Pass(kHour, [&](int64_t passed) {
      for (int program = 0; program < 50; ++program)
        maker.SetProgram(std::to_string(program), passed % (2 * maker.step) == 0 ? 10 : 20);
    });
    ASSERT_LE(std::stoll(Run("cat h/history.db* h/kills/* | wc -c")), kMaxSize);
  }
  EXPECT_EQ(Run("ls h/kills | cut -c 10 | xargs"), "2 3");
  EXPECT_THAT(Run("tracerq top --history h --at '2026-12-01 00:30'"), HasSubstr("00:29:55 UTC"));
  EXPECT_THAT(Run("tracerq top --history h --at '2026-12-01 11:32:12'"), HasSubstr("11:32:10 UTC"));
  EXPECT_EQ(Run("rows h 'select program from kill'"), "early");
}

TEST_F(HistoryCommands, FineStepsAreKeptForAWeek) {
  HistoryMaker maker;
  maker.Pass(7 * kDay + 3 * kHour);
  const auto step_at = [&](int64_t age) {
    const int64_t time = maker.last_time() - age;
    return OrThrow(maker.reader().ReadCourse(time, time + 10 * kMinute, 720)).step;
  };
  EXPECT_EQ(step_at(7 * kDay - kMinute), 5 * kSecond);
  EXPECT_EQ(step_at(7 * kDay + 2 * kHour), 5 * kMinute);
}

TEST_F(HistoryCommands, AfterAYearAllOfATimeGoesButShortRunsAreNoYear) {
  HistoryMaker maker;
  const auto count = [&](const char* sql) { return maker.file().Number(sql); };
  const auto pass_run = [&] {
    maker.RestartWatch();
    maker.Pass(maker.step);
  };
  maker.SetProgram("early", 10);
  pass_run();
  maker.Kill("early", "It was killed.");
  maker.moment.readings.erase(HistoryMaker::ProgramKey("early"));
  for (int run = 0; run < 3; ++run) pass_run();
  // As many steps as a year has.
  maker.file().Run(
      "insert into step with recursive n(i) as (values(1) union all select i + 1 from n limit "
      "9000) "
      "select null, 2, 3, i + 2000000000000000000, i + 2000000000000000000, false from n");
  pass_run();
  EXPECT_EQ(count("select count(*) from victim"), 1);
  maker.file().Run("update step set from_time = time - ? where time > 2e18", {kHour});
  pass_run();
  EXPECT_EQ(count("select count(*) from victim"), 0);
  EXPECT_EQ(count("select count(*) from series where name = 'early'"), 0);
  EXPECT_EQ(count("select min(run) from step"), 3);
}

TEST_F(HistoryCommands, TopTakesKeysFollowsAResizeAndWritesAPage) {
  MakeHistory();
  Run(R"sh(open_terminal "tracerq top --history h --at '2026-12-01 01:01'"
    shows 'Tue 2026-12-01 01:01:00 UTC  paused'
    shows '! 60 s earlier: The cause of its death.'
    shows '=<b>\\x1b\[31m'
    press J 2m Enter; shows '00:59:00 UTC'; shows '> .*300 MiB .* worker'
    press Down Enter; shows '> .* billing'; shows 'billing: heap, in /system.slice/billing.service'
    press / wor Enter; shows 'Only with "wor"'; lacks billing
    press Escape; shows billing
    press '?'; shows 't T  *one step ahead'; press x
    lacks CGROUP; resize 130 40; shows 'WHAT  *CGROUP'; shows '^\[.\{128\}\]$'
    press w; shows 'Wrote memory-20261201-005900.html'
    grep -q '2026-12-01 00:49:00 UTC to 2026-12-01 00:59:00 UTC' memory-20261201-005900.html
    has_colors
    press q; shows 'status 0, restored')sh");
}

TEST_F(HistoryCommands, TopRestoresTheTerminalHoweverItEndsAndHonoursNoColor) {
  MakeHistory();
  Run(R"sh(for signal in INT TERM HUP SEGV; do
      open_terminal 'NO_COLOR=1 LANG=C sh -c "echo \$\$ >pid; exec tracerq top --history h"'
      shows 'In use, last 10 min _____'
      if has_colors; then false; fi
      kill -$signal $(<pid); shows 'status [0-9]*, restored'; lacks Holders
    done)sh");
}

}  // namespace
}  // namespace tracerd::history
