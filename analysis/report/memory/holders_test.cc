// The list of holders, `tracerq now`, and what a census adds to the report.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "analysis/report/memory/memory_report.h"
#include "analysis/report/memory/present_report.h"
#include "analysis/report/memory/present_text.h"
#include "test/memory_packets.h"
#include "test/queryable_trace.h"

namespace tracerd {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

// One that is older than the recording.
std::string Old(const std::string& kind, const std::string& name, int64_t size,
                const std::string& more = "") {
  return fmt::format("item {{ kind: {0} name: '{1}' size: {2} size_at_start: {2} {3} }} ", kind,
                     name, size << 20, more);
}

std::string Heap(int pid, const std::string& name, int64_t size) {
  return TextProcess(pid, name) + fmt::format(
                                      "packet {{ timestamp: {} process_stats {{ processes {{ pid: "
                                      "{} rss_anon_kb: {} }} }} }}\n",
                                      TextTime(1), pid, size << 10);
}

// Whatever `lines` leave of the machine is free.
std::string Moment(std::map<std::string, int64_t> lines, const std::string& items,
                   double seconds = 1) {
  int64_t used = 0;
  for (const auto& [key, size] : lines) used += key == "SHMEM" ? 0 : size;
  lines.emplace("MEM_FREE", 1000 - used);
  return TextMeminfo(seconds, lines) + TextInventory(seconds, items);
}

std::string Holders(const std::string& text, const WindowRequest& window = {}) {
  return QueryableTrace::FromText(text, window)
      .Rows("select name, size >> 20, description from memory_holder");
}

std::vector<std::string> Sentences(const std::string& text, Result<Report> (*build)(Database*),
                                   const WindowRequest& window = {}) {
  std::vector<std::string> sentences;
  for (const Observation& finding :
       QueryableTrace::FromText(text, window).ReportBy(build).observations) {
    if (finding.kind != "machine" && finding.kind != "largest")
      sentences.push_back(finding.sentence);
  }
  return sentences;
}

std::string Server() {
  return Heap(10, "postgres", 4) + Heap(11, "postgres", 150) + Heap(20, "redis-server", 107) +
         Heap(30, "thumbnailer", 1) +
         Moment({{"ANON_PAGES", 262}, {"SHMEM", 378}, {"CACHED", 668}},
                Old("SHARED_MAPPING", "shared anonymous memory", 258,
                    "holder_pid: 10 holder_pid: 11") +
                    Old("DELETED_TMPFS_FILE", "/dev/shm/upload", 120, "holder_pid: 30") +
                    Old("CACHED_FILE", "/var/log/app.log", 290,
                        fmt::format("dirty: {} active: 0", 20 << 20)));
}

TEST(Holders, AllKindsAreInOneList) {
  EXPECT_EQ(Holders(Server()),
            "postgres, 2 processes 412 258.0 MiB in one shared segment, 154.0 MiB in heap; "
            "/var/log/app.log 290 cached, 20.0 MiB dirty. The kernel can drop the rest; "
            "/dev/shm/upload (deleted) 120 on tmpfs, held open by thumbnailer (pid 30); "
            "redis-server (pid 20) 107 heap; thumbnailer (pid 30) 1 heap");
  EXPECT_EQ(QueryableTrace::FromText(Server()).Rows(
                "select dirty_size >> 20, writeback_size, active_size, error from memory_owner "
                "where name = '/var/log/app.log'"),
            "20 0 0 0");
}

TEST(Holders, EachThatMattersHasAFindingAndACacheHasNone) {
  EXPECT_THAT(
      Sentences(Server(), BuildPresentReport),
      ElementsAre("2 processes of postgres hold 412.0 MiB, 258.0 MiB of it in one shared segment.",
                  HasSubstr("120.0 MiB is in /dev/shm/upload (deleted)"),
                  HasSubstr("redis-server (pid 20) holds 107.0 MiB, in its heap.")));
  EXPECT_THAT(Sentences(Server(), BuildMemoryReport),
              Contains(HasSubstr("postgres hold 412.0 MiB")));
}

TEST(Holders, AProcessHasWhatItHoldsOpenAndNoMore) {
  EXPECT_EQ(Holders(Server(), {.processes = {"thumbnailer"}}),
            "/dev/shm/upload (deleted) 120 on tmpfs, held open by thumbnailer (pid 30); "
            "thumbnailer (pid 30) 1 heap");
}

TEST(Holders, WhatWentWithItsLastHolderTakesNothingFromOtherFiles) {
  const auto after_exit = [](int64_t shared) {
    return Holders(
        Heap(10, "postgres", 0) +
        Moment({{"SHMEM", 360}, {"CACHED", 360}},
               Old("SHARED_MAPPING", "shared anonymous memory", 300, "holder_pid: 10") +
                   Old("TMPFS_FILE", "/run/log", 60)) +
        TextEvent(TextTime(5), 10, "sched_process_exit { pid: 10 }") +
        TextMeminfo(6, {{"SHMEM", shared}, {"CACHED", shared}, {"MEM_FREE", 1000 - shared}}) +
        TextMeminfo(7, {{"SHMEM", shared}, {"CACHED", shared}, {"MEM_FREE", 1000 - shared}}));
  };
  EXPECT_THAT(after_exit(80), HasSubstr("/run/log 60 "));
  EXPECT_THAT(after_exit(80), testing::Not(HasSubstr("segment")));
  // A child has inherited it.
  EXPECT_THAT(after_exit(380), HasSubstr("segment 300 "));
}

TEST(Holders, SmallFilesGoByTheirDirectoryUnlessOneIsMostOfIt) {
  std::string items = Old("CACHED_FILE", "/big", 640) + Old("CACHED_FILE", "/srv/logs/today", 19) +
                      Old("CACHED_FILE", "/srv/logs/old", 8) + Old("CACHED_FILE", "/etc/odd", 2) +
                      Old("CACHED_FILES", "", 4);
  for (int file = 0; file < 10; ++file)
    items += Old("CACHED_FILE", fmt::format("/srv/db/{}/segment", file), 10);
  EXPECT_EQ(QueryableTrace::FromText(Moment({{"CACHED", 773}}, items))
                .Rows("select name, size >> 20 from memory_holder"),
            "/big 640; files below /srv/db 100; /srv/logs/today 19; files below /srv/logs 8; other "
            "cached files 6");
}

TEST(Holders, AnObjectInTwoCategoriesCountsOnceAndIsTheNewsBesideAHeap) {
  const std::string text =
      Heap(5, "deaf", 300) +
      Moment({{"ANON_PAGES", 300}, {"SLAB_UNRECLAIMABLE", 30}, {"MEM_FREE", 650}},
             Old("SOCKET_QUEUES", "UDP sockets", 30, "place: IN_SLAB count: 7 holder_pid: 5") +
                 Old("SOCKET_QUEUES", "UDP sockets", 20,
                     "place: IN_OTHER_PAGES count: 7 holder_pid: 5"));
  EXPECT_THAT(Sentences(text, BuildPresentReport),
              ElementsAre(HasSubstr(
                  "deaf (pid 5) holds 350.0 MiB, 50.0 MiB of it in the queues of 7 UDP sockets.")));
}

TEST(Holders, ALockedFileIsNotLostInALargeCache) {
  std::string items =
      Old("CACHED_FILE", "/srv/index", 40, fmt::format("locked: {} holder_pid: 5", 40 << 20));
  for (int i = 0; i < 50; ++i) items += Old("CACHED_FILE", fmt::format("/srv/{}.o", i), 40);
  EXPECT_THAT(Holders(TextProcess(5, "locker") +
                      Moment({{"MEM_TOTAL", 4000}, {"MEM_FREE", 1960}, {"CACHED", 2040}}, items)),
              HasSubstr("/srv/index 40 cached, held by locker (pid 5), all of it locked"));
}

TEST(Holders, AListThatIsCutSaysHowManyMoreThereAre) {
  const std::string text =
      TextProcess(5, "reader") +
      Moment({{"SHMEM", 100}}, fmt::format("item {{ kind: TMPFS_FILE name: '/run/index' size: {} "
                                           "holder_pid: 5 more_holders: 8 }}",
                                           100 << 20));
  EXPECT_THAT(Sentences(text, BuildPresentReport),
              ElementsAre(HasSubstr("reader (pid 5) and 8 more")));
}

TEST(Holders, GrowthInASocketIsItsHoldersAndNotTheSenders) {
  const std::string text = TextProcess(5, "deaf") + TextProcess(6, "announcer") + TextSampling(1) +
                           Moment({{"SLAB_UNRECLAIMABLE", 0}}, "") +
                           TextPageOwner(5, 1, 100, "allocate_slab;kmalloc_reserve;__alloc_skb",
                                         "pid: 6 name: 'announcer'") +
                           Moment({{"SLAB_UNRECLAIMABLE", 100}},
                                  fmt::format("item {{ kind: SOCKET_QUEUES name: 'UDP sockets' "
                                              "size: {} place: IN_SLAB holder_pid: 5 }}",
                                              100 << 20),
                                  9);
  EXPECT_THAT(
      Sentences(text, BuildMemoryReport),
      ElementsAre(
          "Kernel memory grew by 100.0 MiB, in the queues of UDP sockets. They are "
          "held by deaf (pid 5). Data waits there that has not been read, or not yet sent."));
}

std::string TwoCgroups(int64_t others) {
  return TextCgroup(1, "/web", 190, 200,
                    fmt::format("file: {} shmem: {} slab_unreclaimable: 0 file_dirty: {} "
                                "active_file: {} inactive_file: {}",
                                150 << 20, 100 << 20, 10 << 20, 20 << 20, 30 << 20)) +
         Moment({{"SHMEM", 100 + others}, {"CACHED", 150 + others}, {"MEM_FREE", 810 - others}},
                Old("TMPFS_FILE", "/run/spool", 100) + Old("TMPFS_FILE", "/run/other", others) +
                    Old("CACHED_FILES", "", 50, "cgroup: '/web'"));
}

TEST(Holders, ACgroupGetsAFileOnlyIfItsChargesLeaveNoDoubt) {
  const auto in_web = [](int64_t others) {
    return QueryableTrace::FromText(TwoCgroups(others), WindowRequest{.cgroup = "/web"})
        .Rows("select name, size >> 20 from memory_holder");
  };
  EXPECT_EQ(in_web(5), "/run/spool 100; other cached files 50; unlisted kernel memory 40");
  EXPECT_EQ(in_web(90),
            "other shared memory 100; other cached files 50; unlisted kernel memory 40");
}

TEST(Holders, ACgroupHasItsLimitItsWorkingSetAndWhatCanBeReclaimed) {
  EXPECT_EQ(Sentences(TwoCgroups(5), BuildPresentReport, {.cgroup = "/web"}).at(0),
            "/web uses 190.0 MiB of its 200.0 MiB limit. Its working set is 160.0 MiB, and 40.0 "
            "MiB could be reclaimed at once.");
}

TEST(Holders, ReadingFilesOnZfsIsNoLoss) {
  const auto poll = [](double seconds, int64_t arc, int64_t slab) {
    return TextMeminfo(seconds, {{"MEM_FREE", 1000 - arc}, {"SLAB_UNRECLAIMABLE", slab}},
                       fmt::format("hidden_memory {{ per_cpu_free: 0 zfs_arc: {} }}", arc << 20)) +
           TextInventory(seconds, TextItem("SLAB_CACHE", "dnode_t", slab));
  };
  const std::string text = poll(1, 0, 0) + poll(7, 500, 80) + poll(8, 500, 80) + poll(9, 500, 80);
  EXPECT_EQ(QueryableTrace::FromText(text).Rows(
                "select category, end_size >> 20 from memory_change "
                "where category in ('zfs_arc', 'unaccounted') order by 1"),
            "unaccounted 0; zfs_arc 420");
  const Report report = QueryableTrace::FromText(text).ReportBy(BuildMemoryReport);
  ASSERT_EQ(report.observations.size(), 1);
  EXPECT_EQ(report.observations[0].kind, "memory_cache");
}

TEST(Holders, ABalloonIsAKindOfItsOwn) {
  EXPECT_EQ(Holders(TextMeminfo(1, {{"MEM_FREE", 600}},
                                fmt::format("hidden_memory {{ balloon: {} }}", 400 << 20))),
            "the hypervisor's balloon 400 taken back by this machine's host");
}

TEST(Holders, AKillIsExplainedByOldFilesAndByCacheThatCouldNotBeDropped) {
  const std::string items =
      Old("TMPFS_FILE", "/run/spool", 40, "cgroup: '/web'") +
      Old("CACHED_FILE", "/slow/dump", 55, fmt::format("cgroup: '/web' writeback: {}", 44 << 20));
  const std::map<std::string, int64_t> lines = {{"SHMEM", 40}, {"CACHED", 95}};
  const std::string charges = fmt::format("file: {} shmem: {} oom_events: ", 95 << 20, 40 << 20);
  const std::string text = TextProcess(5, "web") + TextMember(5, "/web") + Moment(lines, items) +
                           TextCgroup(1, "/web", 99, 100, charges + "0") +
                           TextEvent(TextTime(2), 5, "mark_victim { pid: 5 }") +
                           TextCgroup(2.1, "/web", 95, 100, charges + "1") +
                           Moment(lines, items, 2.1);
  EXPECT_THAT(Sentences(text, BuildMemoryReport).at(0),
              HasSubstr("44.0 MiB was the cache of /slow/dump, dirty or locked. 40.0 MiB was "
                        "/run/spool on tmpfs."));
}

TEST(PresentText, ANameStaysTextAndALongOneKeepsItsEnd) {
  const std::string name = "/srv/" + std::string(200, 'x') + "\\033[2J/end";
  const std::string text = FormatPresentReport(
      QueryableTrace::FromText(Moment({{"CACHED", 90}}, Old("CACHED_FILE", name, 90)))
          .ReportBy(BuildPresentReport),
      {.width = 100});
  EXPECT_THAT(text, HasSubstr("x\\x1b[2J/end  90.0 MiB  cached."));
  for (const std::string_view line : Split(text, "\n")) EXPECT_LE(line.size(), 100) << line;
}

TEST(PresentText, WithoutRootOneLineSaysWhatIsMissing) {
  const std::string text = TextMeminfo(1, {{"MEM_FREE", 900}}) +
                           TextOwn(1, "memory_note: 'One.' memory_note: 'Two.'") +
                           TextInventory(1, "is_unprivileged: true");
  EXPECT_THAT(QueryableTrace::FromText(text).ReportBy(BuildPresentReport).blind_spots,
              ElementsAre(HasSubstr("use sudo")));
}

}  // namespace

}  // namespace tracerd
