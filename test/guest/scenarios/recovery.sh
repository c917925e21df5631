# shellcheck shell=dash
# The top level after a kill, and the clocks and markers that only it has.

remember_tracefs
config borrowed "ftrace_events: 'signal/signal_generate' preserve_ftrace_buffer: true"
has_other_probes() { [ -n "$(probes_of "$1")" ] && [ "$(probes_of "$1")" != "$2" ]; }

start probes_killed -c borrowed.pbtxt
recorder=$(cat /tmp/probes_killed.pid)
probes=$(probes_of "$recorder")
kill -KILL "$probes"
wait_for has_other_probes "$recorder" "$probes"
stop probes_killed
expect_same_tracefs

start both_killed -c borrowed.pbtxt
crash "$(cat /tmp/both_killed.pid)"
if expect_same_tracefs; then exit 1; fi
tracerd -t 1ms -o /dev/null sched/sched_switch
expect_same_tracefs

clock=$(sed 's/.*\[\(.*\)\].*/\1/' "$TRACING"/trace_clock)
echo counter >"$TRACING"/trace_clock
if tracerd -c borrowed.pbtxt -t 1ms -o counter.pftrace 2>counter.txt; then exit 1; fi
for name in local mono tai; do
  # The last came in Linux 5.19.
  grep -qw $name "$TRACING"/trace_clock || continue
  echo $name >"$TRACING"/trace_clock
  echo "$name" >"$TRACING"/trace_marker
  cut -d ' ' -f 1 /proc/uptime >$name.uptime
  record $name "ftrace_events: 'ftrace/print' preserve_ftrace_buffer: true" true
done
echo "$clock" >"$TRACING"/trace_clock

record named "ftrace_events: 'ftrace/print' instance_name: 'mine'" sh -c \
  "echo top >$TRACING/trace_marker; echo own >$TRACING/instances/mine/trace_marker" 2>named.txt
expect_same_tracefs
