// The `kill` table, and what the report makes of it.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <csignal>

#include "analysis/report/memory/memory_report.h"
#include "test/or_throw.h"
#include "test/queryable_trace.h"

namespace tracerd {
namespace {

using testing::ElementsAre;
using testing::SizeIs;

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
  const Report report = OrThrow(BuildMemoryReport(QueryableTrace::FromText(text).model()));
  std::vector<std::string> sentences;
  for (const Observation& observation : report.observations) {
    if (observation.kind == kind) sentences.push_back(observation.sentence);
  }
  return sentences;
}

TEST(Kills, AProcessIsKilledOnceHoweverManyOfItsThreadsAreMarked) {
  const std::string text = TextProcess(4, "hog") + TextProcess(5, "app") + NewThread(1, 5, 6) +
                           NewThread(2, 5, 7) + Mark(10, 4, 5) + Mark(11, 6, 6, 1) +
                           Mark(12, 7, 7, 2);
  EXPECT_EQ(QueryableTrace::FromText(text).Rows(
                "select ts, victim.name, killer, cgroup_id, limit_size, cause.name, anon_size, "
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
