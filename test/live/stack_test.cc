// Stacks at events and by the clock, of programs that make it hard.

#include "test/live/stack_fixture.h"

namespace tracerd {
namespace {

using testing::HasSubstr;
using testing::MatchesRegex;
using testing::Not;
using testing::StartsWith;

class LiveStacks : public LiveStackTest {
 protected:
  // The stacks from which the script's programs have sent themselves SIGUSR2.
  std::string StacksOf(const std::string& script) const {
    const std::string start = R"sh(
      await_stacks() { wait_for has_rows a $1 "perf_sample join thread using (utid) where name in ('billing', 'awkward')"; }
      start a --stack-on 'signal_generate if sig == 12'
    )sh";
    Sh(start + script + "\nstop a");
    return Trace("a").Rows(
        "select stack_str(callsite_id) from perf_sample join thread using (utid) where name in "
        "('billing', 'awkward')");
  }
};

constexpr const char* kWholeStack = "_start;.*;main;RingBell;kill;.*;[a-z_]*send_signal[a-z_]*";

TEST_F(LiveStacks, AProgramThatHasExitedHasItsWholeStackAndItsEvent) {
  EXPECT_THAT(StacksOf("billing none 0"), MatchesRegex(kWholeStack));
  EXPECT_THAT(Sh("tracerq text a.pftrace"),
              testing::ContainsRegex(
                  "signal_generate: sig=12 [^\n]*\n[^\n]*<stack trace of signal_generate>\n => "));
  EXPECT_EQ(Trace("a").Troubles(), "");
}

TEST_F(LiveStacks, TwoFiltersOfOneEventBothBringTheirEvents) {
  Sh(R"(tracerd -q --stack-on 'signal_generate if sig == 12' --stack-on 'signal_generate if sig == 28' -o a.pftrace \
    -- sh -c 'billing none 0; kill -WINCH $$')");
  EXPECT_EQ(Trace("a").Rows("select distinct sig from 'signal/signal_generate' order by 1"),
            "12; 28");
}

TEST_F(LiveStacks, ATracepointThatCountsNanosecondsIsOneSample) {
  Sh("tracerd -q sched/sched_stat_runtime --stack-on sched_stat_runtime --follow -o a.pftrace -- "
     "billing none 4");
  const QueryableTrace trace = Trace("a");
  const int64_t samples = trace.Number(
      "select count(*) from perf_sample join thread using (utid) where name = 'billing'");
  EXPECT_GT(samples, 0);
  EXPECT_LE(
      samples,
      2 * trace.Number("select count(*) from ftrace_event where name = 'sched_stat_runtime'"));
}

TEST_F(LiveStacks, TheTraceHoldsNoneOfTheStacksMemory) {
  EXPECT_THAT(StacksOf("SECRET=$(echo frperg-inyhr | tr a-z n-za-m) billing none 0"),
              MatchesRegex(kWholeStack));
  EXPECT_THAT(Read("a.pftrace"), Not(HasSubstr("secret-value")));
}

TEST_F(LiveStacks, AProgramInAnotherMountNamespaceIsNamedFromItsOwnFile) {
  // Outside, that path is another program's.
  EXPECT_THAT(StacksOf(R"sh(mkdir box; cp "$(command -v awkward)" box/billing
    unshare -m sh -c 'mount -t tmpfs none box; cp "$(command -v billing)" box; box/billing none 0; exec sleep 100' &
    await_stacks 1)sh"),
              MatchesRegex(kWholeStack));
}

TEST_F(LiveStacks, LateLibrariesMadeCodeAndSignalHandlersHaveNames) {
  EXPECT_THAT(StacksOf("awkward plugin $PROJECT/test/stacks/plugin.so"),
              HasSubstr(";main;CallPlugin;RingFromPlugin;Ring;kill;"));
  EXPECT_THAT(StacksOf("awkward handler"),
              MatchesRegex("_start;.*;main;BeInterrupted;.*;OnSignal;Ring;kill;.*"));
  EXPECT_THAT(StacksOf("awkward jit & jit=$!; wait $jit; await_stacks 1; rm /tmp/perf-$jit.map"),
              HasSubstr(";main;CallMadeCode;<b>made: at run time;Ring;kill;"));
}

TEST_F(LiveStacks, AStackThatIsTooDeepSaysSoAndIsCounted) {
  EXPECT_THAT(StacksOf("awkward deep"), StartsWith("[truncated];Descend;Descend;"));
  EXPECT_GE(Trace("a").Number("select value from stats where name = 'stacks_incomplete'"), 1);
}

TEST_F(LiveStacks, DamagedFilesCostOnlyTheirOwnNames) {
  const std::string stacks = StacksOf(R"sh(
    for section in .eh_frame .eh_frame_hdr .debug_info .debug_line .symtab; do
      mkdir "$section"; cp "$(command -v billing)" "$section"; chmod +w "$section/billing"
      read -r offset size < <(readelf -SW "$section/billing" | sed 's/^.*] //' | awk -v name=$section '$1 == name { print $4, $5 }')
      tail -c +2000 /bin/sh | head -c $((0x$size - 16)) |
        dd of="$section/billing" bs=64K oflag=seek_bytes seek=$((0x$offset + 16)) conv=notrunc status=none
      "$section/billing" none 0
    done
    billing none 0)sh");
  EXPECT_EQ(Trace("a").Number(
                "select count(*) from perf_sample join thread using (utid) where name = 'billing'"),
            6);
  EXPECT_THAT(stacks.substr(stacks.rfind("; ") + 2), MatchesRegex(kWholeStack));
}

TEST_F(LiveStacks, AnUnwinderThatDiesOrHangsIsReplaced) {
  const std::string stacks = StacksOf(R"sh(
    unwinder() { cat /proc/$(probes_of $a)/task/*/children | grep -o '[0-9]*'; }
    billing none 0; await_stacks 1
    kill -SEGV $(unwinder)
    billing none 0; await_stacks 2
    kill -STOP $(unwinder)
    billing none 0)sh");
  EXPECT_THAT(stacks, MatchesRegex(std::string("(") + kWholeStack + "(; )?){3}"));
}

TEST_F(LiveStacks, PerfettosConfigSamplesTheClockOfTheProcessesInItsScope) {
  Write("a.pbtxt", R"(data_sources { config { name: "linux.perf" perf_event_config {
    timebase { frequency: 200 } callstack_sampling { kernel_frames: true scope { target_cmdline: "awk*rd" } } } } })");
  Sh("awkward calls 100000000000 & sh -c 'while :; do :; done' & tracerd -q -c a.pbtxt -t 1s -o "
     "a.pftrace");
  const QueryableTrace trace = Trace("a");
  EXPECT_EQ(trace.Rows("select distinct name, event from perf_sample join thread using (utid)"),
            "awkward cpu-clock");
  const int64_t whole = trace.Number(
      "select count(*) from perf_sample where stack_str(callsite_id) glob "
      "'_start;*;main;AllocateAndFree*'");
  EXPECT_GT(whole, 10);
  EXPECT_GT(whole, trace.Number("select count(*) from perf_sample") * 9 / 10);
}

TEST_F(LiveStacks, TheKernelsOptionsGiveWholeNamedStacks) {
  Write("a.pbtxt", R"(data_sources { config { name: "linux.ftrace" ftrace_config {
    ftrace_events: "signal/signal_generate" event_filters { event: "signal_generate" filter: "sig == 12" }
    tracefs_options { name: "stacktrace" state: STATE_ENABLED }
    tracefs_options { name: "userstacktrace" state: STATE_ENABLED } } } })");
  Sh("tracerd -q -c a.pbtxt -o a.pftrace -- billing none 0");
  const std::string stacks = Trace("a").Rows(
      "select stack_str(callsite_id) from perf_sample join thread using (utid) where event = "
      "'signal_generate' and name = 'billing' order by 1");
  EXPECT_THAT(stacks, MatchesRegex(
                          "_start;.*;main;RingBell;kill; [a-zA-Z0-9_;.]*sys_kill;.*send_signal.*"));
}

TEST_F(LiveStacks, WhatCannotBeHadIsSaidAndTheRestIsRecorded) {
  const Outcome outcome =
      Try(R"(tracerd -q memory --stacks --kernel-heap --no-bpf --stack-on no_such_event \
    --stack-on 'signal_generate if nonsense > 1' -t 10ms -o a.pftrace)");
  EXPECT_EQ(outcome.status, 0);
  for (const char* warning :
       {"No stacks of pages are recorded", "The kernel's heap is not recorded: it takes BPF",
        "for no_such_event: this kernel has no such tracepoint",
        "refuses the filter \"nonsense > 1\""}) {
    EXPECT_THAT(outcome.err, HasSubstr(warning));
    EXPECT_THAT(Sh("tracerq report --all a.pftrace"), HasSubstr(warning));
  }
}

TEST_F(LiveStacks, TheServiceGivesStacksOnlyToThoseWhoMayRecord) {
  Sh(R"(chmod 777 .; serve --group nogroup
    fails as_user 12345 12345 --stack-on signal_generate -t 10ms -o stranger.pftrace
    as_user 12345 65534 -q --stack-on 'signal_generate if sig == 12' -o member.pftrace -- sh -c 'trap "" USR2; kill -USR2 $$'
    test ! -s stranger.pftrace; stop service)");
  EXPECT_THAT(Trace("member").Rows("select stack_str(callsite_id) from perf_sample"),
              HasSubstr(";kill;"));
}

}  // namespace
}  // namespace tracerd
