# shellcheck shell=dash
# rss_stat_throttled comes and goes beside someone else's trigger, and after a crash.

trigger=$TRACING/events/kmem/rss_stat/trigger
if has_synthetic_events; then
  echo 'theirs long size' >>"$TRACING"/synthetic_events
  echo 'hist:keys=member' >>"$trigger"
fi
echo 'p:theirs/open do_sys_openat2' >>"$TRACING"/kprobe_events
mkdir "$TRACING"/instances/theirs
remember_tracefs

throttled="ftrace_events: 'kmem/rss_stat' throttle_rss_stat: true"
record throttled "$throttled" workload hold 32 0
expect_same_tracefs

config crash "$throttled kprobe_events { probe: 'do_sys_openat2' type: KPROBE_TYPE_BOTH }"
start crash -c crash.pbtxt
crash "$(cat /tmp/crash.pid)"
grep tracerd "$TRACING"/kprobe_events
tracerd -t 10ms -o /dev/null signal/signal_generate
expect_same_tracefs

rmdir "$TRACING"/instances/theirs
if has_synthetic_events; then
  echo '!hist:keys=member' >>"$trigger"
  echo '!theirs' >>"$TRACING"/synthetic_events
fi
echo '-:theirs/open' >>"$TRACING"/kprobe_events
