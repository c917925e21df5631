// The `kill` table, and what the report makes of it.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <csignal>

#include "analysis/report/memory/memory_report.h"
#include "test/first_finding.h"
#include "test/memory_packets.h"
#include "test/or_throw.h"
#include "test/queryable_trace.h"

namespace tracerd {
namespace {

using testing::ElementsAre;
using testing::SizeIs;
using testing::StartsWith;

constexpr int64_t kMilli = 1'000'000;

// As newer kernels have it. The victim holds 300 MiB of anonymous memory and 2 MiB of files.
std::string Mark(int64_t ts, int running, int marked, int64_t total_vm = 500'000) {
  std::string fields;
  for (const auto& [name, value] : {std::pair<const char*, int64_t>("pid", marked),
                                    {"total_vm", total_vm},
                                    {"anon_rss", 300 * 1024},
                                    {"file_rss", 2 * 1024},
                                    {"shmem_rss", 0}})
    fields += fmt::format(" field {{ name: '{}' int_value: {} }}", name, value);
  return TextEvent(ts, running, fmt::format("generic {{ event_name: 'mark_victim' {} }}", fields));
}

std::string NewThread(int64_t ts, int creator, int tid) {
  return TextEvent(ts, creator, fmt::format("task_newtask {{ pid: {} clone_flags: 65792 }}", tid));
}

std::string Anonymous(int64_t ts, int pid, int64_t kibibytes) {
  return TextEvent(ts, pid, fmt::format("rss_stat {{ member: 1 size: {} }}", kibibytes * 1024));
}

std::string Victims(const std::string& text) {
  return QueryableTrace::FromText(text).Rows("select pid from kill join process using (upid)");
}

std::vector<std::string> Sentences(const std::string& text, std::string_view kind) {
  const Report report = QueryableTrace::FromText(text).ReportBy(BuildMemoryReport);
  std::vector<std::string> sentences;
  for (const Observation& observation : report.observations) {
    if (observation.kind == kind) sentences.push_back(observation.sentence);
  }
  return sentences;
}

TEST(Kills, AProcessThatClaimsToBeItsOwnParentIsRead) {
  EXPECT_EQ(Victims("packet { process_tree { processes { pid: 2 ppid: 2 cmdline: 'app' } } }" +
                    Mark(10, 4, 2)),
            "2");
}

TEST(Kills, AProcessIsKilledOnceHoweverManyOfItsThreadsAreMarked) {
  const std::string text = TextProcess(4, "hog") + TextProcess(5, "app") + NewThread(1, 5, 6) +
                           NewThread(2, 5, 7) + Mark(10, 4, 5) + Mark(11, 6, 6, 1) +
                           Mark(12, 7, 7, 2);
  EXPECT_EQ(
      QueryableTrace::FromText(text).Rows(
          "select ts, victim.name, killer, kill.cgroup_id, limit_size, cause.name, anon_size, "
          "file_size, shmem_size from kill join process victim using (upid) "
          "join process cause on cause.upid = trigger_upid"),
      "10 app oom NULL NULL hog 314572800 2097152 0");
  EXPECT_THAT(Sentences(text, "kill"), SizeIs(1));
}

TEST(Kills, AThreadThatTheTraceNeverPlacedIsKnownByItsAddressSpace) {
  const std::string first = TextProcess(5, "app") + Mark(10, 4, 5);
  EXPECT_EQ(Victims(first + Mark(11, 6, 6)), "5");
  EXPECT_EQ(Victims(first + Mark(11, 6, 6, 400'000)), "5; 6");
  EXPECT_EQ(Victims(first + Mark(11, 4, 6)), "5; 6");
  EXPECT_EQ(Victims(first + Mark(2000 * kMilli, 6, 6)), "5; 6");
  EXPECT_EQ(Victims(first + TextProcess(6, "twin") + Mark(11, 6, 6)), "5; 6");
}

TEST(Kills, AProcessThatSomeoneElseKilledIsNoVictim) {
  const auto killed = [](int code) {
    return TextProcess(5, "app") +
           TextEvent(1, 4, fmt::format("signal_generate {{ sig: 9 pid: 5 code: {} }}", code)) +
           Mark(2, 5, 5);
  };
  EXPECT_EQ(Victims(killed(SI_USER)), "");
  EXPECT_EQ(Victims(killed(SI_KERNEL)), "5");
}

TEST(Kills, OneThatWasExitingAnywayIsNeitherAVictimNorKilled) {
  const auto fate_after = [](const std::string& events) {
    return QueryableTrace::FromText(TextProcess(5, "app") + Anonymous(1, 5, 100) + events +
                                    TextEvent(9, 5, "sched_process_exit { pid: 5 }"))
        .Rows("select fate, (select count(*) from kill) from process_memory");
  };
  const auto signal = [](int target) {
    return TextEvent(2, 4, fmt::format("signal_generate {{ sig: 9 pid: {} code: 128 }}", target));
  };
  EXPECT_EQ(fate_after(signal(5) + Mark(3, 4, 5)), "killed 1");
  EXPECT_EQ(fate_after(signal(6) + Mark(3, 4, 5)), "finished 0");
  EXPECT_EQ(fate_after(signal(6) + Mark(3, 5, 5)), "finished 0");
  const std::string filter = R"(packet { trace_config { data_sources { config { ftrace_config {
    event_filters { event: "signal_generate" filter: "pid == 6" } } } } } })";
  EXPECT_EQ(fate_after(filter + signal(6) + Mark(3, 4, 5)), "killed 1");
  std::string mark_after_loss = Mark(3, 4, 5);
  mark_after_loss.insert(mark_after_loss.find("cpu:"), "lost_events: true ");
  EXPECT_EQ(fate_after(signal(6) + mark_after_loss), "killed 1");
}

TEST(Kills, TheLowMemoryKillersEventHasNoSizes) {
  EXPECT_EQ(QueryableTrace::FromText(TextEvent(1, 4, "lowmemory_kill { pid: 5 comm: 'app' }"))
                .Rows("select name, killer, anon_size from kill join process using (upid)"),
            "app lmk NULL");
}

TEST(Kills, TheVictimsSizesComeFromTheEvent) {
  EXPECT_THAT(Sentences(TextProcess(5, "app") + Mark(10, 4, 5), "kill"),
              ElementsAre("The OOM killer killed app (pid 5) at 0.000 s. It held 300.0 MiB "
                          "anonymous, 2.0 MiB file."));
}

TEST(Kills, GrowthIsToldOnlyIfItShowsAndOnlyForTheTimeRecorded) {
  const auto grown_by = [](int64_t kibibytes) {
    return Sentences(TextProcess(4, "hog") + TextProcess(5, "app") + Anonymous(1, 4, 100) +
                         Anonymous(2, 4, 100 + kibibytes) + Mark(2000 * kMilli, 4, 5),
                     "kill");
  };
  EXPECT_THAT(grown_by(8), ElementsAre(testing::EndsWith("2.0 MiB file.")));
  EXPECT_THAT(grown_by(4096),
              ElementsAre(testing::EndsWith("Until then, hog (pid 4) grew most, by 4.0 MiB.")));
}

TEST(Kills, WhatAForkInheritsIsNotGrowth) {
  const std::string text =
      TextProcess(4, "server") + TextProcess(5, "app") + Anonymous(1, 4, 200 * 1024) +
      TextEvent(2, 4, "task_newtask { pid: 6 clone_flags: 0 }") + Anonymous(3, 6, 200 * 1024) +
      Anonymous(4, 6, 203 * 1024) + Mark(5, 4, 5);
  EXPECT_THAT(Sentences(text, "kill"), ElementsAre(testing::EndsWith("grew most, by 3.0 MiB.")));
}

// app (5) is in /web/a, worker (6) in /web/b, and stranger (4), which grows most, in /batch. Both
// /web and /web/a have limits. The worker's allocation has the app killed at 5 s.
std::string KillAmongCgroups() {
  return TextProcess(4, "stranger") + TextProcess(5, "app") + TextProcess(6, "worker") +
         TextMember(4, "/batch") + TextMember(5, "/web/a") + TextMember(6, "/web/b") +
         TextCgroup(1, "/web", 60, 100, "oom_events: 3 anon: 62914560") +
         TextCgroup(1, "/web/a", 60, 80, "oom_events: 0") +
         TextMeminfo(1, {{"MEM_FREE", 338}, {"MEM_AVAILABLE", 338}}) +
         Anonymous(1000 * kMilli, 5, 60 << 10) + Anonymous(1000 * kMilli, 4, 0) +
         Anonymous(1000 * kMilli, 6, 0) + Anonymous(2000 * kMilli, 4, 400 << 10) +
         Anonymous(3000 * kMilli, 6, 39 << 10) + Mark(5000 * kMilli, 6, 5);
}

std::string Limit(const std::string& text) {
  return QueryableTrace::FromText(text).Rows(
      "select scope, path, limit_size >> 20 from kill left join cgroup on id = cgroup_id");
}

TEST(Kills, TheCgroupThatCountedItIsTheOneAtItsLimit) {
  const std::string text =
      KillAmongCgroups() + TextCgroup(5.1, "/web", 39, 100, "oom_events: 4 anon: 40894464");
  EXPECT_EQ(Limit(text), "cgroup /web 100");
  EXPECT_THAT(Sentences(text, "kill"),
              ElementsAre("/web reached its 100.0 MiB limit, and the OOM killer killed app (pid 5) "
                          "at 4.000 s, when "
                          "worker (pid 6) asked for more. 60.0 MiB was the victim's own heap. 39.0 "
                          "MiB was the heap of "
                          "worker (pid 6). The machine had 338.0 MiB available."));
}

TEST(Kills, TheKernelsStackTellsTheMachinesLimitFromACgroups) {
  const auto with_stack = [](const std::string& caller) {
    return KillAmongCgroups() +
           TextOwn(5.0001, "oom_stack { frame: 'out_of_memory' frame: '" + caller + "' }");
  };
  EXPECT_EQ(Limit(with_stack("__alloc_pages_slowpath")), "machine NULL 1000");
  EXPECT_THAT(Sentences(with_stack("__alloc_pages_slowpath"), "kill"),
              ElementsAre(testing::HasSubstr("400.0 MiB was the heap of stranger")));
  // With no later poll, it is the one that had least room.
  EXPECT_EQ(Limit(with_stack("mem_cgroup_out_of_memory")), "cgroup /web/a 80");
}

TEST(Kills, NodesThatRanOutAreNotTheMachine) {
  const auto with_nodes = [](const std::string& nodes) {
    return KillAmongCgroups() + TextOwn(0, "host { memory_nodes: '" + nodes + "' }") +
           TextOwn(5.0001, "oom_stack { frame: 'out_of_memory' frame: '__alloc_pages_slowpath' }") +
           TextMeminfo(4.99, {{"MEM_FREE", 338}, {"MEM_AVAILABLE", 338}}) +
           TextMeminfo(5.1, {{"MEM_FREE", 640}, {"MEM_AVAILABLE", 640}});
  };
  EXPECT_THAT(Limit(with_nodes("0")), StartsWith("machine"));
  EXPECT_THAT(Sentences(with_nodes("0-1"), "kill"),
              ElementsAre(testing::AllOf(StartsWith("Some NUMA nodes ran out of memory"),
                                         testing::HasSubstr("338.0 MiB available"))));
}

TEST(Kills, CacheThatWasStillBeingWrittenFilledTheCgroup) {
  ExpectFirstFinding(QueryableTrace::FromFile("test/data/writeback-kill.pftrace"),
                     R"(([\d.]+) MiB was cached files that were not yet on the disk.* dd )", 75);
}

TEST(Kills, AFileFilledTheCgroupThatWasRemovedBeforeTheInventory) {
  ExpectFirstFinding(QueryableTrace::FromFile("test/data/kills/removed-cgroup.pftrace"),
                     R"(([\d.]+) MiB was /dev/shm/uploads on tmpfs, written by the victim)", 62,
                     "OOM killer");
}

TEST(Kills, OneThatWasAskedForReachedNoLimit) {
  EXPECT_EQ(Limit(KillAmongCgroups() + TextOwn(5, "oom_stack { frame: 'moom_callback' }") +
                  TextMeminfo(6, {{"MEM_FREE", 900}, {"MEM_AVAILABLE", 900}})),
            "NULL NULL NULL");
}

TEST(Kills, AHeapThatCameFromAnotherCgroupFilledNothing) {
  const std::string text = KillAmongCgroups() +
                           TextOwn(4, "process_cgroup { pid: 4 path: '/web/b' }") +
                           TextCgroup(5.1, "/web", 39, 100, "oom_events: 4 anon: 40894464");
  EXPECT_EQ(QueryableTrace::FromText(text).Rows("select name from kill_filler"), "app; worker");
}

TEST(Kills, AProcessIsInTheCgroupThatItWasInAtTheTime) {
  const std::string text = KillAmongCgroups() + TextCgroup(5.1, "/web", 39, 100, "oom_events: 4") +
                           TextOwn(6, "process_cgroup { pid: 6 path: '/batch' }") +
                           Anonymous(7000 * kMilli, 6, 500 << 10);
  const QueryableTrace web = QueryableTrace::FromText(text, WindowRequest{.cgroup = "/web"});
  EXPECT_EQ(web.Rows("select name from kill_filler"), "app; worker");
  EXPECT_EQ(web.Rows("select peak_size >> 20 from process_memory"), "60; 39");

  const std::string return_and_growth =
      TextOwn(8, "process_cgroup { pid: 6 path: '/web' }") + Anonymous(9000 * kMilli, 6, 70 << 10);
  EXPECT_EQ(QueryableTrace::FromText(text + return_and_growth, WindowRequest{.cgroup = "/web"})
                .Rows("select end_size >> 20 from process_memory join process using (upid) where "
                      "pid = 6"),
            "70");
}

TEST(Kills, AFileThatIsOnlyOpenInTheCgroupCountsIfItIsChargedThere) {
  const auto fillers_with_charge = [](int64_t mebibytes) {
    const std::string charges =
        fmt::format("anon: 1 file: {0} shmem: {0} oom_events:", mebibytes << 20);
    return QueryableTrace::FromText(
               KillAmongCgroups() + TextCgroup(4, "/web", mebibytes, 100, charges + "3") +
               TextCgroup(5.1, "/web", mebibytes, 100, charges + "4") +
               TextInventory(4,
                             "item { kind: TMPFS_FILE name: '/old' size: 31457280 holder_pid: 6 }"))
        .Rows("select name from kill_filler");
  };
  EXPECT_EQ(fillers_with_charge(30), "app; worker; /old");
  EXPECT_EQ(fillers_with_charge(0), "app; worker");
}

TEST(Kills, ManyFilesOfOneWriterGoByTheirDirectory) {
  std::string items;
  for (int file = 0; file < 10; ++file)
    items += TextItem("TMPFS_FILE", fmt::format("/run/uploads/{}.png", file), 3);
  const std::string text =
      KillAmongCgroups() + TextSampling(1) +
      TextPageOwner(4, 1, 30, "shmem_alloc_folio;shmem_write_begin", "pid: 6 cgroup: '/web/b'") +
      TextInventory(4, items) + TextCgroup(5.1, "/web", 39, 100, "oom_events: 4 anon: 40894464");
  EXPECT_THAT(Sentences(text, "kill"),
              ElementsAre(testing::HasSubstr(
                  "30.0 MiB was files below /run/uploads on tmpfs, written by worker")));
}

TEST(Kills, AFileThatGrewSinceTheLastPollIsTakenFromTheInventoryJustAfter) {
  const auto measure = [](double seconds, int64_t size) {
    return TextMeminfo(seconds, {{"MEM_FREE", 500 - size}, {"SHMEM", size}}) +
           TextInventory(seconds + 0.01, TextItem("TMPFS_FILE", "/spool", size));
  };
  const std::string text = TextProcess(5, "app") + measure(1, 0) + measure(3, 200) +
                           Mark(5000 * kMilli, 5, 5) + measure(5.2, 495);
  EXPECT_EQ(QueryableTrace::FromText(text).Rows(
                "select size >> 20 from kill_filler where name = '/spool'"),
            "495");
}

TEST(Kills, AnInventoryFromWhileTheVictimGrewIsNotItsSizeAtTheKill) {
  const auto poll = [](double seconds, int64_t size) {
    return TextMeminfo(seconds, {{"MEM_FREE", 500 - size}, {"SHMEM", size}});
  };
  const std::string text =
      TextProcess(5, "app") + TextSampling(1) + poll(1, 0) +
      TextInventory(4, TextItem("MEMFD", "frames", 440)) + poll(4.1, 450) +
      TextPageOwner(4.9, 1, 490, "shmem_alloc_folio;shmem_write_begin", "pid: 5") +
      Mark(5000 * kMilli, 5, 5) + poll(6, 0);
  EXPECT_EQ(QueryableTrace::FromText(text).Rows(
                "select size >> 20 from kill_filler where name = 'frames'"),
            "490");
}

TEST(Kills, TheMachineIsNotBlamedForWantOfACgroupThatCountedIt) {
  EXPECT_EQ(Limit(KillAmongCgroups()), "NULL NULL NULL");
}

TEST(Kills, AVictimLastSeenInTheRootCgroupDoesNotMakeEveryoneASuspect) {
  const std::string text = TextProcess(4, "stranger") + TextProcess(5, "app") +
                           TextMember(4, "/batch") + TextMember(5, "/") +
                           TextMeminfo(1, {{"MEM_FREE", 500}, {"MEM_AVAILABLE", 500}}) +
                           Anonymous(1000 * kMilli, 4, 0) + Anonymous(1000 * kMilli, 5, 20 << 10) +
                           Anonymous(2000 * kMilli, 4, 90 << 10) + Mark(5000 * kMilli, 5, 5) +
                           TextOwn(5.0001, "oom_stack { frame: 'mem_cgroup_out_of_memory' }");
  EXPECT_THAT(Sentences(text, "kill"),
              ElementsAre(testing::AllOf(StartsWith("A cgroup reached its limit"),
                                         testing::Not(testing::HasSubstr("stranger")))));
}

TEST(Kills, WithoutCgroupsAndWithMemoryToSpareNoStrangerIsBlamed) {
  const std::string text =
      TextProcess(4, "stranger") + TextProcess(5, "app") + Anonymous(1, 4, 0) +
      Anonymous(2, 4, 90 << 10) + TextMeminfo(1, {{"MEM_FREE", 500}, {"MEM_AVAILABLE", 500}}) +
      Mark(2000 * kMilli, 5, 5) + TextMeminfo(3, {{"MEM_FREE", 800}, {"MEM_AVAILABLE", 800}});
  EXPECT_THAT(Sentences(text, "kill"),
              ElementsAre(testing::AllOf(StartsWith("A cgroup reached its limit"),
                                         testing::Not(testing::HasSubstr("stranger")))));
}

TEST(Kills, ADaemonsSignalIsOneAndAShellsIsNot) {
  const auto killers = [](const std::string& sender, int signal, const std::string& later = "") {
    return QueryableTrace::FromText(
               TextProcess(4, sender) + TextProcess(5, "app") +
               TextEvent(1, 4, fmt::format("signal_generate {{ sig: {} pid: 5 }}", signal)) + later)
        .Rows("select killer from kill");
  };
  EXPECT_EQ(killers("/usr/lib/systemd/systemd-oomd", SIGKILL), "systemd-oomd");
  EXPECT_EQ(killers("bash", SIGKILL), "");
  EXPECT_EQ(killers("earlyoom", SIGTERM), "");
  EXPECT_EQ(killers("earlyoom", SIGTERM, TextEvent(9, 5, "sched_process_exit { pid: 5 }")),
            "earlyoom");
}

TEST(Kills, ThoseAfterTheTwentiethAreCounted) {
  const auto kills = [](int count) {
    std::string text;
    for (int kill = 0; kill < count; ++kill) text += Mark(1 + kill * kMilli, 4, 100 + kill);
    return text;
  };
  EXPECT_THAT(Sentences(kills(20), "more_kills"), ElementsAre());
  EXPECT_THAT(Sentences(kills(130), "kill"), SizeIs(20));
  EXPECT_THAT(Sentences(kills(130), "more_kills"),
              ElementsAre("From 0.020 s on there were 110 more kills, which makes 130 in all. The "
                          "SQL table `kill` lists every one."));
}

}  // namespace
}  // namespace tracerd
