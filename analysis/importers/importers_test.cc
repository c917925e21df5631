// Each mapping from events to tables: a small trace, a query and its rows.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "test/queryable_trace.h"

namespace tracerd {
namespace {

// Each event comes ten nanoseconds after the one before.
class ImportersTest : public testing::Test {
 protected:
  void Add(int tid, const std::string& payload, int cpu = 0) {
    text_ += TextEvent(now_ += 10, tid, payload, cpu);
  }
  void AddPacket(const std::string& fields) {
    text_ += fmt::format("packet {{ timestamp: {} {} }}\n", now_ += 10, fields);
  }
  void AddRss(int tid, int64_t size, int mm_id, int curr = 1) {
    Add(tid,
        fmt::format("rss_stat {{ member: 1 size: {} mm_id: {} curr: {} }}", size, mm_id, curr));
  }
  void AddMarker(int tid, const std::string& text) { Add(tid, "print { buf: '" + text + "\\n' }"); }
  void AddSwitch(int prev, int state, int next) {
    Add(prev,
        fmt::format("sched_switch {{ prev_pid: {} prev_state: {} next_pid: {} next_prio: 120 }}",
                    prev, state, next));
  }

  std::string Rows(const std::string& sql) const {
    return QueryableTrace::FromText(text_).Rows(sql);
  }
  std::string Rss() const {
    return Rows("select p.name, value from counters join process p on upid = ref");
  }
  std::string Counters() const { return Rows("select name, value, ref_type from counters"); }
  std::string Slices() const {
    return Rows(
        "select t.name, s.name, ts, dur, depth from slice s join track t on t.id = track_id order "
        "by ts");
  }
  std::string Stat(const std::string& name) const {
    return Rows("select value from stats where name = '" + name + "'");
  }

  std::string text_ = TextProcess(10, "app") + TextProcess(20, "other");
  int64_t now_ = 0;
};

TEST_F(ImportersTest, RssHasACounterForEachMember) {
  for (int member = 0; member < 4; ++member)
    Add(10, fmt::format("rss_stat {{ member: {} size: 5000000001 mm_id: 1 curr: 1 }}", member));
  Add(10, "rss_stat_throttled { member: 1 size: 7 mm_id: 1 curr: 1 }");
  EXPECT_EQ(Counters(),
            "mem.rss.file 5000000001 upid; mem.rss.anon 5000000001 upid; mem.swap 5000000001 upid; "
            "mem.rss.shmem 5000000001 upid; mem.rss.anon 7 upid");
}

TEST_F(ImportersTest, ReclaimedRssBelongsToTheOwnerOfTheAddressSpace) {
  AddRss(10, 500, 1);
  AddRss(20, 300, 1, 0);
  AddRss(20, 100, 99, 0);
  EXPECT_EQ(Rss(), "app 500; app 300");
  EXPECT_EQ(Stat("rss_stat_unknown_thread_for_mm_id"), "1");
}

TEST_F(ImportersTest, AnAddressSpaceIdThatIsReusedChangesHands) {
  AddRss(10, 500, 1);
  AddRss(10, 0, 1, 0);
  Add(10, "sched_process_exec { pid: 10 old_pid: 10 }");
  AddRss(10, 40, 2);
  AddRss(20, 900, 1, 0);
  AddRss(20, 0, 1, 0);
  AddRss(20, 70, 1);
  EXPECT_EQ(Rss(), "app 500; app 0; app 40; other 70");
}

TEST_F(ImportersTest, AnOldKernelsRssGoesToWhoeverRuns) {
  Add(20, "rss_stat { member: 1 size: 8 }");
  EXPECT_EQ(Rss(), "other 8");
}

TEST_F(ImportersTest, IonHeapsReportTheTotalBeforeTheChange) {
  Add(10, "ion_heap_grow { heap_name: 'system' len: 10 total_allocated: 5000000000 }");
  Add(10, "ion_heap_shrink { heap_name: '' len: 10 total_allocated: 30 }");
  EXPECT_EQ(Counters(),
            "mem.ion.system 5000000010 NULL; mem.ion_change.system 10 utid; mem.ion.unknown 20 "
            "NULL; mem.ion_change.unknown -10 utid");
}

TEST_F(ImportersTest, IonStatGivesTotalsChangesAndASlice) {
  Add(10, "ion_stat { buffer_id: 4 len: 2048 total_allocated: 3000 }");
  Add(20, "ion_stat { buffer_id: 4 len: -2048 total_allocated: 952 }");
  EXPECT_EQ(
      Counters(),
      "mem.ion 3000 NULL; mem.ion_change 2048 utid; mem.ion 952 NULL; mem.ion_change -2048 utid");
  EXPECT_EQ(Slices(), "mem.ion_buffer 2 kB 10 10 0");
}

TEST_F(ImportersTest, DmaHeapBuffersOverlapAndOutliveTheTrace) {
  Add(10, "dma_heap_stat { inode: 1 len: 1024 total_allocated: 5000001024 }");
  Add(10, "dma_heap_stat { inode: 2 len: 4096 total_allocated: 5000005120 }");
  Add(20, "dma_heap_stat { inode: 1 len: -1024 total_allocated: 5000004096 }");
  Add(20, "dma_heap_stat { inode: 9 len: -96 total_allocated: 5000004000 }");
  EXPECT_EQ(Rows("select value from counters where name = 'mem.dma_heap'"),
            "5000001024; 5000005120; 5000004096; 5000004000");
  EXPECT_EQ(Slices(), "mem.dma_buffer 1 kB 10 20 0; mem.dma_buffer 4 kB 20 -1 0");
  EXPECT_EQ(Rows("select inode, size, ts, free_ts from dmabuf"),
            "1 1024 10 30; 2 4096 20 NULL; 9 96 NULL 40");
}

TEST_F(ImportersTest, SignalsAreOnTheReceivingThread) {
  Add(10, "signal_generate { sig: 15 pid: 20 }");
  Add(20, "signal_deliver { sig: 15 }");
  EXPECT_EQ(Rows("select i.name, value, ref_type, tid from instants i join thread on utid = ref"),
            "signal_generate 15 utid 20; signal_deliver 15 utid 20");
}

TEST_F(ImportersTest, KillsAreOnTheVictim) {
  Add(10, "mark_victim { pid: 20 }");
  Add(20, "lowmemory_kill { pid: 10 }");
  EXPECT_EQ(Rows("select i.name, p.name from instants i join process p on upid = ref"),
            "mem.oom_kill other; mem.lmk app");
}

TEST_F(ImportersTest, MaliWaitsOverlapEachOtherAndAnAppsSlices) {
  Add(10, "mali_mali_KCPU_FENCE_WAIT_END { id: 2 }");
  Add(10, "mali_mali_KCPU_CQS_WAIT_START { id: 1 }");
  AddMarker(10, "B|10|draw");
  Add(10, "mali_mali_KCPU_FENCE_WAIT_START { id: 2 }");
  Add(10, "mali_mali_KCPU_CQS_WAIT_END { id: 1 }");
  AddMarker(10, "E|10");
  Add(10, "mali_mali_KCPU_FENCE_WAIT_END { id: 2 }");
  Add(10, "mali_mali_KCPU_CQS_SET { id: 1 }");
  Add(10, "mali_mali_KCPU_FENCE_SIGNAL { id: 1 }");
  EXPECT_EQ(Rows("select s.name, ts, dur, tid from slice s join thread_track t on t.id = track_id "
                 "join thread using (utid) order by ts"),
            "mali_KCPU_CQS_WAIT 20 30 10; draw 30 30 10; mali_KCPU_FENCE_WAIT 40 30 10; "
            "mali_KCPU_CQS_SET 80 0 10; mali_KCPU_FENCE_SIGNAL 90 0 10");
  EXPECT_EQ(Stat("slice_end_without_start"), "1");
}

TEST_F(ImportersTest, MaliInterruptsAreOnTheirCpu) {
  Add(0, "mali_mali_CSF_INTERRUPT_START { info_val: 77 }", 3);
  Add(0, "mali_mali_CSF_INTERRUPT_END { info_val: 77 }", 3);
  EXPECT_EQ(Slices(), "Mali Irq Cpu 3 mali_CSF_INTERRUPT 10 10 0");
  EXPECT_EQ(Rows("select extract_arg(arg_set_id, 'info_val') from slice"), "77");
}

TEST_F(ImportersTest, MarkersGiveSlicesInstantsAndCounters) {
  for (const char* text : {"B|10|outer", "S|10|load|7", "B|10|in|ner", "I|10|tick", "E",
                           "C|10|depth|3", "F|10|load|7", "E|10", "B|x"})
    AddMarker(10, text);
  EXPECT_EQ(Slices(),
            "NULL outer 10 70 0; load load 20 50 0; NULL in|ner 30 20 1; NULL tick 40 0 2");
  EXPECT_EQ(Counters(), "depth 3 upid");
  EXPECT_EQ(Stat("systrace_parse_failure"), "1");
}

TEST_F(ImportersTest, AVendorsMarkersDoToo) {
  Add(10, "mali_tracing_mark_write { pid: 10 type: 66 name: 'job' }");
  Add(10, "mali_tracing_mark_write { pid: 10 type: 69 }");
  EXPECT_EQ(Slices(), "NULL job 10 10 0");
}

TEST_F(ImportersTest, SwitchesAndWakingsGiveSchedAndThreadState) {
  AddSwitch(0, 0, 10);
  AddSwitch(10, 2, 20);
  Add(20, "sched_waking { pid: 10 }");
  AddSwitch(20, 256, 10);
  EXPECT_EQ(Rows("select tid, ts, dur, end_state, priority from sched join thread using (utid) "
                 "order by ts"),
            "10 10 10 D 120; 20 20 20 R+ 120; 10 40 -1 NULL 120");
  EXPECT_EQ(Rows("select ts, dur, state from thread_state join thread using (utid) where tid = 10 "
                 "order by ts"),
            "10 10 Running; 20 10 D; 30 10 R; 40 -1 Running");
}

TEST_F(ImportersTest, PrevStateIsDecodedForItsKernel) {
  text_ += TextRelease("4.4.88");
  AddSwitch(0, 0, 10);
  AddSwitch(10, 2048, 20);
  AddSwitch(20, 32, 0);
  EXPECT_EQ(Rows("select end_state from sched limit 2"), "R+; X");
}

TEST_F(ImportersTest, AReusedIdIsAnotherThread) {
  Add(10, "task_newtask { pid: 30 comm: 'app' clone_flags: 65536 }");
  Add(30, "task_rename { pid: 30 newcomm: 'worker' }");
  Add(0, "sched_process_free { pid: 30 }");
  Add(20, "task_newtask { pid: 30 comm: 'other' clone_flags: 0 }");
  EXPECT_EQ(Rows("select t.name, t.start_ts, t.end_ts, pid from thread t join process using (upid) "
                 "where tid = 30 order by utid"),
            "worker 10 30 10; other 40 NULL 30");
}

TEST_F(ImportersTest, FrequencyAndIdleAreCpuCounters) {
  Add(0, "cpu_frequency { cpu_id: 2 state: 1800000 }");
  Add(0, "cpu_idle { cpu_id: 1 state: 4294967295 }");
  EXPECT_EQ(Rows("select name, cpu, value from counter join cpu_counter_track t on t.id = track_id "
                 "order by ts"),
            "cpufreq 2 1800000; cpuidle 1 4294967295");
}

TEST_F(ImportersTest, SystemCountersHaveTheirKernelNames) {
  AddPacket(
      "sys_stats { meminfo { key: MEMINFO_MEM_FREE value: 2 } vmstat { key: VMSTAT_PGFAULT value: "
      "3 } cpu_stat { cpu_id: 1 idle_ns: 4 } "
      "num_irq { irq: 9 count: 5 } num_softirq { irq: 1 count: 6 } num_forks: 7 num_irq_total: 8 "
      "num_softirq_total: 9 }");
  AddPacket("process_stats { processes { pid: 10 rss_anon_kb: 1 oom_score_adj: -900 } }");
  EXPECT_EQ(Counters(),
            "MemFree 2048 NULL; pgfault 3 NULL; cpu.times.idle_ns 4 cpu; num_irq 5 irq; "
            "num_softirq 6 softirq; num_forks 7 NULL; num_irq_total 8 NULL; num_softirq_total 9 "
            "NULL; mem.rss.anon 1024 upid; oom_score_adj -900 upid");
}

TEST_F(ImportersTest, SystemInformationIsMetadata) {
  AddPacket(
      "system_info { utsname { sysname: 'Linux' release: '6.1' version: '#1' machine: 'aarch64' } "
      "}");
  EXPECT_EQ(Rows("select name, str_value from metadata where name like 'system%' order by 1"),
            "system_machine aarch64; system_name Linux; system_release 6.1; system_version #1");
}

TEST_F(ImportersTest, EventsOutOfOrderAcrossCpusAreSorted) {
  text_ += TextEvent(30, 10, "cpu_idle { state: 3 }", 1) +
           TextEvent(10, 10, "cpu_idle { state: 1 }", 0) +
           TextEvent(20, 10, "cpu_idle { state: 2 }", 1);
  EXPECT_EQ(Rows("select ts, cpu, state from \"power/cpu_idle\""), "10 0 1; 20 1 2; 30 1 3");
}

}  // namespace
}  // namespace tracerd
