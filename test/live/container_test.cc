// Recording from inside PID and time namespaces.

#include "test/shell_fixture.h"

namespace tracerd {
namespace {

using testing::HasSubstr;

class ContainerTest : public LiveTest {};

TEST_F(ContainerTest, FollowsACommandWhereverTheServiceAndProcAre) {
  const std::string command =
      R"( tracerd -c $PROJECT/config/mem.pbtxt -o a.pftrace --follow -- sh -c 'workload signals 7 0; workload hold 24 1500; true')";
  for (const std::string start :
       {"unshare -pf --mount-proc", "unshare -pf", "serve; unshare -pf --mount-proc"}) {
    SCOPED_TRACE(start);
    Sh("workload signals 100000 1000 &\n" + start + command);
    const QueryableTrace trace = Trace("a");
    EXPECT_EQ(CountSignals(trace), 7);
    // Only /proc tells the command line and the virtual size.
    EXPECT_EQ(
        trace.Number(
            "select count(distinct upid) from process join counters c on ref = upid and "
            "ref_type = 'upid' where cmdline = 'workload hold 24 1500' and c.name = 'mem.virt'"),
        1);
    EXPECT_THAT(trace.Rows("select cmdline from process join metadata m on int_value = pid where "
                           "m.name = 'command_pid'"),
                HasSubstr("sh -c workload signals"));
  }
}

TEST_F(ContainerTest, APidIsTheNamespacesOwnAndItsProcessIsLeftAsItWas) {
  Write("inside.sh", R"sh(. $PROJECT/test/shell_helpers.sh
    mkfifo go; choom -n 300 -- sh -c 'read line <go; exec workload signals 9 0' & target=$!
    wait_for grep -q 300 /proc/$target/oom_score_adj
    start a signal/signal_generate --pid $target
    cat /proc/$target/oom_score_adj
    # It may still lower its score to where it began, without any privilege.
    setpriv --bounding-set=-sys_resource choom -n 0 -p $target >/dev/null
    workload signals 50 0; echo >go; wait $target; stop a; rm go
    fails tracerd -o b.pftrace signal_generate --pid 30000 2>missing.txt)sh");
  for (const std::string start : {"", "serve; "}) {
    SCOPED_TRACE(start);
    EXPECT_EQ(Sh(start + "unshare -pf --mount-proc bash -e inside.sh"), "300");
    EXPECT_EQ(CountSignals(Trace("a")), 9);
    EXPECT_THAT(Read("a.log"), HasSubstr("IDs in the trace and in filters are the host's"));
    EXPECT_THAT(Read("missing.txt"), HasSubstr("there is no process 30000"));
  }
}

TEST_F(ContainerTest, LookingUpIdsMakesNoEventsInATrace) {
  Sh("unshare -pf --mount-proc tracerd oom_score_adj_update -- sh -c 'ln -s /bin/sleep looked-up; "
     "./looked-up 0.5 & choom -n 5 true; wait'");
  EXPECT_EQ(
      Trace("trace").Rows("select distinct comm from \"oom/oom_score_adj_update\" where comm in "
                          "('choom', 'looked-up')"),
      "choom");
}

TEST_F(ContainerTest, WhereIdsCannotBeTranslatedItSaysSoAndRefusesToFollow) {
  const std::string inside =
      "unshare -pf --mount-proc sh -c 'mount -o remount,bind,ro /proc; exec \"$@\"' - tracerd "
      "\"${SIGNALS[@]}\" ";
  const Outcome followed = Try(inside + "--follow -- workload signals 7 0");
  EXPECT_EQ(followed.status, 1);
  EXPECT_THAT(followed.err, HasSubstr("cannot be found out"));
  const Outcome all = Try(inside + "-- workload signals 7 0");
  EXPECT_THAT(all.err, HasSubstr("IDs cannot be translated"));
  EXPECT_EQ(CountSignals(Trace("trace")), 7);
}

TEST_F(ContainerTest, ATimeNamespaceDoesNotMoveTheClocks) {
  Write("c.pbtxt", R"(data_sources { config { name: "linux.ftrace" ftrace_config {
    ftrace_events: "signal_generate" use_monotonic_raw_clock: true } } })");
  for (const std::string what : {"-c $PROJECT/config/mem.pbtxt", "-c c.pbtxt"}) {
    const int64_t uptime =
        std::stoll(Sh("cut -d . -f 1 /proc/uptime; unshare -Tf --boottime 86400 "
                      "--monotonic 7200 tracerd " +
                      what + " -- workload signals 5 0"));
    const QueryableTrace trace = Trace("trace");
    EXPECT_NEAR(trace.Number("select trace_start() / 1000000000"), uptime, 60) << what;
    EXPECT_NEAR(trace.Number("select trace_end() / 1000000000"), uptime, 60) << what;
    EXPECT_NEAR(trace.Number("select max(ts) / 1000000000 from ftrace_event"), uptime, 60) << what;
  }
}

}  // namespace
}  // namespace tracerd
