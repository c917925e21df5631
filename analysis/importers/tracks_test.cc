// The families of tracks, users' rules, and joins by time: a small trace, a query and its rows.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "analysis/reader/trace_loader.h"
#include "analysis/rules/rules.h"
#include "base/strings.h"
#include "test/or_throw.h"
#include "test/proto_view.h"
#include "test/queryable_trace.h"

namespace tracerd {
namespace {

using ::testing::HasSubstr;

// Each event comes ten nanoseconds after the one before.
class TracksTest : public testing::Test {
 protected:
  void Add(int tid, const std::string& payload, int cpu = 0) {
    text_ += TextEvent(now_ += 10, tid, payload, cpu);
  }

  // An event that has no number. `fields` is "NAME=VALUE ...".
  void AddOwn(int tid, const std::string& name, const std::string& fields) {
    std::string payload = fmt::format("generic {{ event_name: '{}'", name);
    for (const std::string_view field : Split(fields)) {
      const std::string_view value = field.substr(field.find('=') + 1);
      payload += fmt::format(" field {{ name: '{}' {} }}", field.substr(0, field.find('=')),
                             ParseNumber<int64_t>(value) ? fmt::format("int_value: {}", value)
                                                         : fmt::format("str_value: '{}'", value));
    }
    Add(tid, payload + " }");
  }

  std::unique_ptr<TraceModel> Load() const {
    return OrThrow(LoadTrace(
        TraceBytes::CopyOf(EncodeTrace(text_)), "the trace", [](double) {},
        rules_ ? &*rules_ : nullptr));
  }
  std::string Rows(const std::string& sql) const { return QueryableTrace(Load()).Rows(sql); }
  std::string Slices() const {
    return Rows(
        "select coalesce(t.name, type), s.name, ts, dur from slice s join track t on t.id = "
        "track_id order by s.id");
  }
  std::string Counters() const { return Rows("select name, value from counters"); }
  std::string Args(int slice) const {
    return Rows(
        fmt::format("select key || '=' || display_value from args where arg_set_id = (select "
                    "arg_set_id from slice where id = {})",
                    slice));
  }
  std::string Flows() const {
    return Rows(
        "select a.name, a.ts, b.name, b.ts from flow join slice a on a.id = slice_out join slice b "
        "on b.id = slice_in");
  }
  void UseRules(const std::string& text) { rules_ = OrThrow(ParseRules(text, "my.rules")); }

  std::string text_ = TextProcess(10, "app") + TextProcess(20, "server");
  std::optional<RuleSet> rules_;
  int64_t now_ = 0;
};

TEST_F(TracksTest, ABinderCallIsTwoSlicesAndAFlow) {
  Add(10, "binder_transaction { debug_id: 1 target_node: 5 to_proc: 20 code: 3 flags: 16 }");
  Add(10, "binder_transaction_alloc_buf { debug_id: 1 data_size: 96 offsets_size: 8 }");
  Add(20, "binder_transaction_received { debug_id: 1 }");
  Add(20, "binder_transaction { debug_id: 2 to_proc: 10 to_thread: 10 reply: 1 }");
  Add(10, "binder_transaction_received { debug_id: 2 }");
  Add(10, "binder_transaction { debug_id: 3 to_proc: 20 flags: 1 }");
  Add(20, "binder_transaction_received { debug_id: 3 }");
  EXPECT_EQ(Rows("select tid, category, s.name, ts, dur from slices s join thread_track t on t.id "
                 "= track_id join thread using (utid) order by ts"),
            "10 binder binder transaction 10 40; 20 binder binder reply 30 10; "
            "10 binder binder transaction async 60 0; 20 binder binder async rcv 70 0");
  EXPECT_EQ(
      Flows(),
      "binder transaction 10 binder reply 30; binder transaction async 60 binder async rcv 70");
  EXPECT_EQ(
      Args(0),
      "transaction id=1; destination node=5; destination process=20; reply transaction?=false; "
      "flags=0x10 allow replies with file descriptors; ; code=0x03 Java Layer Dependent; "
      "calling tid=10; data size=96; offsets size=8; destination thread=20");
  EXPECT_EQ(Rows("select ts from instant"), "60; 70");
}

TEST_F(TracksTest, AFailedBinderCallEndsAndAStrayReplyEndsNothing) {
  Add(10, "print { buf: 'B|10|work' }");
  Add(10, "binder_transaction { debug_id: 1 to_thread: 20 reply: 1 }");
  Add(10, "binder_transaction { debug_id: 2 to_proc: 20 }");
  Add(10, "binder_return { cmd: 0x7206 }");
  Add(10, "binder_return { cmd: 0x7205 }");
  Add(10, "print { buf: 'E|10' }");
  EXPECT_EQ(Slices(), "thread_execution work 10 50; thread_execution binder transaction 30 20");
}

TEST_F(TracksTest, InterruptsAndWorkItems) {
  Add(0, "irq_handler_entry { irq: 9 name: 'eth0' }", 1);
  Add(0, "softirq_entry { vec: 3 }", 2);
  Add(0, "irq_handler_exit { irq: 9 ret: 1 }", 1);
  Add(0, "softirq_exit { vec: 3 }", 2);
  Add(10, "workqueue_execute_start { function: 0xabc }", 3);
  Add(10, "workqueue_execute_end {}", 3);
  EXPECT_EQ(Slices(),
            "Irq Cpu 1 IRQ (eth0) 10 20; SoftIrq Cpu 2 NET_RX 20 20; thread_execution 0xabc 50 10");
  EXPECT_EQ(Rows("select type, cpu from cpu_track"), "cpu_irq 1; cpu_softirq 2");
  EXPECT_EQ(Args(0) + ", " + Args(2), "ret=handled, cpu=3");
  EXPECT_EQ(Rows("select extract_arg(arg_set_id, 'irq') from slice where id = 0"), "9");
}

TEST_F(TracksTest, BlockRequestsEndInAnyOrder) {
  Add(10, "block_io_start { dev: 2048 sector: 100 }");
  Add(10, "block_io_start { dev: 2048 sector: 200 }");
  Add(0, "block_io_done { dev: 2048 sector: 100 }");
  Add(10, "block_rq_issue { dev: 2048 sector: 200 }");
  Add(0, "block_rq_complete { dev: 2048 sector: 200 }");
  Add(0, "block_io_done { dev: 2048 sector: 200 }");
  EXPECT_EQ(Slices(),
            "block_io block_io 10 20; block_io block_io 20 40; Block 8:0 block_request 40 10");
  EXPECT_EQ(Rows("select extract_arg(dimension_arg_set_id, 'block_device') from track where type = "
                 "'block_io'"),
            "2048; 2048");
}

TEST_F(TracksTest, AFlushEndsThoughItsSectorChanges) {
  Add(10, "block_rq_issue { dev: 2048 sector: 0 }");
  Add(0, "block_rq_complete { dev: 2048 sector: 18446744073709551615 }");
  EXPECT_EQ(Slices(), "Block 8:0 block_request 10 10");
}

TEST_F(TracksTest, AMissingSignalDoesNotShiftLaterFences) {
  for (const char* event : {"init { seqno: 1", "init { seqno: 2", "signaled { seqno: 2",
                            "init { seqno: 3", "signaled { seqno: 3"})
    Add(10, fmt::format("dma_fence_{} timeline: 'gfx' }}", event));
  EXPECT_EQ(Rows("select ts, dur, extract_arg(arg_set_id, 'fence seqno') from slice"),
            "10 20 1; 40 10 3");
}

TEST_F(TracksTest, BeginsWhoseEndsWereNotRecordedLoseNothingAndTakeFewTracks) {
  for (int i = 0; i < 600; ++i) Add(10, "workqueue_execute_start { function: 1 }");
  for (int i = 0; i < 5000; ++i) Add(10, fmt::format("block_io_start {{ sector: {} }}", i));
  const QueryableTrace trace(Load());
  EXPECT_EQ(trace.Troubles(), "");
  EXPECT_EQ(trace.Rows("select count(*), count(distinct track_id), max(dur) from slice"),
            "5600 4097 -1");
}

TEST_F(TracksTest, ReclaimAndCompaction) {
  Add(10, "mm_vmscan_direct_reclaim_begin { order: 2 }");
  Add(10, "mm_shrink_slab_start { total_scan: 7 priority: 12 }");
  Add(10, "mm_shrink_slab_end { retval: 5 }");
  Add(10, "mm_vmscan_direct_reclaim_end { nr_reclaimed: 32 }");
  Add(10, "mm_compaction_begin { sync: 1 }");
  Add(10, "mm_compaction_end { status: 3 }");
  Add(20, "mm_vmscan_kswapd_wake { nid: 0 }");
  Add(20, "mm_vmscan_kswapd_wake { nid: 0 }");
  Add(20, "mm_vmscan_kswapd_sleep { nid: 0 }");
  Add(10, "mm_event_record { type: 1 count: 4 max_lat: 9 avg_lat: 6 }");
  EXPECT_EQ(Slices(),
            "Reclaim mm_vmscan_direct_reclaim 10 30; thread_execution mm_vmscan_shrink_slab 20 10; "
            "Compaction mm_compaction 50 10; kswapd mm_vmscan_kswapd 70 20");
  EXPECT_EQ(Args(0),
            "order=2; direct_reclaim_order=2; nr_reclaimed=32; direct_reclaim_nr_reclaimed=32");
  EXPECT_EQ(Args(1), "total_scan=7; priority=12; freed=5");
  EXPECT_EQ(Counters(),
            "mem.mm.maj_flt.count 4; mem.mm.maj_flt.max_lat 9; mem.mm.maj_flt.avg_lat 6");
}

TEST_F(TracksTest, ACmaAllocationSumsTheRangesThatItTried) {
  Add(10, "cma_alloc_start { name: 'cam' count: 8 }");
  Add(10, "mm_alloc_contig_migrate_range_info { nr_migrated: 1 nr_reclaimed: 2 nr_mapped: 3 }");
  Add(10, "mm_alloc_contig_migrate_range_info { nr_migrated: 4 }");
  Add(10, "cma_alloc_finish { name: 'cam' pfn: 99 count: 8 }");
  EXPECT_EQ(Slices(), "thread_execution mm_cma_alloc 10 30");
  EXPECT_EQ(Args(0),
            "cma_name=cam; cma_pfn=99; cma_req_pages=8; cma_nr_migrated=5; cma_nr_reclaimed=2; "
            "cma_nr_mapped=3");
}

TEST_F(TracksTest, SuspendAndWakeupSources) {
  Add(10, "suspend_resume { action: 'suspend_enter' val: 3 start: 1 }");
  Add(10, "device_pm_callback_start { device: 'sda' driver: 'sd' pm_ops: 'late bus ' event: 2 }");
  Add(10, "device_pm_callback_end { device: 'sda' driver: 'sd' }");
  Add(10, "suspend_resume { action: 'thaw_processes' val: 0 start: 1 }");
  Add(10, "suspend_resume { action: 'thaw_processes' val: 0 start: 0 }");
  Add(0, "wakeup_source_activate { name: 'alarm' }");
  Add(0, "wakeup_source_deactivate { name: 'alarm' }");
  EXPECT_EQ(
      Slices(),
      "Suspend/Resume Latency suspend_enter(3) 10 40; Suspend/Resume Latency sda sd 20 10; "
      "Suspend/Resume Latency thaw_processes(0) 40 10; Wakelock(alarm) Wakelock(alarm) 60 10");
  EXPECT_THAT(Args(1), HasSubstr("callback_phase=suspend:late"));
}

TEST_F(TracksTest, HeatFrequenciesAndLoad) {
  Add(0, "thermal_temperature { thermal_zone: 'soc' temp: -4000 }");
  Add(0, "cpu_frequency_limits { cpu_id: 4 min_freq: 300 max_freq: 900 }");
  Add(0, "sched_cpu_util_cfs { cpu: 1 cpu_util: 70 capacity: 160 nr_running: 2 }");
  Add(0, "clock_set_rate { name: 'bus' state: 5 }");
  Add(0, "devfreq_frequency { dev_name: '17000010.devfreq_mif' freq: 6 }");
  Add(0, "devfreq_frequency { dev_name: 'gpu' freq: 7 }");
  Add(0, "kgsl_gpu_frequency { gpu_id: 1 gpu_freq: 8 }");
  EXPECT_EQ(
      Counters(),
      "soc Temperature -4000; Cpu 4 Max Freq Limit 900; Cpu 4 Min Freq Limit 300; Cpu 1 Util 70; "
      "Cpu 1 Cap 160; Cpu 1 Nr Running 2; bus Frequency 5; devfreq_mif 6; devfreq_gpu 7; gpufreq "
      "8000");
  EXPECT_EQ(Rows("select name, unit, gpu_id from gpu_counter_track"), "gpufreq kHz 1");
}

TEST_F(TracksTest, AGpuJobOrAFenceStartsAtTheHeadOfItsQueue) {
  Add(10, "drm_sched_job { name: 'gfx' id: 2 }");
  Add(20, "drm_run_job { name: 'gfx' id: 1 fence: 100 }");
  Add(20, "drm_run_job { name: 'gfx' id: 2 fence: 200 }");
  Add(0, "drm_sched_process_job { fence: 100 }");
  Add(0, "drm_sched_process_job { fence: 200 }");
  Add(10, "dma_fence_init { timeline: 'gfx' context: 7 seqno: 1 }");
  Add(10, "dma_fence_init { timeline: 'gfx' context: 7 seqno: 2 }");
  Add(0, "dma_fence_signaled { timeline: 'gfx' context: 7 seqno: 1 }");
  Add(0, "drm_vblank_event { crtc: 0 seq: 5 }");
  EXPECT_EQ(Rows("select t.name, s.name, ts, dur from slice s join gpu_track t on t.id = track_id "
                 "order by ts"),
            "sched-gfx job 20 20; sched-gfx job 40 10; fence-gfx-7 fence 60 20; fence-gfx-7 fence "
            "80 -1; vblank-0 signal 90 0");
  EXPECT_EQ(Flows(), "drm_sched_job_queue 10 job 40");
}

TEST_F(TracksTest, AdrenoVirtioAndVideo) {
  Add(10, "kgsl_adreno_cmdbatch_queued { id: 3 }");
  Add(10, "kgsl_adreno_cmdbatch_sync { id: 3 timestamp: 8 ticks: 100 }");
  Add(10, "virtio_gpu_cmd_queue { name: 'control' type: 0x207 seqno: 1 num_free: 9 }");
  Add(0, "virtio_gpu_cmd_response { name: 'control' seqno: 1 num_free: 10 }");
  Add(10, "v4l2_qbuf { minor: 1 sequence: 2 type: 9 index: 3 flags: 3 }");
  Add(10, "v4l2_dqbuf { minor: 1 sequence: 2 type: 9 index: 3 }");
  Add(0, "kgsl_adreno_cmdbatch_retired { id: 3 timestamp: 8 prio: 1 start: 100 retire: 19300 }");
  EXPECT_THAT(Slices(),
              testing::StartsWith(
                  "GPU app (Ctx=3, Prio=1) GPU 20 1000000; Virtgpu Control Queue SUBMIT_3D 30 10"));
  EXPECT_EQ(Counters(),
            "Virtgpu Control Free 9; Virtgpu Control Latency 10; Virtgpu Control Free 10");
  EXPECT_EQ(
      Flows(),
      "VIDIOC_QBUF minor=1 seq=2 type=9 index=3 50 VIDIOC_DQBUF minor=1 seq=2 type=9 index=3 60");
  EXPECT_THAT(Args(2), HasSubstr("type=VIDEO_CAPTURE_MPLANE; flags=MAPPED|QUEUED"));
}

TEST_F(TracksTest, Storage) {
  Add(10, "ufshcd_command { str_t: 0 tag: 7 opcode: 42 group_id: 16 doorbell: 0x83 }");
  Add(0, "ufshcd_command { str_t: 1 tag: 7 doorbell: 0 }");
  Add(10, "ufshcd_command { str: 'send' tag: 1 opcode: 40 doorbell: 0 }");
  Add(0, "ufshcd_command { str: 'complete' tag: 1 doorbell: 0 }");
  Add(10, "android_fs_dataread_start { ino: 5 offset: 0 bytes: 9 pathbuf: '/a' }");
  Add(0, "android_fs_dataread_end { ino: 5 offset: 0 bytes: 8 }");
  Add(10, "f2fs_write_checkpoint { phase: 0 reason: 4 }");
  Add(10, "f2fs_write_checkpoint { phase: 1 }");
  Add(10, "f2fs_write_checkpoint { phase: 2 }");
  Add(0, "f2fs_iostat { dev: 65065 app_wio: 11 }");
  EXPECT_EQ(Slices(),
            "io.ufs.command.tag[007] WRITE (10) (GID=0x10) 10 10; io.ufs.command.tag[001] READ "
            "(10) 30 10; "
            "android_fs android_fs_data_read 50 10; f2fs_ckpt 10 F2fs Write Checkpoint 70 20");
  EXPECT_EQ(Counters(),
            "io.ufs.command.count 3; io.ufs.command.count 0; io.ufs.command.count 1; "
            "io.ufs.command.count 0; f2fs_iostat.[254:41].write_app_total 11");
}

TEST_F(TracksTest, TheNetwork) {
  Add(0, "netif_receive_skb { name: 'eth0' len: 1000 }");
  Add(0, "netif_receive_skb { name: 'eth0' len: 1100 }");
  Add(0, "net_dev_xmit { name: 'eth0' len: 4096 rc: 1 }");
  Add(10, "inet_sock_set_state { protocol: 6 family: 2 skaddr: 77 newstate: 2 }");
  Add(10, "inet_sock_set_state { protocol: 17 family: 2 skaddr: 78 newstate: 7 }");
  Add(0, "inet_sock_set_state { protocol: 6 family: 2 skaddr: 77 newstate: 1 sport: 5 dport: 80 }");
  EXPECT_EQ(Rows("select value, extract_arg(arg_set_id, 'len') from counter"), "0 1000; 2 1100");
  EXPECT_EQ(Slices(),
            "TCP stream#1 TCP_SYN_SENT(pid=10) 40 20; TCP stream#1 "
            "TCP_ESTABLISHED(sport=5,dport=80) 60 -1");
}

TEST_F(TracksTest, ADriversFieldsOrItsTextSayWhatAnEventBecomes) {
  AddOwn(10, "dma", "track_event_type=66 slice_name=copy scope_cpu=2");
  AddOwn(20, "dma", "track_event_type=69 slice_name= scope_cpu=2");
  AddOwn(10, "depth", "counter_value=4 track_name=queue scope_tgid=20");
  AddOwn(10, "cam_log", "text=B|10|focus");
  AddOwn(10, "cam_log", "text=E");
  AddOwn(10, "cam_log", "text=E|10");
  AddOwn(10, "opened", "path=B|10|name flags=0");
  EXPECT_EQ(Slices(), "dma copy 10 10; thread_execution focus 40 20");
  EXPECT_EQ(Rows("select t.name, type, pid from process_counter_track t join process using (upid)"),
            "queue kernel_trackevent_process_counter 20");
}

TEST_F(TracksTest, AWrappedTraceHasSlicesOnceEveryCpuHasDataAndKeepsAllOfMemory) {
  Add(10, "sched_switch { prev_pid: 10 next_pid: 30 next_comm: 'early' }");
  Add(10, "rss_stat { member: 1 size: 4096 }");
  Add(10, "print { buf: 'B|10|early' }");
  Add(10, "cpu_idle { state: 1 }");
  Add(10, "print { buf: 'B|10|late' }");
  text_ +=
      "packet { ftrace_events { cpu: 1 previous_bundle_end_timestamp: 45 event { timestamp: 60 "
      "pid: 20 cpu_idle { state: 2 } } } }";
  EXPECT_EQ(Slices(), "thread_execution late 50 -1");
  EXPECT_EQ(Counters(), "mem.rss.anon 4096; cpuidle 2");
  EXPECT_EQ(Rows("select (select count(*) from sched), (select count(*) from ftrace_event), name "
                 "from thread where tid = 30"),
            "0 6 early");
}

TEST_F(TracksTest, AWorkersNameHasNoWorkItem) {
  text_ += TextProcess(30, "kworker/u16:2-events_unbound") +
           TextProcess(31, "kworker/0:1H+kblockd") + TextProcess(32, "kworker/R-rcu_gp") +
           TextProcess(33, "my-long-program-name");
  EXPECT_EQ(Rows("select name from process where pid >= 30"),
            "kworker/u16:2; kworker/0:1H; kworker/R-rcu_gp; my-long-program-name");
}

TEST_F(TracksTest, AVendorsMarkerGivesTheThreadsProcess) {
  Add(11, "sde_tracing_mark_write { pid: 10 trace_type: 66 trace_name: 'commit' }");
  EXPECT_EQ(Rows("select pid from thread join process using (upid) where tid = 11"), "10");
}

TEST_F(TracksTest, ARepeatedAsyncBeginDoesNotNest) {
  for (const std::string text : {"S|10|load|7", "S|10|load|7", "F|10|load|7"})
    Add(10, "print { buf: '" + text + "' }");
  EXPECT_EQ(Slices(), "load load 10 20");
}

TEST_F(TracksTest, AUsersRulesMakeSlicesAndCountersHoweverTheFileWasSaved) {
  UseRules(
      "\xef\xbb\xbf# A comment.\r\nnames ways 0=read 1=write\r\n"
      "slice job_start job_done key={id} end.key={cookie} track=\"DMA {unit:#x}\"\r\n\r\n"
      "\tname={way:ways} end.arg.result={error}  # Another.\r\n"
      "counter job_start unless.way=0 value={id} scale=0.5");
  AddOwn(10, "job_start", "id=1 unit=16 way=0");
  AddOwn(10, "job_start", "id=3 unit=16 way=1");
  AddOwn(0, "job_done", "cookie=1 error=-5");
  EXPECT_EQ(Slices(), "DMA 0x10 read 10 20; DMA 0x10 write 20 -1");
  EXPECT_EQ(Args(0), "result=-5");
  EXPECT_EQ(Counters(), "job_start 1.5");
}

TEST_F(TracksTest, ARuleIsHeldToTheTrace) {
  AddOwn(10, "job_start", "id=1 unit=2");
  const std::unique_ptr<TraceModel> trace = Load();
  const auto check = [&](const std::string& text) {
    return CheckRules(OrThrow(ParseRules(text, "my.rules")), trace->layouts);
  };
  EXPECT_EQ(check("counter job_start value={size}").status().message(),
            "my.rules:1: job_start has no field 'size'. It has: id, unit");
  EXPECT_THAT(OrThrow(check("\ninstant job_strat")),
              testing::ElementsAre(
                  "my.rules:2: the trace has no event job_strat: did you mean job_start?"));
}

TEST(Rules, AMistakeIsNamedWithItsLine) {
  const std::pair<std::string, std::string> cases[] = {
      {"# Nothing.", "f has no rule"},
      {"slices a b", "f:1: 'slices' is none of"},
      {"slice a name=b", "f:1: slice needs a begin and an end event"},
      {"slice a a", "f:1: one event begins and ends this slice"},
      {"instant a\n  nmae=b", "f:2: instant has no setting 'nmae'"},
      {"instant a\nname=b", "f:2: indent this line"},
      {"instant a name=b c", "f:1: 'c' needs the form NAME=VALUE"},
      {"instant a name=b name=c", "f:1: name is set twice"},
      {"instant a name=\"b", "f:1: a quotation mark is not closed"},
      {"instant a name={b", "f:1: a { is not closed"},
      {"instant a name={b:9999999d}", "f:1: '9999999d' is neither a style"},
      {"instant a cpu=1 thread=2", "f:1: a track belongs to only one"},
      {"counter a", "f:1: a counter needs value={FIELD}"},
      {"counter a value=size", "f:1: value must be a number, or a field in braces: value={size}"},
      {"names a 0={f}{f}{f}{f}{f}{f}\nnames b 0={f:a}{f:a}{f:a}{f:a}{f:a}{f:a}{f:a}\n"
       "instant e name={f:b}{f:b}{f:b}{f:b}{f:b}{f:b}",
       "f:3: a value has more than 256 parts"},
      {std::string("s\0l\0", 4), "f:1: it holds a NUL byte"}};
  for (const auto& [text, message] : cases)
    EXPECT_THAT(ParseRules(text, "f").status().message(), testing::StartsWith(message));
}

class SpanJoinTest : public testing::Test {
 protected:
  SpanJoinTest() {
    trace_.Rows(R"(
      create table runs(ts, dur, cpu, who);
      insert into runs values (20, 10, 0, 'b'), (0, 10, 0, 'a'), (0, 10, 1, 'c');
      create table speeds(ts, dur, cpu, khz);
      insert into speeds values (5, 20, 0, 300), (0, 4, 2, 400), (0, 99, null, 500);
      create table frames(ts, dur, frame);
      insert into frames values (8, 14, 1), (9, 0, 2);)");
  }

  std::string Join(const std::string& call, const std::string& where = "1") const {
    return trace_.Rows(fmt::format(
        "drop table if exists j; create virtual table j using {}; select * from j where {}", call,
        where));
  }

  std::string ErrorOf(const std::string& call) const {
    try {
      return Join(call);
    } catch (const std::exception& error) {
      return error.what();
    }
  }

  const QueryableTrace trace_ = QueryableTrace::FromText(TextEvent(1, 1, "cpu_idle {}"));
};

TEST_F(SpanJoinTest, EachFormKeepsItsOwnStretches) {
  const std::string tables = "(runs partitioned cpu, speeds PARTITIONED cpu)";
  EXPECT_EQ(Join("span_join" + tables), "5 5 0 a 300; 20 5 0 b 300");
  EXPECT_EQ(Join("SPAN_LEFT_JOIN" + tables),
            "0 5 0 a NULL; 5 5 0 a 300; 20 5 0 b 300; 25 5 0 b NULL; 0 10 1 c NULL");
  EXPECT_EQ(Join("span_outer_join" + tables, "who is null"), "10 10 0 NULL 300; 0 4 2 NULL 400");
  EXPECT_EQ(Join("span_outer_join" + tables, "cpu = 1"), "0 10 1 c NULL");
}

TEST_F(SpanJoinTest, SpansWithoutAPartitionCountInEachAndMayOverlap) {
  EXPECT_EQ(Join("span_join(frames, runs partitioned cpu)"),
            "8 2 0 1 a; 9 0 0 2 a; 20 2 0 1 b; 8 2 1 1 c; 9 0 1 2 c");
}

TEST_F(SpanJoinTest, AMistakeIsNamed) {
  EXPECT_THAT(ErrorOf("span_join(runs)"), HasSubstr("takes two tables"));
  EXPECT_THAT(ErrorOf("span_join(runs, speeds)"),
              HasSubstr("both runs and speeds have a column cpu"));
  EXPECT_THAT(ErrorOf("span_join(runs, thread)"), HasSubstr("thread has no column ts"));
  EXPECT_THAT(ErrorOf("span_join(runs partitioned who, frames)"), HasSubstr("not an integer"));
}

}  // namespace
}  // namespace tracerd
