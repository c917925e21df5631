// The names of pods, of containers and of their files, in findings and in tables.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <csignal>

#include "analysis/report/memory/memory_report.h"
#include "test/memory_packets.h"
#include "test/queryable_trace.h"

namespace tracerd {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

constexpr const char* kPod = "/kubepods/burstable/pod0a1b2c3d-1111-2222-3333-444455556666";

std::string MakeId(char digit) { return std::string(62, digit) + "db"; }
std::string InPod(char digit) { return fmt::format("{}/{}", kPod, MakeId(digit)); }

std::string Named(double seconds, const std::string& path, const std::string& name,
                  int64_t limit = 0) {
  return TextCgroup(seconds, path, 10, limit, fmt::format("container_name: '{}'", name));
}

// app (5) is killed at 5 s, at the limit of 100 MiB that `limited` has.
std::string KillAt(const std::string& limited, const std::string& cgroup, int files = 39) {
  const auto poll = [&](double seconds, const std::string& path, int kills) {
    return TextCgroup(
        seconds, path, 99, path == limited ? 100 : 0,
        fmt::format("oom_events: {} anon: {} file: {} active_file: {} inactive_file: {}", kills,
                    (99 - files) << 20, files << 20, 30 << 20, 9 << 20));
  };
  return TextProcess(5, "app") + TextMember(5, cgroup) + poll(3, limited, 0) + poll(3, cgroup, 0) +
         TextEvent(TextTime(2), 5, "rss_stat { member: 1 size: 62914560 }") +
         TextEvent(TextTime(5), 5,
                   "generic { event_name: 'mark_victim' field { name: 'pid' int_value: 5 } }") +
         poll(5.1, limited, 1);
}

Report ReportOn(const std::string& text, const WindowRequest& window = {}) {
  return QueryableTrace::FromText(text, window).ReportBy(BuildMemoryReport);
}

std::string FirstFinding(const std::string& text) {
  return ReportOn(text).observations.at(0).sentence;
}

std::string Working(const std::string& path, int64_t size, int64_t limit = 0) {
  return TextCgroup(3, path, size, limit, fmt::format("anon: {} inactive_file: 0", size << 20));
}

// app (5) and proxy (6) are the containers of shop/web, and 7 is its sandbox. runc is 4.
std::string NodeFirstSeenWith(int64_t active_files, int64_t limit_of_pods = 900) {
  return TextProcess(4, "/usr/sbin/runc") + TextProcess(5, "app") + TextProcess(6, "proxy") +
         TextProcess(7, "pause") + TextMember(5, InPod('a')) + TextMember(6, InPod('b')) +
         TextMember(7, InPod('c')) + Named(1, InPod('a'), "shop/web/app") +
         TextEvent(TextTime(2), 5, "rss_stat { member: 1 size: 314572800 }") +
         TextMeminfo(3, {{"MEM_FREE", 20},
                         {"ANON_PAGES", 350},
                         {"CACHED", 600},
                         {"INACTIVE_FILE", 600 - active_files}}) +
         Working("/kubepods", 320, limit_of_pods) + Working(InPod('a'), 300) +
         Working(InPod('b'), 20) + Working(InPod('c'), 0);
}

// The same, on a node that had room two seconds earlier.
std::string NodeWith(int64_t active_files, int64_t limit_of_pods = 900) {
  return TextMeminfo(
             1, {{"MEM_FREE", 20}, {"ANON_PAGES", 350}, {"CACHED", 600}, {"INACTIVE_FILE", 600}}) +
         TextCgroup(1, "/kubepods", 100, limit_of_pods, "inactive_file: 0") +
         NodeFirstSeenWith(active_files, limit_of_pods);
}

std::string Signal(double seconds, int pid, int signal) {
  return TextEvent(TextTime(seconds), 4,
                   fmt::format("signal_generate {{ sig: {} pid: {} }}", signal, pid));
}

std::string Stop(double seconds, int pid, int signal) {
  return Signal(seconds, pid, signal) +
         TextEvent(TextTime(seconds + 0.1), pid,
                   fmt::format("sched_process_exit {{ pid: {} }}", pid));
}

std::string ListKills(const std::string& text) {
  return QueryableTrace::FromText(text).Rows(
      "select pid, killer, incident from kill join process using (upid) order by number");
}

std::string FileOf(const std::string& container, const std::string& name, const std::string& inner,
                   const std::string& charged) {
  return fmt::format(
      "item {{ kind: TMPFS_FILE name: '{}' size: 20971520 cgroup: '{}' container_cgroup: '{}' "
      "path_in_container: '{}' }} ",
      name, charged, container, inner);
}

std::string NameFiles(const std::string& items) {
  return QueryableTrace::FromText(
             Named(1, InPod('a'), "shop/web/app") + Named(1, InPod('b'), "shop/web/proxy") +
             TextMeminfo(1, {{"MEM_FREE", 500}, {"SHMEM", 400}}) + TextInventory(1, items))
      .Rows("select name from memory_holder where name like '%/%' order by name");
}

TEST(Containers, ANameThatComesLateReachesTheCgroupsBelowAndOutlivesThem) {
  const std::string text = TextCgroup(1, InPod('a') + "/workers", 5, 0) +
                           TextCgroup(1, InPod('b'), 1, 0) + Named(2, kPod, "shop/web") +
                           Named(2, InPod('a'), "shop/web/app") +
                           TextCgroup(3, InPod('a'), 0, 0, "is_removed: true");
  EXPECT_EQ(QueryableTrace::FromText(text).Rows(
                "select container from cgroup where container not null order by path"),
            "shop/web; shop/web/app; shop/web/app; shop/web, container bbbbbbbbbbbb");
}

TEST(Containers, AKillInAPodHasItsNameAndItsWorkingSet) {
  const std::string finding =
      FirstFinding(Named(1, InPod('a'), "shop/web/app") + KillAt(InPod('a'), InPod('a')));
  EXPECT_THAT(finding, StartsWith("shop/web/app reached its 100.0 MiB limit, and the OOM killer "
                                  "killed app (pid 5) at"));
  EXPECT_THAT(finding,
              HasSubstr("When last measured, 2.0 s earlier, the container's working set was 90.0 "
                        "MiB, the figure that `kubectl top` shows: 60.0 MiB of heap and 30.0 MiB "
                        "of cached files in recent use. It leaves out 9.0 MiB of other cached"));
}

TEST(Containers, HeapThatWasGivenBackIsNeitherInTheWorkingSetNorACachedFile) {
  EXPECT_THAT(FirstFinding(KillAt(InPod('a'), InPod('a'), /*files=*/30)),
              HasSubstr("60.0 MiB of heap and 30.0 MiB of cached files in recent use. It leaves "
                        "out 9.0 MiB of heap that the program has given back"));
}

TEST(Containers, APodThatIsStoppedOnAFullNodeWasProbablyEvictedForItsLargestContainer) {
  const std::string text =
      NodeWith(/*active_files=*/580) + Stop(7.8, 6, SIGTERM) + Stop(8, 5, SIGQUIT);
  EXPECT_EQ(ListKills(text), "6 kubelet 1; 5 kubelet 1");
  EXPECT_THAT(
      FirstFinding(text),
      StartsWith("shop/web was probably evicted: app (pid 5) in shop/web/app was stopped at "
                 "7.000 s, when only about 70.0 MiB was left for pods. "
                 "300.0 MiB was the victim's own heap."));
  EXPECT_THAT(FirstFinding(text), HasSubstr("the container's working set was 300.0 MiB"));
}

TEST(Containers, TheLimitOfAllPodsIsAlsoAReasonToEvict) {
  EXPECT_THAT(FirstFinding(NodeWith(0, /*limit_of_pods=*/400) + Stop(8, 5, SIGTERM)),
              HasSubstr("only about 80.0 MiB was left"));
}

TEST(Containers, NeitherAStopOnANodeWithRoomNorThatOfASandboxIsAnEviction) {
  EXPECT_EQ(ListKills(NodeWith(/*active_files=*/100) + Stop(8, 5, SIGKILL)), "");
  EXPECT_EQ(ListKills(NodeWith(/*active_files=*/580) + Stop(8, 7, SIGKILL)), "");
}

TEST(Containers, ARolloutOnANodeThatIsOnlyNearlyFullIsNoEviction) {
  EXPECT_EQ(ListKills(NodeWith(0, /*limit_of_pods=*/425) + Stop(8, 5, SIGTERM)), "");
  EXPECT_EQ(ListKills(NodeWith(/*active_files=*/540) + Stop(8, 5, SIGTERM)), "");
}

TEST(Containers, AKubeletThatHasLetTheNodeStayFullIsNotEvicting) {
  for (const std::string& full : {NodeWith(/*active_files=*/580), NodeWith(0, 400)}) {
    EXPECT_EQ(ListKills(full + Stop(20, 5, SIGTERM)), "5 kubelet 1");
    EXPECT_EQ(ListKills(full + Stop(70, 5, SIGTERM)), "");
    // The first eviction has not been enough.
    EXPECT_THAT(ListKills(full + Stop(40, 6, SIGTERM) + Stop(70, 5, SIGTERM)),
                HasSubstr("5 kubelet"));
  }
}

TEST(Containers, AShortageThatIsOlderThanTheTraceHasNotJustBegun) {
  EXPECT_EQ(ListKills(NodeFirstSeenWith(/*active_files=*/580) + Stop(20, 5, SIGTERM)), "");
  EXPECT_EQ(ListKills(NodeFirstSeenWith(0, 400) + Stop(20, 5, SIGTERM)), "");
  EXPECT_EQ(ListKills(NodeFirstSeenWith(0, 400) + Stop(4, 5, SIGTERM)), "");
}

TEST(Containers, AShortageCountsFromItsLatestStart) {
  const auto pods_have = [](double seconds, int64_t size) {
    return TextCgroup(seconds, "/kubepods", size, 400, "inactive_file: 0");
  };
  EXPECT_EQ(
      ListKills(NodeWith(0, 400) + pods_have(30, 200) + pods_have(60, 350) + Stop(70, 5, SIGTERM)),
      "5 kubelet 1");
}

TEST(Containers, APodThatGetsItsWholeGracePeriodWasNotEvicted) {
  const std::string asked = NodeWith(/*active_files=*/580) + Signal(8, 5, SIGTERM);
  EXPECT_EQ(ListKills(asked + Stop(10, 5, SIGKILL)), "5 kubelet 1");
  EXPECT_EQ(ListKills(asked + Stop(35, 5, SIGKILL)), "");
}

TEST(Containers, ANameThatThePathEndsWithIsNotRepeated) {
  EXPECT_EQ(QueryableTrace::FromText(Named(1, InPod('a'), "shop/web/app") +
                                     TextCgroup(1, "/system.slice/db.service", 5, 0))
                .Rows("select container, container_name(path, container) from cgroup "
                      "where container in ('db.service', 'shop/web/app') order by path"),
            "shop/web/app shop/web/app; db.service NULL");
}

TEST(Containers, APodTakesItsNameFromItsContainer) {
  EXPECT_EQ(QueryableTrace::FromText(Named(1, InPod('a'), "shop/web/app"))
                .Rows("select container from cgroup where container not null order by path"),
            "shop/web; shop/web/app");
}

TEST(Containers, AKillAtThePodsLimitSaysInWhichContainer) {
  EXPECT_THAT(FirstFinding(Named(1, kPod, "shop/web") + Named(1, InPod('a'), "shop/web/app") +
                           KillAt(kPod, InPod('a'))),
              StartsWith("shop/web reached its 100.0 MiB limit, and the OOM killer killed app (pid "
                         "5) in shop/web/app at"));
}

TEST(Containers, DockersGoesByItsNameEvenIfItsIdEndsLikeThat) {
  const std::string path = "/docker/" + MakeId('a');
  const std::string finding = FirstFinding(Named(1, path, "db") + KillAt(path, path));
  EXPECT_THAT(finding, StartsWith("db reached its 100.0 MiB limit"));
  EXPECT_THAT(finding, Not(HasSubstr("kubectl")));
}

TEST(Containers, AreChosenByNameOrId) {
  const std::string text = TextProcess(5, "app") + TextMember(5, InPod('a')) +
                           Named(1, kPod, "shop/web") + Named(1, InPod('a'), "shop/web/app");
  const std::pair<std::string, std::string> cases[] = {
      {"shop/web/app", "shop/web/app"}, {"aaaaaaaaaaaa", "shop/web/app"},
      {MakeId('a'), "shop/web/app"},    {"shop/web", "shop/web"},
      {"pod 0a1b2c3d", "shop/web"},     {"0a1b2c3d-1111-2222-3333-444455556666", "shop/web"}};
  for (const auto& [wanted, name] : cases)
    EXPECT_THAT(ReportOn(text, {.cgroup = wanted}).focus,
                StartsWith("Only the cgroup " + name + " ("));

  const std::string restarted = text + Named(2, InPod('b'), "shop/web/app");
  EXPECT_THAT(ReportOn(restarted, {.cgroup = "shop/web/app"}).focus,
              StartsWith("Only the cgroup shop/web ("));
}

TEST(Containers, AFileHasThePathThatItsContainerSees) {
  EXPECT_EQ(NameFiles(FileOf(InPod('a'), "/var/lib/kubelet/cache/a", "/cache/a", kPod)),
            "shop/web/app:/cache/a");
}

TEST(Containers, ADirectoryOfTheNodeIsNotGivenToAContainerThatHasOneFileInIt) {
  EXPECT_EQ(NameFiles(FileOf(InPod('a'), "/run/shared/a", "/data/a", InPod('a')) +
                      "item { kind: TMPFS_FILES name: '/run/shared' size: 20971520 count: 900 "
                      "cgroup: '/init' }"),
            "files below /run/shared; shop/web/app:/data/a");
}

TEST(Containers, ANameThatSeveralHaveGoesToTheOneThatIsCharged) {
  EXPECT_EQ(
      NameFiles(FileOf(InPod('a'), "/dev/shm/a", "/dev/shm/a", InPod('a')) +
                FileOf(InPod('b'), "/dev/shm/a", "/dev/shm/a", InPod('b')) +
                "item { kind: TMPFS_FILE name: '/dev/shm/a' size: 20971520 cgroup: '/init' }"),
      "/dev/shm/a; shop/web/app:/dev/shm/a; shop/web/proxy:/dev/shm/a");
}

}  // namespace
}  // namespace tracerd
