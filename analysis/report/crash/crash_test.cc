#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "analysis/report/memory/memory_report.h"
#include "analysis/report/stalls/stall_report.h"
#include "test/queryable_trace.h"

namespace tracerd {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr int64_t kSecond = 1'000'000'000;

class CrashTest : public testing::Test {
 protected:
  void Say(double second, const std::string& line, int cpu = 0) {
    text_ += TextEvent(Time(second), 10, fmt::format("console {{ msg: '{}' }}", line), cpu);
  }

  void Switch(double second, int from, int to, int cpu) {
    text_ += TextEvent(Time(second), from,
                       fmt::format("sched_switch {{ prev_pid: {} next_pid: {} }}", from, to), cpu);
  }

  void End(double second, const std::string& kind, const std::string& message = "") {
    text_ += fmt::format("packet {{ tracerd {{ boot_end {{ kind: {} ts: {} message: '{}' }} }} }}",
                         kind, Time(second), message);
  }

  void Panic(double second, const std::string& message) {
    Say(second, "Kernel panic - not syncing: " + message);
    End(second, "PANIC", message);
  }

  std::vector<std::string> Findings(const std::string& kind) const {
    std::vector<std::string> sentences;
    for (const Observation& finding :
         QueryableTrace::FromText(text_).ReportBy(BuildMemoryReport).observations) {
      if (finding.kind == kind) sentences.push_back(finding.sentence);
    }
    return sentences;
  }

  static int64_t Time(double second) { return static_cast<int64_t>(second * kSecond); }

  std::string text_ = TextProcess(10, "app") + TextProcess(20, "spinner");
};

TEST_F(CrashTest, AnOopsIsThatOfThePanickingCpu) {
  Say(1, "WARNING: CPU: 0 PID: 10 at earlier.c:1");
  Say(1, "RIP: 0010:earlier+0x1/0x2");
  Say(2, "Unable to handle kernel NULL pointer dereference at virtual address 8");
  Say(2.1, "Internal error: Oops: 96000044 [#1] SMP");
  Say(2.2, "pc : poke+0x1c/0x40 [driver]");
  Say(2.3, "BUG: on another CPU", 1);
  Panic(3, "Oops: Fatal exception");
  EXPECT_THAT(
      Findings("crash"),
      ElementsAre(testing::EndsWith(
          "panicked on CPU 0, in app (pid 10), with \"Oops: Fatal exception\". That followed "
          "\"Unable to handle kernel NULL pointer dereference at virtual address 8\", in "
          "poke+0x1c/0x40 [driver].")));
}

TEST_F(CrashTest, AWarningIsNotBlamedForAPanicOfAnotherKind) {
  Say(1, "WARNING: CPU: 0 PID: 10 at earlier.c:1");
  Panic(3, "sysrq triggered crash");
  EXPECT_THAT(Findings("crash"), ElementsAre(testing::EndsWith("\"sysrq triggered crash\".")));
}

TEST_F(CrashTest, CpusAreToldAsTheyWereAtThePanic) {
  Switch(1, 0, 20, 1);
  Switch(2, 0, 30, 3);
  Say(3, "smpboot: CPU 3 is now offline");
  Say(4, "smpboot: CPU 2 is now offline");
  Switch(20, 10, 0, 2);
  Switch(22, 0, 10, 0);
  Panic(23, "Hard LOCKUP");
  Switch(24, 20, 0, 1);
  EXPECT_THAT(
      Findings("last_activity"),
      ElementsAre("CPU 1 had been running spinner (pid 20) for 22.0 s. CPU 0 had been running "
                  "app (pid 10) for 1.0 s. CPU 2 had been idle for 3.0 s."));
}

TEST_F(CrashTest, TheKernelsLastListNamesAProcessThatNoPollSaw) {
  text_ += R"(packet { system_info { page_size: 4096 } } packet { timestamp: 1000000000 sys_stats {
      meminfo { key: MEMINFO_MEM_TOTAL value: 1048576 } meminfo { key: MEMINFO_MEM_FREE value: 1000000 }
      meminfo { key: MEMINFO_ANON_PAGES value: 1000 } } })";
  Say(1.1,
      "[  pid  ]   uid  tgid total_vm      rss rss_anon rss_file rss_shmem pgtables_bytes swapents "
      "oom_score_adj name");
  Say(1.1,
      "[     21]     0    20   300000   230401   230400        1         0  1900544        0       "
      "      0 a spinner");
  Panic(1.2, "Out of memory: system-wide panic_on_oom is enabled");
  EXPECT_THAT(Findings("last_memory"),
              ElementsAre("What filled the memory: 900.0 MiB in spinner (pid 20): heap."));
}

TEST_F(CrashTest, ASilenceHasTheKernelsLastComplaint) {
  Say(1, "watchdog: BUG: soft lockup - CPU#1 stuck for 22s! [spinner:20]", 1);
  Say(1.5, "RIP: 0010:spin+0x1/0x2", 1);
  Say(31, "hello");
  End(31, "SILENCE");
  EXPECT_THAT(Findings("crash"),
              ElementsAre(testing::EndsWith(
                  "a reset. 30.0 s earlier, the kernel had said \"watchdog: BUG: soft lockup - "
                  "CPU#1 stuck for 22s! [spinner:20]\", in spin+0x1/0x2.")));
}

TEST_F(CrashTest, AShutdownIsNoCrash) {
  Say(1, "hello");
  Say(2, "reboot: Power down");
  End(2, "SHUTDOWN");
  EXPECT_THAT(Findings("crash"), IsEmpty());
  EXPECT_THAT(Findings("no_crash"), ElementsAre(HasSubstr("shut down in order")));
}

TEST_F(CrashTest, StallsTellOfItWithoutTheSchedulersEvents) {
  Say(1, "hello");
  Panic(3, "sysrq triggered crash");
  const Report report = QueryableTrace::FromText(text_).ReportBy(BuildStallReport);
  EXPECT_EQ(report.observations.at(0).kind, "crash");
  EXPECT_THAT(report.blind_spots, ElementsAre(HasSubstr("No sched_switch")));
}

}  // namespace
}  // namespace tracerd
