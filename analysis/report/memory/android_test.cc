// What only Android's traces have: lmkd's kills, packages, and the memory of drivers.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "analysis/report/memory/memory_report.h"
#include "analysis/report/report_text.h"
#include "test/memory_packets.h"
#include "test/or_throw.h"
#include "test/queryable_trace.h"

namespace tracerd {
namespace {

using testing::HasSubstr;

constexpr int64_t kMebibyte = 1 << 20;
constexpr int kLmkd = 300;

std::string App(int pid, const std::string& name, int uid) {
  return fmt::format(
      "packet {{ process_tree {{ processes {{ pid: {} uid: {} cmdline: '{}' }} }} }}\n", pid, uid,
      name);
}

std::string Marker(int64_t ts, const std::string& text) {
  return TextEvent(ts, kLmkd, fmt::format("print {{ buf: '{}\\n' }}", text));
}

std::string Score(int64_t ts, int pid, int score) {
  return TextEvent(ts, 1,
                   fmt::format("oom_score_adj_update {{ pid: {} oom_score_adj: {} }}", pid, score));
}

std::string Kills(const std::string& text) {
  return QueryableTrace::FromText(TextProcess(2, "zygote64") + text)
      .Rows("select pid, killer, reason, oom_score_adj from kill join process using (upid)");
}

std::string Sizes(const std::string& text, const std::string& category) {
  return QueryableTrace::FromText(text).Rows(
      fmt::format("select size >> 20 from memory_ledger where category = '{}'", category));
}

TEST(Lmkd, EachFormOfMarkerIsOneKill) {
  const std::string counter = Marker(5, "C|300|kill_one_process|7");
  const std::string slice = Marker(6, "B|300|lmk,7,8,905,900,0");
  EXPECT_EQ(Kills(Score(1, 7, 700) + counter + Marker(6, "C|300|kill_one_process|0")),
            "7 lmk NULL 700");
  EXPECT_EQ(Kills(slice), "7 lmk free memory was low 905");
  EXPECT_EQ(Kills(counter + slice), "7 lmk free memory was low 905");
  EXPECT_EQ(Kills(Marker(5, "N|300|lowmemorykiller|lmk,7,1002,-800,0,0")),
            "7 lmk of the vendor's reason 1002 -800");
  EXPECT_EQ(Kills(Marker(5, "B|300|lmk,7,-1,0,0,-1")), "7 lmk NULL 0");
  EXPECT_EQ(Kills(Marker(5, "B|300|lmk,notes") + Marker(6, "B|300|lmk,7") + Marker(7, "C|")), "");
}

TEST(Lmkd, WithoutItsMarkerItsSignalIsTheKill) {
  const std::string lmkd = TextProcess(kLmkd, "/system/bin/lmkd") + App(7, "com.a.b", 10'001);
  const std::string signal = TextEvent(9, kLmkd, "signal_generate { sig: 9 pid: 7 }");
  EXPECT_EQ(Kills(lmkd + Score(1, 7, 900) + signal + Score(10, 7, 0)), "7 lmk NULL 900");
  EXPECT_EQ(Kills(lmkd + Marker(8, "B|300|lmk,7,8,905") + signal), "7 lmk free memory was low 905");
  EXPECT_EQ(Kills(lmkd + signal + Marker(10, "B|300|lmk,7,8,905")),
            "7 lmk free memory was low 905");
}

TEST(Lmkd, TheReportGivesTheReasonAndTheImportance) {
  const QueryableTrace trace =
      QueryableTrace::FromText(App(7, "com.a.b", 10'001) + Marker(6, "B|300|lmk,7,3,200,0,0"));
  EXPECT_THAT(trace.ReportBy(BuildMemoryReport).observations.at(0).sentence,
              HasSubstr("killed com.a.b (pid 7) at 0.000 s, because free memory and swap were low. "
                        "Its importance was \"perceptible\" (oom_score_adj 200)."));
}

TEST(Apps, APartOfAPackageIsKnownByItsUid) {
  const std::string processes = App(5, "com.gms.persistent", 10'005) + App(6, "com.gms", 10'005) +
                                App(7, "com.gms.maps", 10'006) + App(8, "com.gsf", 10'005);
  const auto list_packages = [&](const std::string& list) {
    return QueryableTrace::FromText("packet { packages_list { " + list + " } }" + processes)
        .Rows("select package from process where pid > 4 order by pid");
  };
  EXPECT_EQ(list_packages("read_error: true"), "com.gms; com.gms; com.gms.maps; com.gsf");
  EXPECT_EQ(list_packages(
                "packages { name: 'com.gms' uid: 10005 } packages { name: 'com.gsf' uid: 10005 }"),
            "com.gms; com.gms; NULL; com.gsf");
}

TEST(Apps, APackageComesFromTheListOrElseTheName) {
  const std::string list = R"(packet { packages_list {
    packages { name: "com.mail" uid: 10005 } packages { name: "com.phone" uid: 1001 } } })";
  const std::string processes = App(5, "mail.sync", 1'010'005) + App(6, "com.phone:ui", 1001) +
                                App(7, "com.unlisted:gpu", 10'009) + App(8, "media.codec", 1046) +
                                Score(1, 5, 100) + Score(2, 7, 0) + Score(3, 8, 0);
  const char* const sql = "select package, importance from process where pid > 4 order by pid";
  EXPECT_EQ(QueryableTrace::FromText(list + processes).Rows(sql),
            "com.mail visible; com.phone NULL; NULL NULL; NULL NULL");
  const std::string unreadable = "packet { packages_list { read_error: true } }" +
                                 App(7, "com.unlisted:gpu", 10'009) + Score(2, 7, 0) +
                                 App(8, "android.process.media", 10'010);
  EXPECT_EQ(QueryableTrace::FromText(unreadable).Rows(sql), "com.unlisted foreground; NULL NULL");
  // Elsewhere, these numbers mean nothing of the kind.
  EXPECT_EQ(QueryableTrace::FromText(processes).Rows(sql),
            "NULL NULL; NULL NULL; NULL NULL; NULL NULL");
}

TEST(DeviceMemory, TheLedgerHasTheKernelsTotalOfHeapsWithTheirPools) {
  const auto poll = [](double seconds, const std::string& hidden) {
    return TextMeminfo(seconds, {{"MEM_FREE", 100}}, "hidden_memory { " + hidden + " }");
  };
  const std::string allocation =
      TextEvent(TextTime(2), 5,
                fmt::format("dma_heap_stat {{ inode: 1 len: {} total_allocated: {} }}",
                            10 * kMebibyte, 310 * kMebibyte));
  const std::string pools = fmt::format("buffer_pools: {}", 40 * kMebibyte);
  EXPECT_EQ(Sizes(poll(1, pools) + allocation + poll(3, pools), "dmabuf"), "340; 350");
  EXPECT_EQ(Sizes(poll(1, fmt::format("ion_heaps: {}", 70 * kMebibyte)), "dmabuf"), "70");
}

TEST(DeviceMemory, GpuMemoryHasItsProcessesAndNeverMoreThanIsLeft) {
  const auto gpu = [](double seconds, int pid, int64_t size) {
    return TextEvent(TextTime(seconds), 5,
                     fmt::format("gpu_mem_total {{ pid: {} size: {} }}", pid, size * kMebibyte));
  };
  const std::string text = TextProcess(2, "zygote") + App(7, "com.game", 10'001) + gpu(1, 0, 100) +
                           gpu(1, 7, 20) + TextMeminfo(2, {{"MEM_FREE", 800}}) + gpu(3, 0, 450) +
                           gpu(3, 7, 370) + TextMeminfo(4, {{"MEM_FREE", 600}}) +
                           TextEvent(TextTime(4), 7, "dmabuf_rss_stat { rss: 52428800 }");
  EXPECT_EQ(Sizes(text, "gpu"), "100; 400");
  const QueryableTrace trace = QueryableTrace::FromText(text);
  EXPECT_EQ(trace.Rows("select package, size >> 20, growth >> 20 from memory_owner "
                       "join process using (upid) where category = 'gpu' and ts = trace_end()"),
            "com.game 370 350");
  EXPECT_THAT(FormatReport(trace.ReportBy(BuildMemoryReport), {.shows_all = true}),
              testing::ContainsRegex("com.game +1 +370.0 MiB +50.0 MiB"));
}

TEST(DeviceMemory, ABufferThatAPartialListLacksIsNeitherFreedNorCalledAlive) {
  const QueryableTrace trace = QueryableTrace::FromText(
      TextOwn(1, "dmabuf_inventory { buffer { inode: 1 size: 4096 holder { pid: 5 } } }") +
      TextOwn(2, "dmabuf_inventory { complete: false }"));
  EXPECT_EQ(trace.Rows("select free_ts, unseen_ts from dmabuf"), "NULL 2000000000");
  EXPECT_THAT(FormatReport(trace.ReportBy(BuildMemoryReport), {.width = 10'000, .shows_all = true}),
              testing::Not(HasSubstr("still alive")));
}

}  // namespace
}  // namespace tracerd
