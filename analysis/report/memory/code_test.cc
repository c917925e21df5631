// The tables of stacks, as Perfetto's own recorders write them too, and the code that is blamed.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "analysis/report/memory/code_diff.h"
#include "analysis/report/memory/memory_report.h"
#include "test/or_throw.h"
#include "test/queryable_trace.h"

namespace tracerd {
namespace {

using testing::HasSubstr;
using testing::Not;

// Callstack 1 is main, Save and new. Callstack 2 is main and something unknown.
constexpr const char* kStacks = R"(packet { trusted_packet_sequence_id: 2 interned_data {
  mapping_paths { iid: 1 str: "bin" } mapping_paths { iid: 2 str: "billing" } build_ids { iid: 1 str: "\x01\xab" }
  mappings { iid: 1 build_id: 1 path_string_ids: [1, 2] }
  function_names { iid: 1 str: "main" } function_names { iid: 2 str: "_Z4Savei" } function_names { iid: 3 str: "_Znwm" }
  frames { iid: 1 function_name_id: 1 mapping_id: 1 rel_pc: 1 } frames { iid: 2 function_name_id: 2 mapping_id: 1 rel_pc: 2 }
  frames { iid: 3 function_name_id: 3 mapping_id: 1 rel_pc: 3 } frames { iid: 4 mapping_id: 1 rel_pc: 255 }
  callstacks { iid: 1 frame_ids: [1, 2, 3] } callstacks { iid: 2 frame_ids: [1, 4] } } })";

std::string Dump(int64_t ts, const std::string& heap, const std::string& samples, int pid = 7) {
  return fmt::format(
      "packet {{ timestamp: {} trusted_packet_sequence_id: 2 profile_packet {{ process_dumps {{ "
      "pid: {} heap_name: '{}' {} }} }} }}",
      ts, pid, heap, samples);
}

std::string Holding(int64_t size, int64_t error = 0, const std::string& heap = "libc.malloc") {
  return kStacks + TextProcess(7, "billing") + TextEvent(1, 7, "print { buf: 'x' }") +
         Dump(100, heap,
              fmt::format("samples {{ callstack_id: 1 self_allocated: {} error: {} }}", size,
                          error));
}

std::string Findings(const std::string& text) {
  const QueryableTrace trace = QueryableTrace::FromText(text);
  std::string findings;
  for (const Observation& finding : trace.ReportBy(BuildMemoryReport).observations)
    findings += finding.sentence + "\n";
  return findings;
}

TEST(Stacks, LiveMemoryHasAllThatIsHeldAtItsMoments) {
  const QueryableTrace trace =
      QueryableTrace::FromText(kStacks +
                               Dump(1000, "libc.malloc",
                                    "samples { callstack_id: 1 self_allocated: 50 alloc_count: 5 } "
                                    "samples { callstack_id: 2 self_allocated: 9 }") +
                               Dump(2000, "libc.malloc",
                                    "samples { callstack_id: 1 self_allocated: 70 self_freed: 60 "
                                    "alloc_count: 7 free_count: 6 }"));
  EXPECT_EQ(trace.Rows("select kind, pid, stack_str(callsite_id), size, count from live_memory "
                       "join process using (upid) where ts = 2000"),
            "heap 7 main;Save;operator new 10 1; heap 7 main;billing+0xff 9 0");
  EXPECT_EQ(trace.Rows("select size, size_at_peak from memory_site"), "10 50; 9 9");
  EXPECT_EQ(trace.Rows("select name, build_id from stack_profile_mapping"), "/bin/billing 01ab");
  EXPECT_EQ(trace.Rows("select stack_str(99), stack_str(-1), stack_str(null), stack_code('a')"),
            "NULL NULL NULL NULL");
}

TEST(Stacks, SamplesOnAnotherClockAndSymbolsThatWereAppendedAreRead) {
  const QueryableTrace trace = QueryableTrace::FromText(std::string(R"(
    packet { clock_snapshot { clocks { clock_id: 6 timestamp: 5000 } clocks { clock_id: 5 timestamp: 1000 } } }
    packet { trusted_packet_sequence_id: 2 trace_packet_defaults { timestamp_clock_id: 5
      perf_sample_defaults { timebase { tracepoint { name: "sched_switch" } } } } })") +
                                                        kStacks + R"(
    packet { trusted_packet_sequence_id: 2 timestamp: 1500 perf_sample { cpu: 1 pid: 7 tid: 8 cpu_mode: MODE_USER callstack_iid: 2 } }
    packet { trusted_packet_sequence_id: 2 timestamp: 1600 perf_sample { cpu: 1 kernel_records_lost: 3 } }
    packet { trusted_packet_sequence_id: 3 timestamp: 5700 perf_sample { pid: 7 tid: 8 callstack_iid: 2 } }
    packet { module_symbols { path: "/bin/billing" build_id: "\x01\xab" address_symbols { address: 255
      lines { function_name: "Inner" source_file_name: "a/b.cc" line_number: 4 } lines { function_name: "Outer" } } } })");
  EXPECT_EQ(
      trace.Rows("select ts, event, cpu_mode, stack_str(callsite_id), stack_code(callsite_id) from "
                 "perf_sample"),
      "5500 sched_switch user main;Outer;Inner Inner (b.cc:4); 5700 cpu-clock unknown NULL NULL");
  EXPECT_EQ(
      trace.Rows("select name, value from stats where severity != 'info' and value > 0 order by 1"),
      "perf_cpu_lost_records 3; stackprofile_invalid_callstack_id 1");
}

TEST(Stacks, TheFindingPassesOverTheAllocatorAndNeedsMoreThanAFewSamples) {
  EXPECT_THAT(Findings(Holding(30 << 20)),
              HasSubstr("30.0 MiB of it is still held from Save, called by main."));
  EXPECT_THAT(Findings(Holding(30 << 20, 20 << 20)), Not(HasSubstr("Save")));
}

TEST(Stacks, WhatIsHeldFromLostStacksIsSaidBesideTheCode) {
  const std::string lost =
      R"(packet { trusted_packet_sequence_id: 2 interned_data {
    function_names { iid: 9 str: "[no stack]" } frames { iid: 9 function_name_id: 9 mapping_id: 1 }
    callstacks { iid: 9 frame_ids: 9 } } })" +
      Dump(101, "libc.malloc", "samples { callstack_id: 9 self_allocated: 31457280 }");
  EXPECT_THAT(Findings(Holding(10 << 20) + lost),
              HasSubstr("10.0 MiB of it is still held from Save, called by main. The stacks of "
                        "another 30.0 MiB were lost, so that code may hold more."));
  EXPECT_THAT(Findings(Holding(10 << 20)), Not(HasSubstr("were lost")));
}

TEST(Stacks, AnAllocatorsWrapperIsNotTheCulprit) {
  for (const char* wrapper : {"zmalloc_usable", "xmalloc", "sdsnewlen", "palloc0"}) {
    std::string text = Holding(30 << 20);
    text.replace(text.find("_Znwm"), 5, wrapper);
    EXPECT_THAT(Findings(text), HasSubstr("held from Save, called by main.")) << wrapper;
  }
}

TEST(Stacks, ARuntimesHeapGetsThatRuntimesCommandAndBlamesNoCode) {
  const std::string growth = TextEvent(2, 7, "rss_stat { member: 1 size: 0 }") +
                             TextEvent(50, 7, "rss_stat { member: 1 size: 31457280 }");
  for (const auto& [heap, command] : {std::pair("go", "go tool pprof"),
                                      {"java", "jcmd 7 "},
                                      {"node", "--heapsnapshot-signal"},
                                      {"python", "-X tracemalloc"}}) {
    EXPECT_THAT(Findings(growth + Holding(30 << 20, 0, std::string("pages.heap.") + heap)),
                testing::AllOf(HasSubstr(command), Not(HasSubstr("Save"))));
  }
}

TEST(Stacks, ADiffHasOnlyWhatSamplingDoesNotExplain) {
  const QueryableTrace before = QueryableTrace::FromText(Holding(10 << 20, 1 << 20));
  const auto compare = [&](const std::string& after) {
    return CompareStacks(before.database().memory(),
                         QueryableTrace::FromText(after).database().memory());
  };
  EXPECT_EQ(compare(Holding(12 << 20, 1 << 20)).size(), 0);
  EXPECT_EQ(compare(Holding(30 << 20, 0, "pages.mapped")).size(), 0);
  const std::vector<ResultRow> rows = compare(Holding(30 << 20, 1 << 20));
  ASSERT_EQ(rows.size(), 1);
  EXPECT_EQ(rows[0].Text("code"), "Save");
  EXPECT_EQ(rows[0].Number("change_bytes"), 20 << 20);
}

}  // namespace
}  // namespace tracerd
