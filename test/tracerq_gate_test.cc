// The total of a recorded tree, the options that narrow a report, and --fail-above.

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "test/proto_view.h"
#include "test/shell_fixture.h"

namespace tracerd {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

constexpr int kCommand = 10;
constexpr int kStranger = 900;

// Times are in milliseconds from the trace's start, and sizes in MiB.
int64_t At(int milliseconds) { return (1000 + int64_t{milliseconds}) * 1'000'000; }

std::string Holds(int time, int pid, int64_t size) {
  return TextEvent(
      At(time) + 3, pid,
      fmt::format("rss_stat {{ member: 1 size: {} mm_id: {} curr: 1 }}", size << 20, pid));
}

std::string Fork(int time, int parent, int pid) {
  return TextEvent(At(time), parent, fmt::format("task_newtask {{ pid: {} clone_flags: 0 }}", pid));
}

std::string Launch(int time, int pid, const std::string& path, const std::string& argument = "-q") {
  return Fork(time, kCommand, pid) +
         TextEvent(At(time) + 1, pid,
                   fmt::format("sched_process_exec {{ pid: {0} old_pid: {0} filename: '{1}' }}",
                               pid, path)) +
         fmt::format(
             "packet {{ timestamp: {} process_tree {{ processes {{ pid: {} cmdline: ['{}', '{}'] "
             "}} "
             "}} }}\n",
             At(time) + 2, pid, path, argument);
}

std::string Exit(int time, int pid) {
  return TextEvent(At(time), pid, fmt::format("sched_process_exit {{ pid: {} }}", pid));
}

// A child of the command, which holds its size from start to end.
std::string Child(int pid, const std::string& path, int64_t size, int start, int end,
                  const std::string& argument = "-q") {
  return Launch(start, pid, path, argument) + Holds(start, pid, size) + Exit(end, pid);
}

std::string Shmem(int time, int64_t size) {
  return fmt::format(
      "packet {{ timestamp: {} sys_stats {{ meminfo {{ key: MEMINFO_SHMEM value: {} }} }} }}\n",
      At(time), size << 10);
}

std::string Own(const std::string& fields) {
  return fmt::format("packet {{ trusted_packet_sequence_id: 1 tracerd {{ {} }} }}\n", fields);
}

struct Recording {
  std::string Text() const {
    std::string text = Own("format_version: 1 promises_end: true host { name: 'builder' }");
    text += fmt::format("packet {{ timestamp: {} service_event {{ tracing_started: true }} }}\n",
                        At(0));
    text += fmt::format(
        "packet {{ clock_snapshot {{ clocks {{ clock_id: 6 timestamp: {} }} "
        "clocks {{ clock_id: 1 timestamp: 1700000000000000000 }} }} }}\n",
        At(0));
    if (has_command)
      text += Own(fmt::format("subject {{ command: 'make' command_pid: {} }}", kCommand));
    if (follows)
      text += Own(fmt::format("subject {{ traced_pid: {} follows_forks: true }}", kCommand));
    for (const auto& [pid, name] : {std::pair(kCommand, "make"), {kStranger, "stranger"}})
      text += fmt::format(
          "packet {{ timestamp: {} process_tree {{ processes {{ pid: {} cmdline: '{}' }} }} }}\n",
          At(0), pid, name);
    text += fmt::format(
        "packet {{ timestamp: {} process_stats {{ processes {{ pid: {} rss_anon_kb: {} }} }} }}\n",
        At(0), kStranger, stranger_size << 10);
    if (has_meminfo) text += Shmem(0, 100) + Shmem(length, 100);
    text += events + TextEvent(At(length), 0, "cpu_idle { state: 1 }");
    if (has_command && status)
      text += Own(fmt::format("subject {{ command_exit_status: {} }}", *status));
    return is_whole ? text + Own("end_of_file: true") : text;
  }

  std::string events;
  bool has_command = true;
  bool follows = false;
  std::optional<int> status = 0;
  bool is_whole = true;
  bool has_meminfo = true;
  int64_t stranger_size = 700;
  int length = 10'000;
};

std::string OneWorker(int64_t size = 50) { return Child(11, "/a/worker", size, 1000, 9000); }

// Four compilers, two at a time, and then the linker.
std::string Build() {
  return Holds(1, kCommand, 2) + Child(11, "/lib/cc1", 100, 1000, 3000, "src/a.c") +
         Child(12, "/lib/cc1", 150, 2000, 4000, "src/b.c") +
         Child(13, "/lib/cc1", 40, 4500, 6000, "src/c.c") +
         Child(14, "/lib/cc1", 30, 5000, 6000, "src/d.c") + Child(15, "/bin/ld", 180, 7000, 9000);
}

class GateTest : public ShellTest {
 protected:
  void Save(const std::string& name, const Recording& recording) const {
    Write(name, EncodeTrace(recording.Text()));
  }

  // "passes", or the status and what was said.
  std::string Judge(const std::string& command) const {
    const Outcome outcome = Try("tracerq " + command);
    return outcome.status == 0 ? "passes" : fmt::format("{} {}", outcome.status, outcome.err);
  }

  std::string Diff(const Recording& before, const Recording& after,
                   const std::string& options = "") const {
    Save("before", before);
    Save("after", after);
    return Judge("diff before after --fail-above 20mb " + options);
  }

  nlohmann::json Report(const Recording& recording, const std::string& options = "") const {
    Save("t", recording);
    return nlohmann::json::parse(Sh("tracerq report t --format json " + options));
  }

  static std::vector<std::string> Sentences(const nlohmann::json& report, std::string_view kind) {
    std::vector<std::string> sentences;
    for (const nlohmann::json& finding : report["findings"]) {
      if (finding["kind"].get<std::string>().ends_with(kind)) sentences.push_back(finding["text"]);
    }
    return sentences;
  }

  static nlohmann::json Rows(const nlohmann::json& report, const std::string& id) {
    for (const nlohmann::json& section : report["sections"]) {
      if (section["id"] == id) return section["rows"];
    }
    return nlohmann::json::array();
  }
};

using TreeTest = GateTest;
using FocusTest = GateTest;

TEST_F(TreeTest, TheReportLeadsWithThePeakOfTheTotalAndWhatMadeItUp) {
  const nlohmann::json report =
      Report({Build() + TextEvent(At(9500), kStranger, "mark_victim { pid: 900 }")});
  EXPECT_EQ(report["findings"][0]["kind"], "total");
  EXPECT_THAT(
      Sentences(report, "total"),
      ElementsAre(
          "The total of `make` peaked at 252.0 MiB, at 2.000 s, with 3 of its 6 processes running.",
          "250.0 MiB of that was cc1, in 2 of its 4 processes (cc1 b.c, cc1 a.c)."));
  EXPECT_THAT(Sentences(report, "kill"), ElementsAre(HasSubstr("stranger")));
  EXPECT_THAT(Sentences(Report({.events = Build(), .has_command = false}), "total"), ElementsAre());
}

TEST_F(TreeTest, ManySmallChildrenAreOneRow) {
  std::string events = Child(11, "/bin/large", 30, 1000, 9000);
  for (int pid = 100; pid < 300; ++pid)
    events += Child(pid, "/bin/small", 1, 1000 + pid, 9000, std::to_string(pid));
  const nlohmann::json rows = Rows(Report({events}), "total");
  ASSERT_EQ(rows.size(), 3);
  EXPECT_EQ(rows[1]["program"], "small");
  EXPECT_EQ(rows[1]["share_bytes"], 200 << 20);
  EXPECT_EQ(rows[1]["processes_then"], 200);
}

TEST_F(TreeTest, WhatForkedWorkersShareCountsOnce) {
  std::string events = Holds(1, kCommand, 200);
  for (int pid = 11; pid < 19; ++pid)
    events += Fork(1000, kCommand, pid) + Holds(1000, pid, 200) + Holds(2000, pid, 201);
  EXPECT_EQ(Rows(Report({events}), "total")[0]["share_bytes"], 208 << 20);
}

TEST_F(TreeTest, OnlyAFollowedTreeHidesTheOtherProcesses) {
  EXPECT_THAT(Report({Build()}).dump(), HasSubstr("stranger"));
  const nlohmann::json report = Report({.events = Build(), .follows = true});
  EXPECT_THAT(report.dump(), Not(HasSubstr("stranger")));
  EXPECT_THAT(report["focus"], StartsWith("Only the 6 processes that the recording followed."));
}

TEST_F(FocusTest, TheHeadingHasTheHostAndTheWallClock) {
  const nlohmann::json report = Report({Build()});
  EXPECT_EQ(report["host"], "builder");
  EXPECT_EQ(report["started"], "2023-11-14T22:13:20.000Z");
  for (const char* command : {"report t", "diff t t"})
    EXPECT_THAT(Sh(std::string("tracerq ") + command),
                HasSubstr("on builder, from 2023-11-14T22:13:20.000Z\n"));
}

TEST_F(FocusTest, AProcessIsChosenByAnyOfItsNamesOrItsId) {
  const auto pids = [&](const std::string& options) {
    std::vector<int> found;
    for (const nlohmann::json& row : Rows(Report({Build()}, options), "peaks"))
      found.push_back(row["pid"]);
    return found;
  };
  EXPECT_THAT(pids("--process cc1"), ElementsAre(12, 11, 13, 14));
  EXPECT_THAT(pids("--process 'cc1 c.c' --process /bin/ld"), ElementsAre(15, 13));
  EXPECT_THAT(pids("--process 900"), ElementsAre(900));
  EXPECT_EQ(Judge("report t --process cc2"),
            "1 tracerq: t has no process named cc2: did you mean cc1?\n");
}

TEST_F(FocusTest, AFollowedProcessHidesItsNamesakes) {
  const std::string events = Child(11, "stranger", 5, 1000, 9000);
  EXPECT_EQ(Rows(Report({events}, "--process stranger"), "peaks").size(), 2);
  EXPECT_EQ(Rows(Report({.events = events, .follows = true}, "--process stranger"), "peaks").size(),
            1);
  EXPECT_EQ(Rows(Report({.events = events, .follows = true}, "--process 900"), "peaks").size(), 1);
}

TEST_F(FocusTest, AStretchBeginsWithWhatWasHeldAndKeepsTheTracesTimes) {
  const auto total = [&](const std::string& options) {
    return Sentences(Report({Build()}, options), "total").at(0);
  };
  EXPECT_THAT(total("--to 1500ms"), HasSubstr("102.0 MiB, at 1.000 s"));
  EXPECT_THAT(total("--from 3.5 --to 6.5s"), HasSubstr("152.0 MiB, at 3.500 s"));
  EXPECT_THAT(total("--from 4.2s --to 1h"), HasSubstr("182.0 MiB, at 7.000 s"));

  const std::string steps = Launch(500, 11, "/bin/app") + Holds(500, 11, 10) + Holds(2000, 11, 40) +
                            Holds(4000, 11, 70) + Holds(8000, 11, 500) + Exit(9000, 11);
  const nlohmann::json report = Report({steps}, "--from 3s --to 5s --process app");
  const nlohmann::json growth = Rows(report, "growth").at(0);
  EXPECT_EQ(growth["from_bytes"], 40 << 20);
  EXPECT_EQ(growth["to_bytes"], 70 << 20);
  EXPECT_EQ(growth["over_dur"], 2'000'000'000);
  EXPECT_EQ(growth["exited_time"], nullptr);
  EXPECT_THAT(report["focus"], StartsWith("Only app (1 process), from 3.000 s to 5.000 s."));
}

TEST_F(FocusTest, EverySectionKeepsToIt) {
  const auto at = [](int time, int pid, const char* payload) {
    return TextEvent(At(time), pid, payload);
  };
  const Recording recording = {
      Launch(1, 11, "/bin/app") + Holds(1, 11, 10) + Holds(2, kCommand, 1) +
      at(5000, 11, "dma_heap_stat { inode: 1 len: 4096 total_allocated: 4096 }") +
      at(5001, 11, "mm_page_alloc { order: 2 gfp_flags: 0 pfn: 1 }") +
      at(5002, 11, "mm_vmscan_direct_reclaim_begin { order: 0 }") +
      at(5050, 11, "mm_vmscan_direct_reclaim_end { nr_reclaimed: 1 }") +
      at(5051, kCommand, "signal_generate { sig: 9 pid: 11 code: 128 result: 0 }") +
      at(5052, kCommand, "mark_victim { pid: 11 }") + at(5053, 11, "signal_deliver { sig: 9 }")};
  const auto sections = [&](const std::string& options) {
    const nlohmann::json report = Report(recording, options);
    std::string ids;
    for (const char* id : {"buffers", "kills", "signals", "allocations", "reclaim"})
      ids += Rows(report, id).empty() ? "" : std::string(id) + " ";
    return ids;
  };
  EXPECT_EQ(sections("--process app --from 4s --to 6s"),
            "buffers kills signals allocations reclaim ");
  EXPECT_EQ(sections("--process make"), "");
  EXPECT_EQ(sections("--to 4s"), "");
  EXPECT_EQ(sections("--from 6s"), "buffers ");
}

TEST_F(FocusTest, NonsenseIsRefused) {
  Save("t", {Build()});
  EXPECT_THAT(Judge("report t --from soon"), StartsWith("2 --from: soon is not a time"));
  EXPECT_THAT(Judge("report t --from=-1s"), StartsWith("2 --from: -1s is not a time"));
  EXPECT_THAT(Judge("report t --from 2s --to 1s"), StartsWith("2 --to: must be later"));
  EXPECT_THAT(Judge("report t --from 1m"), HasSubstr("lasts 10.0 s, so it ends before --from"));
  EXPECT_THAT(Judge("report t --fail-above=-1"), StartsWith("2 --fail-above: a size cannot"));
}

TEST_F(GateTest, FourWorkersAtOnceFailAndFourInTurnPass) {
  std::string at_once;
  std::string in_turn;
  for (int i = 0; i < 4; ++i) {
    at_once += Child(11 + i, "/a/worker", 50, 1000, 9000);
    in_turn += Child(11 + i, "/a/worker", 50, 1000 + 2000 * i, 2500 + 2000 * i);
  }
  EXPECT_THAT(Diff({OneWorker()}, {at_once}), HasSubstr("worker grew by 150.0 MiB at its peak"));
  EXPECT_EQ(Diff({OneWorker()}, {in_turn}), "passes");
}

TEST_F(GateTest, TheTotalFailsWhereNoProgramDoes) {
  EXPECT_EQ(Diff({Child(11, "/a", 50, 1000, 4000) + Child(12, "/b", 50, 5000, 9000)},
                 {Child(11, "/a", 50, 1000, 9000) + Child(12, "/b", 50, 5000, 9000)}),
            "1 tracerq: the total grew by 50.0 MiB at its peak, which is more than 20.0 MiB\n");
}

TEST_F(GateTest, AHeapThatMovesToAMemfdStillCounts) {
  const auto memfd = [](int64_t size) { return OneWorker(1) + Shmem(2000, 100 + size); };
  EXPECT_THAT(Diff({OneWorker()}, {memfd(150)}), HasSubstr("the total grew by 101.0 MiB"));
  EXPECT_EQ(Diff({OneWorker()}, {memfd(60)}), "passes");
  const std::string mapping = TextEvent(
      At(1500), 11, fmt::format("rss_stat {{ member: 3 size: {} mm_id: 11 curr: 1 }}", 150 << 20));
  EXPECT_THAT(Diff({OneWorker()}, {memfd(150) + mapping}), HasSubstr("total grew by 101.0 MiB"));
}

TEST_F(GateTest, ADirectoryOrAStrangerMakesNoDifference) {
  EXPECT_EQ(Diff({OneWorker()},
                 {.events = Child(77, "./b/worker", 50, 1000, 9000), .stranger_size = 3000}),
            "passes");
}

TEST_F(GateTest, ANewNameForTheSameMemoryPasses) {
  EXPECT_EQ(Diff({OneWorker()}, {Child(11, "/a/worker-2", 55, 1000, 9000)}), "passes");
  EXPECT_THAT(Diff({OneWorker()}, {Child(11, "/a/worker-2", 90, 1000, 9000)}),
              HasSubstr("worker-2 grew by 40.0 MiB"));
}

TEST_F(GateTest, ChildrenThatMayHaveCopiedTheirPagesUnseenDoNotPass) {
  const std::string server = Holds(1, kCommand, 100);
  const std::string forking =
      server + Fork(1000, kCommand, 11) + Holds(1000, 11, 100) + Exit(1200, 11);
  EXPECT_THAT(Diff({server}, {forking}), HasSubstr("may have copied up to 100.0 MiB"));
  EXPECT_THAT(Judge("report after --fail-above 150mb"), HasSubstr("may have copied"));
  EXPECT_EQ(Judge("report after --fail-above 200mb"), "passes");
  // The earlier child may have copied nothing, and the later one all.
  EXPECT_THAT(Diff({forking}, {forking}), HasSubstr("may have copied"));
}

TEST_F(TreeTest, TheMachinesTmpfsIsSaidToBeUncertain) {
  const Recording recording = {OneWorker(1) + Shmem(2000, 900)};
  EXPECT_THAT(Sentences(Report(recording), "total"),
              ElementsAre(AllOf(HasSubstr("peaked at up to 801.0 MiB"),
                                HasSubstr("alone peaked at 1.0 MiB")),
                          HasSubstr("may be another program's")));
  EXPECT_THAT(Judge("report t --fail-above 100mb"), HasSubstr("may be another program's"));
  EXPECT_THAT(Sentences(Report(recording, "--process worker"), "total").at(0),
              HasSubstr("at 1.0 MiB"));
  EXPECT_THAT(Sentences(Report({OneWorker(1) + Shmem(9500, 900)}), "total").at(0),
              HasSubstr("at 1.0 MiB"));
}

TEST_F(GateTest, ItDoesNotPassWhereItCannotTell) {
  const std::string lost = Own("loss { cause: KERNEL_OVERRUN cpu: 0 events: 7 }");
  const std::pair<Recording, const char*> cases[] = {
      {{""}, "it has no rss_stat events"},
      {{Holds(1, kStranger, 700)}, "it has no sizes of the processes in question"},
      {{.events = OneWorker(), .is_whole = false}, "the trace ends early"},
      {{OneWorker() + lost}, "events lost"},
      {{.events = OneWorker(), .status = 2}, "its command failed, with status 2"},
      {{.events = OneWorker(), .status = {}}, "it ends before its command did"},
      {{OneWorker() +
        Own(fmt::format("file_bounds {{ start_ts: {} end_ts: {} }}", At(500), At(10'000)))},
       "it begins after its command did"},
      {{OneWorker() + TextEvent(At(8000), 11, "mark_victim { pid: 11 }")},
       "process 11 was killed for memory"},
  };
  for (const auto& [blind, reason] : cases) {
    EXPECT_THAT(Diff({OneWorker()}, blind), HasSubstr(std::string("from after: ") + reason));
    EXPECT_THAT(Diff(blind, {OneWorker()}), HasSubstr(std::string("from before: ") + reason));
    EXPECT_THAT(Judge("report before --fail-above 1gb"),
                AllOf(StartsWith("1 "), HasSubstr(reason)));
    EXPECT_EQ(Judge("diff before after"), "passes");
  }
}

TEST_F(GateTest, UnlikeTracesAreNotCompared) {
  EXPECT_THAT(Diff({OneWorker()}, {.events = OneWorker(), .has_meminfo = false}),
              HasSubstr("from after: it has no meminfo"));
  const Recording machine = {.events = OneWorker(), .has_command = false};
  EXPECT_THAT(Diff(machine, {OneWorker()}), HasSubstr("it is of the whole machine"));
  EXPECT_EQ(Diff(machine, {OneWorker()}, "--process worker"), "passes");

  const Recording brief = {
      .events = Child(11, "/a/worker", 50, 1000, 2000), .has_command = false, .length = 3000};
  EXPECT_THAT(Diff(machine, brief), HasSubstr("it lasts 3.0 s, and before lasts 10.0 s"));
  EXPECT_EQ(Diff(machine, brief, "--to 3s"), "passes");
  EXPECT_THAT(Diff(machine, brief, "--to 5s"), HasSubstr("ends before --to"));

  Recording stopped = machine;
  stopped.events += fmt::format(
      "packet {{ timestamp: {} service_event {{ tracing_disabled: true }} }}", At(9999));
  EXPECT_THAT(Diff(stopped, machine), HasSubstr("from after: it ends before its recording did"));
}

TEST_F(GateTest, AServerThatRunsOnIsJudgedUpToATime) {
  const Recording server = {.events = OneWorker(), .status = {}};
  Recording spiking = server;
  spiking.events += Holds(6000, 11, 90);
  EXPECT_EQ(Diff(server, spiking, "--to 5s"), "passes");
  EXPECT_THAT(Diff(server, spiking, "--to 10s"), HasSubstr("worker grew by 40.0 MiB"));
}

TEST_F(GateTest, ABudgetIsOnThePeakOfTheTotal) {
  Save("t", {Build()});
  EXPECT_EQ(Judge("report t --fail-above 252mb"), "passes");
  EXPECT_EQ(Judge("report t --fail-above 251mb"),
            "1 tracerq: the total peaked at 252.0 MiB, which is more than 251.0 MiB\n");
  EXPECT_EQ(Judge("report t --fail-above 200mb --process ld"), "passes");
  EXPECT_THAT(Judge("report t -o - --fail-above 1mb"), StartsWith("1 "));
}

}  // namespace
}  // namespace tracerd
