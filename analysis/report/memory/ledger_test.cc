// The tables `memory_ledger` and `memory_owner`, and what the report makes of them.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "analysis/importers/container_names.h"
#include "analysis/importers/page_kinds.h"
#include "analysis/reader/trace_loader.h"
#include "analysis/report/memory/memory_report.h"
#include "test/memory_packets.h"
#include "test/or_throw.h"
#include "test/proto_view.h"
#include "test/queryable_trace.h"

namespace tracerd {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

constexpr const char* kWrite = "__alloc_pages;shmem_alloc_folio;shmem_write_begin;vfs_write";
constexpr const char* kPipe = "__alloc_pages;pipe_write;vfs_write";

Report ReportOn(const std::string& text, const WindowRequest& window = {}) {
  return QueryableTrace::FromText(text, window).ReportBy(BuildMemoryReport);
}

std::vector<std::string> Sentences(const std::string& text, const WindowRequest& window = {}) {
  std::vector<std::string> sentences;
  for (const Observation& finding : ReportOn(text, window).observations) {
    if (finding.kind.starts_with("memory_")) sentences.push_back(finding.sentence);
  }
  return sentences;
}

std::string Owners(const std::string& text) {
  return QueryableTrace::FromText(text).Rows(
      "select o.name, pid, size >> 20, error > 0 from memory_owner o left join process using "
      "(upid) "
      "where ts = trace_end() and category = 'shmem' order by size desc, pid");
}

// One line of meminfo rises by that much from 1 s to 9 s.
std::string Rise(const std::string& line, int64_t size, int64_t from = 0) {
  return TextProcess(5, "indexer") + TextProcess(6, "backup") + TextSampling(1) +
         TextInventory(1, "") + TextMeminfo(1, {{"MEM_FREE", 900}, {line, from}}) +
         TextMeminfo(9, {{"MEM_FREE", 900 - size}, {line, from + size}});
}

TEST(Ledger, CountsEachByteOnce) {
  const std::string text = TextMeminfo(1,
                                       {{"MEM_FREE", 300},
                                        {"BUFFERS", 5},
                                        {"CACHED", 200},
                                        {"SHMEM", 50},
                                        {"ANON_PAGES", 100},
                                        {"SWAP_CACHED", 30},
                                        {"ACTIVE_ANON", 160},
                                        {"SLAB", 60},
                                        {"SLAB_RECLAIMABLE", 40},
                                        {"SLAB_UNRECLAIMABLE", 20},
                                        {"KERNEL_STACK", 4},
                                        {"VMALLOC_USED", 10},
                                        {"PAGE_TABLES", 7}},
                                       "hidden_memory { per_cpu_free: 20971520 zram: 3145728 } "
                                       "meminfo_line { name: 'SecPageTables' value: 1048576 }");
  EXPECT_EQ(
      QueryableTrace::FromText(text).Rows("select category, size >> 20 from memory_ledger"),
      "free 320; anon 100; page_cache 155; shmem 50; swap_cache 10; zram 3; slab_reclaimable 40; "
      "slab_unreclaimable 20; page_tables 8; kernel_stacks 4; vmalloc 6; unaccounted 284");
}

// The kernel's lists of pages are counted apart from the lines that the ledger reads.
TEST(Ledger, AgreesWithTheKernelsListsOnATraceOfTheFirstRelease) {
  EXPECT_LT(QueryableTrace::FromFile("test/data/format-1.pftrace").Number(R"(
    select cast(max(abs(sum - listed)) as int) from (
      select sum(size) as sum,
        (select sum(value) from counters where counters.ts = ledger.ts
           and name in ('Active', 'Inactive', 'Unevictable')) as listed
      from memory_ledger ledger where category in ('anon', 'page_cache', 'shmem') group by ts))"),
            4 << 20);
}

TEST(Owners, AFileTakesTheNameOfItsOnlyWriterAndKeepsItsOlderPart) {
  const std::string text = Rise("SHMEM", 150) +
                           TextPageOwner(5, 1, 96, kWrite, "pid: 5 name: 'indexer'") +
                           TextPageOwner(5, 2, 1, kWrite, "pid: 6 name: 'backup'") +
                           TextInventory(9, TextItem("TMPFS_FILE", "/run/a", 130, 30));
  EXPECT_EQ(Owners(text), "/run/a 5 100 0; /run/a NULL 30 0; NULL NULL 19 1; NULL 6 1 1");
}

TEST(Owners, TwoWritersOfTwoLikeFilesAreNotGuessedAt) {
  const std::string text =
      Rise("SHMEM", 100) + TextPageOwner(5, 1, 50, kWrite, "pid: 5") +
      TextPageOwner(5, 2, 50, kWrite, "pid: 6") +
      TextInventory(9, TextItem("TMPFS_FILE", "/a", 50) + TextItem("TMPFS_FILE", "/b", 50));
  EXPECT_EQ(Owners(text), "/a or /b 5 50 1; /a or /b 6 50 1");
}

TEST(Owners, UnlikeSizesTellWhoseFileIsWhose) {
  const std::string text =
      Rise("SHMEM", 160) + TextPageOwner(5, 1, 97, kWrite, "pid: 5") +
      TextPageOwner(5, 2, 62, kWrite, "pid: 6") +
      TextInventory(9, TextItem("TMPFS_FILE", "/a", 60) + TextItem("TMPFS_FILE", "/b", 100));
  EXPECT_EQ(Owners(text), "/b 5 100 0; /a 6 60 0");
}

TEST(Owners, AWriterOfManyFilesHasTheirDirectoryUnlessThereIsRoomElsewhere) {
  const auto beside = [](int64_t elsewhere) {
    std::string items = TextItem("TMPFS_FILE", "/tmp/log", elsewhere / 2) +
                        TextItem("TMPFS_FILE", "/tmp/old.log", elsewhere / 2);
    for (int file = 0; file < 30; ++file)
      items += TextItem("TMPFS_FILE", fmt::format("/run/uploads/{}.png", file), 3);
    return Owners(Rise("SHMEM", 90 + elsewhere) + TextPageOwner(5, 1, 60, kWrite, "pid: 5") +
                  TextPageOwner(5, 2, 30 + elsewhere, kWrite, "pid: 6") + TextInventory(9, items));
  };
  EXPECT_EQ(beside(4), "/run/uploads 5 60 1; /run/uploads 6 34 1");
  EXPECT_EQ(beside(20), "NULL 5 60 1; NULL 6 50 1");
}

TEST(Owners, ADirectoryWithoutRoomForThemIsNotGivenToSmallWriters) {
  std::string text = Rise("SHMEM", 14) + TextInventory(2, TextItem("TMPFS_FILES", "/logs", 3, 2));
  for (int writer = 1; writer <= 7; ++writer)
    text += TextPageOwner(5, writer, 2, kWrite, fmt::format("pid: {}", 100 + writer));
  EXPECT_EQ(QueryableTrace::FromText(text).Rows(
                "select count(*), count(name) from memory_owner where ts = trace_end() and "
                "upid not null"),
            "7 0");
}

// The indexer rewrites its old file of 100 MiB, and only the backup adds anything.
std::string RewriteBesideLeak(int64_t leaked) {
  return Rise("SHMEM", leaked, 100) + TextPageOwner(5, 1, 96, kWrite, "pid: 5") +
         TextPageOwner(5, 2, leaked + 2, kWrite, "pid: 6") +
         TextInventory(
             9,
             "item { kind: TMPFS_FILE name: '/state' size: 104857600 size_at_start: 104857600 "
             "was_written: true }" +
                 TextItem("TMPFS_FILE", "/leak", leaked));
}

TEST(Owners, OneThatRewritesItsOldFileIsNotAccused) {
  EXPECT_THAT(
      Sentences(RewriteBesideLeak(50)),
      ElementsAre(
          "Shared memory grew by 50.0 MiB: /leak on tmpfs. It was written by backup (pid 6)."));
  EXPECT_THAT(Sentences(RewriteBesideLeak(100)),
              ElementsAre(StartsWith(
                  "Shared memory grew by 100.0 MiB: /leak on tmpfs. Its owner is not certain")));
}

TEST(Owners, AHolderThatHasExitedHoldsNothing) {
  const std::string text =
      Rise("SHMEM", 50) +
      TextInventory(3, "item { kind: TMPFS_FILE name: '/a' size: 52428800 holder_pid: 5 }") +
      TextEvent(TextTime(4), 5, "sched_process_exit { pid: 5 }");
  EXPECT_THAT(Sentences(text), ElementsAre("Shared memory grew by 50.0 MiB: /a on tmpfs."));
}

TEST(Growth, ManySmallThingsAreNamedByTheirDirectory) {
  std::string items;
  for (int file = 0; file < 20; ++file)
    items += TextItem("TMPFS_FILES", fmt::format("/run/src/{}", file), 5);
  EXPECT_THAT(Sentences(Rise("SHMEM", 100) + TextInventory(9, items)),
              ElementsAre("Shared memory grew by 100.0 MiB: files below /run/src on tmpfs."));
}

TEST(Growth, ManyLikeFilesAreOneOwnerInTheTable) {
  std::string items = TextItem("TMPFS_FILE", "/run/uploads/video", 60);
  for (int file = 0; file < 20; ++file)
    items += TextItem("TMPFS_FILE", fmt::format("/run/uploads/{}.png", file), 4);
  const Report report = ReportOn(Rise("SHMEM", 140) + TextInventory(9, items));
  std::vector<std::string> owners;
  for (const ResultRow& owner : report.observations.at(0).facts.details)
    owners.push_back(fmt::format("{} {}", owner.Text("name"), owner.Number("size_bytes") >> 20));
  EXPECT_THAT(owners, ElementsAre("/run/uploads 80", "/run/uploads/video 60"));
}

TEST(Owners, OneThatEndedBeforeTheFileIsNotItsNamesake) {
  const std::string text =
      Rise("SHMEM", 50) + TextPageOwner(1, 1, 50, kWrite, "pid: 5 name: 'dd' has_exited: true");
  EXPECT_EQ(QueryableTrace::FromText(text).Rows(
                "select distinct program from page_sample join process using (upid)"),
            "dd");
}

TEST(Owners, NewProbesVoidTheSamplesOfDeadOnes) {
  EXPECT_EQ(Owners(Rise("SHMEM", 50) + TextPageOwner(2, 1, 50, kWrite, "pid: 5") + TextSampling(3)),
            "NULL NULL 50 0");
}

TEST(Growth, SaysWhatAndWho) {
  EXPECT_THAT(
      Sentences(Rise("SHMEM", 150) +
                TextPageOwner(5, 1, 144, kWrite, "pid: 5 cgroup: '/a/x.service'") +
                TextEvent(TextTime(6), 5, "sched_process_exit { pid: 5 }") +
                TextInventory(9, TextItem("TMPFS_FILE", "/run/app/cache.db", 150))),
      ElementsAre("Shared memory grew by 150.0 MiB: /run/app/cache.db on tmpfs. It was written by "
                  "indexer (pid 5), which has exited, in x.service."));
  EXPECT_THAT(
      Sentences(Rise("SLAB_UNRECLAIMABLE", 80) +
                TextPageOwner(5, 1, 78,
                              "alloc_pages;allocate_slab;__kmalloc;kstrdup;queue_frame [camdrv]",
                              "") +
                TextInventory(9, TextItem("SLAB_CACHE", "kmalloc-4k", 83, 3))),
      ElementsAre("Kernel memory grew by 80.0 MiB, in kmalloc-4k. It was allocated by queue_frame "
                  "[camdrv]."));
}

TEST(Growth, SaysWhatItDoesNotKnow) {
  const std::string bare = TextMeminfo(1, {{"MEM_FREE", 900}, {"SHMEM", 0}}) +
                           TextMeminfo(9, {{"MEM_FREE", 800}, {"SHMEM", 100}});
  EXPECT_THAT(Sentences(bare),
              ElementsAre(StartsWith("Shared memory grew by 100.0 MiB. To learn whose it is")));
  EXPECT_THAT(Sentences(Rise("SHMEM", 100) + TextPageOwner(5, 1, 40, kWrite, "pid: 5")),
              ElementsAre(EndsWith("indexer (pid 5) (40.0 MiB). No owner is known of 60.0 MiB.")));
  const std::string lossy = Rise("SHMEM", 100) + TextSampling(1, "has_lost_events: true") +
                            TextPageOwner(5, 1, 99, kWrite, "pid: 5");
  EXPECT_THAT(Sentences(lossy),
              ElementsAre(EndsWith("Events were lost, so an owner may be wrong.")));
  EXPECT_THAT(ReportOn(lossy).blind_spots, testing::Contains(HasSubstr("sampled pages were lost")));
}

TEST(Growth, IsNotWhatGoesWithOrdinaryWork) {
  EXPECT_THAT(Sentences(Rise("SHMEM", 30)), IsEmpty());
  EXPECT_THAT(Sentences(Rise("ANON_PAGES", 500)), IsEmpty());
  const auto reading_files = [](int64_t cached) {
    return TextMeminfo(1, {{"MEM_FREE", 900}, {"CACHED", 0}, {"SLAB_RECLAIMABLE", 0}}) +
           TextMeminfo(9,
                       {{"MEM_FREE", 800 - cached}, {"CACHED", cached}, {"SLAB_RECLAIMABLE", 100}});
  };
  EXPECT_THAT(Sentences(reading_files(600)), ElementsAre("Cached files grew by 600.0 MiB."));
  EXPECT_EQ(ReportOn(reading_files(0)).observations.at(0).kind, "memory_cache");
  // Without the CPUs' own lists, free pages pass for unaccounted ones.
  EXPECT_THAT(
      Sentences(TextMeminfo(1, {{"MEM_FREE", 900}}, "") + TextMeminfo(9, {{"MEM_FREE", 700}}, "")),
      IsEmpty());
}

TEST(Growth, ThatNothingExplainsMustLast) {
  const auto gone_from = [](int first_second) {
    std::string text;
    for (int second = 1; second <= 9; ++second)
      text += TextMeminfo(second, {{"MEM_FREE", second < first_second ? 900 : 800}});
    return Sentences(text);
  };
  EXPECT_THAT(gone_from(5),
              ElementsAre(StartsWith("Kernel memory that meminfo does not list grew by 100.0")));
  // A process was just exiting.
  EXPECT_THAT(gone_from(9), IsEmpty());
}

TEST(Growth, ThatWasGivenBackIsToldAtItsPeak) {
  const std::string text = Rise("SHMEM", 0) + TextMeminfo(4, {{"MEM_FREE", 800}}) +
                           TextPageOwner(3, 1, 100, kPipe, "pid: 5") +
                           TextOwn(5, "page_owner { id: 1 }");
  EXPECT_THAT(Sentences(text),
              ElementsAre("Pipe buffers grew by 100.0 MiB until 3.000 s. They were allocated by "
                          "indexer (pid 5). Most of it was given back."));
}

// 100 MiB that the indexer takes by 4 s, of which the one inventory has `listed`.
std::string ListedInPart(const std::string& frames, const std::string& item, int64_t listed,
                         double inventory_seconds) {
  return Rise("SHMEM", 0) + TextMeminfo(2, {{"MEM_FREE", 900 - listed}}) +
         TextMeminfo(4, {{"MEM_FREE", 800}}) + TextPageOwner(3.5, 1, 100, frames, "pid: 5") +
         TextInventory(inventory_seconds,
                       fmt::format("item {{ {} count: 5 size: {} size_at_start: 0 holder_pid: 6 }}",
                                   item, listed << 20)) +
         TextMeminfo(5, {{"MEM_FREE", 900}}) + TextOwn(5, "page_owner { id: 1 }");
}

TEST(Growth, ThatAnInventorySawHalfWayIsOneThing) {
  constexpr const char* kSend = "__alloc_pages;sock_alloc_send_pskb;unix_stream_sendmsg";
  for (const int64_t listed : {20, 47, 70}) {
    EXPECT_THAT(
        Sentences(ListedInPart(kPipe, "kind: PIPE_BUFFERS name: 'pipe buffers'", listed, 2)),
        ElementsAre("Pipe buffers grew by 100.0 MiB until 3.000 s. They were held by backup (pid "
                    "6). Most of it was given back."));
    EXPECT_THAT(
        Sentences(ListedInPart(kSend, "kind: SOCKET_QUEUES name: 'Unix sockets'", listed, 2)),
        ElementsAre("The queues of Unix sockets grew by 100.0 MiB until 3.000 s. They were held by "
                    "backup (pid 6). Most of it was given back."));
  }
}

TEST(Growth, InPipesOfWhichOnlySomeAreListedIsOneThing) {
  EXPECT_THAT(Sentences(ListedInPart(kPipe, "kind: PIPE_BUFFERS name: 'pipe buffers'", 40, 4)),
              ElementsAre("Pipe buffers grew by 100.0 MiB until 3.000 s. They were allocated by "
                          "indexer (pid 5). 40.0 MiB of that was held by backup (pid 6). Most of "
                          "it was given back."));
}

TEST(Growth, IsNotHiddenByAnOlderThingThatWentMeanwhile) {
  const auto replaced_by = [](const std::string& item) {
    std::string text = TextInventory(1, TextItem("TMPFS_FILE", "/run/old.log", 100, 100));
    for (int second = 1; const int64_t shmem : {100, 141, 41, 100, 100, 100, 100})
      text += TextMeminfo(second++, {{"MEM_FREE", 900 - shmem}, {"SHMEM", shmem}});
    return Sentences(text + TextInventory(7, item));
  };
  EXPECT_THAT(
      replaced_by(TextItem("MEMFD", "frames", 100)),
      ElementsAre("Shared memory grew by 100.0 MiB: the memfd `frames`. Meanwhile, 100.0 MiB "
                  "of older memory of this kind was released."));
  // A log that was rotated has only had a peak.
  EXPECT_THAT(replaced_by(TextItem("TMPFS_FILE", "/run/new.log", 100)),
              ElementsAre(StartsWith("Shared memory grew by 41.0 MiB until 1.000 s")));
}

TEST(Growth, AFileInDevShmReplacesOnlyItsLikeAndTakesNothingFromOthers) {
  const auto growth_with = [](const std::string& new_file) {
    std::string text = TextInventory(1, TextItem("TMPFS_FILE", "/dev/shm/part1", 80, 80));
    for (int second = 1; const int64_t shmem : {80, 80, 80, 160, 160, 160, 160})
      text += TextMeminfo(second++, {{"MEM_FREE", 900 - shmem}, {"SHMEM", shmem}});
    text += TextInventory(7, TextItem("MEMFD", "mine", 100) + TextItem("TMPFS_FILE", new_file, 60));
    return QueryableTrace::FromText(text).Rows(
        "select growth >> 20 from inventory_change order by 1");
  };
  EXPECT_EQ(growth_with("/dev/shm/other"), "60; 100");
  EXPECT_EQ(growth_with("/dev/shm/part2"), "0; 100");
}

TEST(Growth, AThingThatWasAsLargeBeforeAWindowHasNoPartInIt) {
  const std::string older = TextItem("MEMFD", "older", 100);
  std::string text = TextSampling(1) + TextInventory(2, older + TextItem("MEMFD", "gone", 80)) +
                     TextPageOwner(2, 1, 100, kWrite, "pid: 5") +
                     TextPageOwner(6, 1, 160, kWrite, "pid: 5") +
                     TextInventory(6, older + TextItem("MEMFD", "newer", 60));
  for (int second = 1; const int64_t shmem : {0, 180, 100, 100, 100, 160, 160, 160, 160})
    text += TextMeminfo(second++, {{"MEM_FREE", 900 - shmem}, {"SHMEM", shmem}});
  EXPECT_THAT(Sentences(text, {.from_time = TextTime(3)}),
              ElementsAre(HasSubstr("grew by 60.0 MiB: the memfd `newer`.")));
}

TEST(Owners, OneThatTellsOfAnExitTooEarlyNeitherEndsNorDoublesItsProcess) {
  const std::string text =
      Rise("SHMEM", 100) + TextEvent(TextTime(2), 6, "sched_process_exit { pid: 6 }") +
      TextPageOwner(5, 1, 100, kWrite, "pid: 5 has_exited: true since_ts: 4000000000") +
      TextEvent(TextTime(6), 5, "sched_process_exit { pid: 5 }");
  EXPECT_EQ(QueryableTrace::FromText(text).Rows("select end_ts from process where pid = 5"),
            "6000000000");
}

TEST(Growth, OfAStrangerIsNotInAReportOnOneProcess) {
  const std::string text = Rise("SHMEM", 100) + TextPageOwner(5, 1, 100, kWrite, "pid: 5");
  EXPECT_THAT(Sentences(text, {.processes = {"backup"}}), IsEmpty());
  EXPECT_THAT(Sentences(text, {.processes = {"indexer"}}),
              ElementsAre(HasSubstr("written by indexer")));
}

TEST(Total, LeavesOutTheSharedMemoryThatAStrangerWrote) {
  const auto total_with_writer = [](int pid) {
    return QueryableTrace::FromText(
               Rise("SHMEM", 100) + TextOwn(1, "subject { command_pid: 6 }") +
               TextEvent(TextTime(2), 6, "rss_stat { member: 1 size: 1048576 }") +
               TextPageOwner(5, 1, 100, kWrite, fmt::format("pid: {}", pid)))
        .Number("select sum(size_at_total_peak) >> 20 from program_memory");
  };
  EXPECT_EQ(total_with_writer(6), 101);
  EXPECT_EQ(total_with_writer(5), 1);
}

TEST(Cgroups, OneCloseToItsLimitIsToldOfUnlessItHoldsCachedFiles) {
  const auto kinds = [](int64_t cached) {
    std::vector<std::string> found;
    const std::string text =
        TextCgroup(1, "/db.service", 98, 100, fmt::format("file: {}", cached << 20));
    for (const Observation& finding : ReportOn(text).observations)
      found.push_back(finding.sentence);
    return found;
  };
  EXPECT_THAT(
      kinds(2),
      ElementsAre(StartsWith("/db.service ended close to its 100.0 MiB limit: it held 96.0 MiB")));
  EXPECT_THAT(kinds(50), IsEmpty());
}

TEST(Cgroups, ACountThatBeginsAnewIsStillSummedUp) {
  const Report report = ReportOn(TextCgroup(1, "/a", 9, 90, "limit_events: 5") +
                                 TextCgroup(2, "/a", 9, 90, "limit_events: 7") +
                                 TextCgroup(3, "/a", 9, 90, "limit_events: 1"));
  EXPECT_EQ(report.sections.at(0).result.rows.at(0).Number("times_at_limit"), 3);
}

TEST(Cgroups, AreChosenByPathOrByName) {
  const std::string text = TextProcess(5, "db") + TextMember(5, "/system.slice/db.service/worker");
  for (const std::string wanted :
       {"db.service", "system.slice/db.service/", "/sys/fs/cgroup/system.slice/db.service"})
    EXPECT_THAT(ReportOn(text, {.cgroup = wanted}).focus,
                StartsWith("Only the cgroup /system.slice/db.service (1 process)"));
  EXPECT_THAT([&] { ReportOn(text, {.cgroup = "/system.slic"}); },
              testing::ThrowsMessage<std::runtime_error>(HasSubstr("did you mean /system.slice?")));
}

TEST(Cgroups, AreNamedAfterTheirUnitsAndContainers) {
  const std::string id = "3f2a9c1b7d4e" + std::string(52, '0');
  const std::pair<std::string, std::string> cases[] = {
      {"/system.slice/nginx.service/workers", "nginx.service"},
      {"/user.slice/user-1000.slice/user@1000.service/app.slice/app-my\\x2dtool.scope",
       "app-my-tool.scope"},
      {"/system.slice/docker-" + id + ".scope/system.slice/cron.service", "docker 3f2a9c1b7d4e"},
      {"/docker/" + id, "docker 3f2a9c1b7d4e"},
      {"/machine.slice/libpod-" + id + ".scope/container", "podman 3f2a9c1b7d4e"},
      {"/kubepods.slice/kubepods-burstable.slice/"
       "kubepods-burstable-pod0a1b2c3d_1111_2222_3333_444455556666.slice/"
       "cri-containerd-" +
           id + ".scope",
       "pod 0a1b2c3d, container 3f2a9c1b7d4e"},
      {"/kubepods/besteffort/pod0a1b2c3d-1111-2222-3333-444455556666", "pod 0a1b2c3d"},
      {"/lxc.payload.web/init.scope", "lxc web"},
      {"/machine.slice/machine-my\\x2dvm.scope", "machine my-vm"},
      {"/system.slice", ""},
      {"/podcasts", ""}};
  for (const auto& [path, name] : cases) EXPECT_EQ(NameContainer(path), name) << path;
}

// Each process, from pid 100 on, goes from one number of objects of 16 KiB to another.
std::string ObjectsRise(const std::string& line, const std::string& sort,
                        const std::vector<std::pair<int64_t, int64_t>>& counts) {
  std::string text, items;
  int64_t before = 0, after = 0, pid = 100;
  for (const auto& [from, to] : counts) {
    text += TextProcess(pid, fmt::format("p{}", pid));
    items += fmt::format("item {{ {} count: {} size: {} size_at_start: {} holder_pid: {} }} ", sort,
                         to, to << 14, from << 14, pid++);
    before += from;
    after += to;
  }
  return text + Rise(line, (after - before) >> 6, before >> 6) + TextInventory(9, items);
}

TEST(Causes, BystandersObjectsAreNotCounted) {
  const char* const cases[][3] = {
      {"KERNEL_STACK", "kind: THREADS name: 'threads' place: IN_KERNEL_STACKS", "threads"},
      {"SLAB_UNRECLAIMABLE", "kind: ZOMBIES name: 'zombies' place: IN_SLAB", "zombies"},
      {"SLAB_UNRECLAIMABLE", "kind: OPEN_FILES name: 'open sockets' place: IN_SLAB",
       "open sockets"},
      {"SLAB_UNRECLAIMABLE", "kind: SOCKET_QUEUES name: 'UDP sockets' place: IN_SLAB",
       "UDP sockets"},
      {"VMALLOC_USED", "kind: BPF_MAPS name: 'flows' place: IN_VMALLOC", "BPF maps `flows`"}};
  for (const auto& [line, sort, words] : cases) {
    // One has barely grown, and one is new but small.
    EXPECT_THAT(
        Sentences(ObjectsRise(line, sort, {{77, 78}, {1, 8001}, {0, 50}})),
        ElementsAre(HasSubstr(fmt::format(" 8,001 {}. They are held by p101 (pid 101).", words))));
  }
}

TEST(Causes, ObjectsOfSeveralHoldersAreCountedTogether) {
  const auto sentences = [](const std::vector<std::pair<int64_t, int64_t>>& counts) {
    return Sentences(ObjectsRise("KERNEL_STACK",
                                 "kind: THREADS name: 'threads' place: IN_KERNEL_STACKS", counts));
  };
  EXPECT_THAT(sentences({{0, 5000}, {0, 3000}, {77, 78}}),
              ElementsAre(HasSubstr(" 8,000 threads")));
  // None of a crowd is large enough to be named.
  std::vector<std::pair<int64_t, int64_t>> crowd(20, {0, 400});
  crowd.emplace_back(77, 78);
  EXPECT_THAT(sentences(crowd), ElementsAre(HasSubstr(" 8,000 threads")));
}

TEST(Causes, ANeighboursReadingDoesNotHideALockedFile) {
  const std::string locked = fmt::format(
      "item {{ kind: CACHED_FILE name: '/index' size: {0} size_at_start: 0 locked: {0} holder_pid: "
      "5 }} ",
      200 << 20);
  EXPECT_THAT(
      Sentences(Rise("CACHED", 600) +
                TextInventory(9, locked + TextItem("CACHED_FILE", "/a.o", 400))),
      ElementsAre(HasSubstr("200.0 MiB of them is locked in memory, so the kernel cannot drop "
                            "it. They are held by indexer (pid 5)")));
}

TEST(PageKinds, ADriverInAPageFaultIsNoHeap) {
  const auto classify = [](std::string_view frames, int mobility) {
    const PageKind kind = ClassifyPage(Split(frames, ";"), mobility);
    return fmt::format("{} {}", kind.category ? NameOf(*kind.category) : "none", kind.allocator);
  };
  EXPECT_EQ(classify("alloc_pages;gpu_fault [gpu];__do_fault;do_fault;handle_mm_fault", 0),
            "unaccounted gpu_fault [gpu]");
  EXPECT_EQ(classify("vma_alloc_folio;__handle_mm_fault;handle_mm_fault", 1),
            "anon __handle_mm_fault");
  EXPECT_EQ(classify("alloc_pages;pte_alloc_one;do_anonymous_page", 0),
            "page_tables pte_alloc_one");
  EXPECT_EQ(classify("alloc_pages;allocate_slab;kmem_cache_alloc;shmem_alloc_inode", 0),
            "slab_unreclaimable shmem_alloc_inode");
  EXPECT_EQ(classify("alloc_pages;zs_malloc;zram_write [zram];shrink_folio_list;shmem_fault", 1),
            "zram zram_write [zram]");
  EXPECT_EQ(classify("folio_alloc;alloc_migration_target;migrate_pages", 1),
            "none alloc_migration_target");
}

}  // namespace
}  // namespace tracerd
