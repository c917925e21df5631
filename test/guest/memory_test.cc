// What the report must say of the scenarios `owners` and `kills`.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "analysis/reader/trace_loader.h"
#include "analysis/report/memory/memory_report.h"
#include "test/guest/guest_files.h"

namespace tracerd {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

constexpr double kMebibyte = 1 << 20;

Report ReportOn(const std::string& name, const WindowRequest& window = {}) {
  return QueryableTrace::FromFile(GuestPath(name + ".pftrace"), window).ReportBy(BuildMemoryReport);
}

Observation FirstFinding(const std::string& name) { return ReportOn(name).observations.at(0); }

bool CannotRunHere(std::string_view name) {
  // Its huge pages have 32 MiB, and so small a machine seldom has three in one piece.
  if (GuestIs("aarch64")) return name.ends_with("huge");
  return GuestIs("armv7") && (name.ends_with("page-tables") || name.ends_with("huge"));
}

struct Case {
  std::string name;
  std::string category;
  // What the first finding must say.
  std::string pattern;
  double mebibytes = 100;
};

void PrintTo(const Case& each, std::ostream* out) { *out << each.name; }

using Owners = testing::TestWithParam<Case>;

TEST_P(Owners, TheFirstFindingHasTheKindTheCulpritAndTheSize) {
  const Case& expected = GetParam();
  if (CannotRunHere(expected.name)) GTEST_SKIP() << "this guest cannot take memory that way";
  const Observation first = FirstFinding("owners/" + expected.name);
  ASSERT_EQ(first.kind, "memory_growth") << first.sentence;
  EXPECT_EQ(first.facts.Text("category"), expected.category);
  EXPECT_THAT(first.sentence, ContainsRegex(expected.pattern));
  EXPECT_THAT(first.sentence, Not(HasSubstr("neighbour")));
  const QueryableTrace trace = GuestTrace("owners/" + expected.name);
  // A socket's buffer has its head in the slab, and with large pages that is much of it.
  const double heads = expected.name != "unix"
                           ? 0
                           : trace.Number(
                                 "select end_size - start_size from memory_change where category = "
                                 "'slab_unreclaimable'");
  EXPECT_NEAR((static_cast<double>(first.facts.Number("change_bytes")) + heads) / kMebibyte,
              expected.mebibytes, 0.15 * expected.mebibytes);

  EXPECT_EQ(trace.Troubles(), "");
  EXPECT_LT(
      trace.Number("select coalesce(sum(growth), 0) from memory_owner where ts = trace_end() and "
                   "category = 'unaccounted' and name is null and upid is null") /
          kMebibyte,
      0.1 * expected.mebibytes);

  // The remainder makes any ledger add up to MemTotal. So it is held to what the scenario is known
  // to have put there: a category that is left out, or counted twice, moves it by the scenario's
  // size.
  const auto unaccounted = [&](const std::string& column) {
    return trace.Number("select " + column + " from memory_change where category = 'unaccounted'") /
           kMebibyte;
  };
  const double planted =
      expected.category == "unaccounted" ? expected.mebibytes - heads / kMebibyte : 0;
  EXPECT_NEAR(unaccounted("start_size"), 0, 0.4 * expected.mebibytes);
  EXPECT_NEAR(unaccounted("end_size - start_size"), planted, 0.2 * expected.mebibytes);
}

INSTANTIATE_TEST_SUITE_P(
    Guest, Owners,
    testing::Values(
        Case{"tmpfs", "shmem",
             "MiB: /run/app/cache.db on tmpfs. It was written by dd .*, which has exited"},
        Case{"deleted", "shmem",
             "the deleted file /dev/shm/gone.log .* written by culprit .* held by"},
        Case{"memfd", "shmem", "the memfd `frames`. It was written by culprit .* held by"},
        Case{"segment", "shmem", "the System V segment .* written by culprit .* held by"},
        Case{"dentries", "slab_reclaimable", "in negative dentries.* allocated by culprit"},
        Case{"page-tables", "page_tables", "^Page tables grew .* held by culprit"},
        Case{"pipes", "unaccounted", "^Pipe buffers grew .* by culprit"},
        Case{"tcp", "sockets", "^TCP socket buffers grew .* held by culprit"},
        Case{"unix", "unaccounted",
             "^(The queues of [0-9]+ Unix sockets|Socket buffers) grew .* by culprit"},
        Case{"udp", "slab_unreclaimable",
             "in the queues of 20 UDP sockets. They are held by culprit"},
        Case{"bpf-maps", "vmalloc", "10 BPF maps `flow_table`. They are held by culprit"},
        Case{"huge", "hugetlb", "^Huge pages grew .* allocated by culprit", 96},
        Case{"swap", "zram", "zram grew .* the swapped pages of culprit"},
        Case{"kmalloc", "slab_unreclaimable",
             "in kmalloc-4k. It was allocated by queue_frame .t_leak."},
        Case{"pages", "unaccounted", "allocated by grow_pool .t_leak."},
        Case{"vmalloc", "vmalloc", "allocated by load_firmware_copy .t_leak."}));

TEST(OwnersOverTime, AnIdleMachineHasNoSuchFinding) {
  const Report report = ReportOn("owners/idle");
  ASSERT_FALSE(report.observations.empty());
  for (const Observation& finding : report.observations)
    EXPECT_THAT(finding.kind, Not(StartsWith("memory_"))) << finding.sentence;
}

TEST(OwnersOverTime, TheyOutliveAWrappedRingAndRotation) {
  for (const std::string name : {"wrapped", "rotated"}) {
    const QueryableTrace trace = GuestTrace("owners/" + name);
    ASSERT_EQ(
        trace.Rows(
            "select end_size - start_size < 10 << 20 from memory_change where category = 'shmem'"),
        "1")
        << name << " has the writing itself";
    EXPECT_EQ(trace.Rows(
                  "select program, end_ts is not null, size >> 20 from memory_owner o join process "
                  "using (upid) where ts = trace_end() and o.name = '/run/app/cache.db'"),
              "dd 1 100")
        << name;
  }
}

using CgroupKills = testing::TestWithParam<Case>;

TEST_P(CgroupKills, AreExplainedFromWithin) {
  const Case& expected = GetParam();
  if (CannotRunHere(expected.name)) GTEST_SKIP() << "this guest cannot take memory that way";
  const Observation first = FirstFinding("kills/" + expected.name);
  EXPECT_THAT(first.sentence,
              ContainsRegex("^([0-9]+ processes of web_main were killed .* The first time: )?/web "
                            "reached its 100.0 MiB limit, and the OOM killer killed web_main"));
  EXPECT_THAT(first.sentence, ContainsRegex(expected.pattern));
  EXPECT_THAT(first.sentence, Not(HasSubstr("neighbour")));
  EXPECT_THAT(first.facts.Text("grew_most"), Not(HasSubstr("neighbour")));
  const ResultRow& filler = first.facts.details.at(0);
  EXPECT_EQ(filler.Text("category"), expected.category);
  // There RSS comes from a histogram trigger, and each process may be short by a step.
  const double steps = GuestIs("armv7") ? 0.5 * static_cast<double>(filler.Number("processes")) : 0;
  EXPECT_NEAR(filler.Number("size_bytes") / kMebibyte, expected.mebibytes,
              0.15 * expected.mebibytes + steps);
}

INSTANTIATE_TEST_SUITE_P(
    Guest, CgroupKills,
    testing::Values(
        Case{"heap", "anon",
             "when web_worker .* the victim's own heap. 3[0-9].. MiB was the heap of web_worker",
             60},
        Case{"within", "anon",
             "when web_worker .* the victim's own heap. .* the heap of web_worker", 60},
        Case{"tmpfs", "shmem", "/dev/shm/uploads on tmpfs, written by dd .*, which has exited", 80},
        Case{"pipes", "unaccounted", "pipe buffers, allocated by the victim"},
        Case{"page-tables", "page_tables", "page tables, allocated by the victim"},
        Case{"children", "anon", "the heaps of [45][0-9] processes of web_main", 92}));

TEST(Kills, TheMachineIsFilledByTmpfs) {
  EXPECT_THAT(
      FirstFinding("kills/machine").sentence,
      ContainsRegex("^The machine ran out of memory, and the OOM killer killed bystander [^A-Z]* "
                    "(About )?[0-9.]+ MiB was /dev/shm/spool on tmpfs, written by dd"));
}

TEST(Kills, ADaemonsSigkillIsOne) {
  EXPECT_THAT(FirstFinding("kills/oomd").sentence,
              ContainsRegex("^systemd-oomd killed job .* in /batch"));
}

TEST(Cgroups, ARecordingOfOneHasNoStranger) {
  const QueryableTrace trace = GuestTrace("kills/within");
  EXPECT_EQ(trace.Rows("select program from process_memory join process using (upid) where "
                       "peak_rss > 8 << 20 order by 1"),
            "web_main; web_worker");
  EXPECT_EQ(trace.Rows("select path from cgroup where id in (select cgroup_id from "
                       "cgroup_counter_track) and path != '/'"),
            "/web");
}

TEST(Cgroups, AReportOnOneHasOnlyItsKillsAndProcesses) {
  const Report batch = ReportOn("kills/heap", {.cgroup = "/batch"});
  ASSERT_FALSE(batch.observations.empty());
  for (const Observation& finding : batch.observations)
    EXPECT_THAT(finding.sentence, Not(HasSubstr("web")));
  EXPECT_EQ(ReportOn("kills/heap", {.cgroup = "web"}).observations.at(0).kind, "kill");
}

}  // namespace
}  // namespace tracerd
