# shellcheck shell=dash
# What Android gives its shell user: the top level only, and few of the events.

echo 'shell:x:2000:2000::/:/bin/sh' >/etc/passwd
cat >/bin/atrace <<END
#!/bin/sh
echo "\$*" >>$PWD/atrace_calls
END
chmod 755 /bin/atrace
chmod 777 .
(
  cd "$TRACING" || exit
  chmod 755 . events per_cpu per_cpu/* options events/sched events/sched/sched_switch events/kmem \
    events/kmem/rss_stat events/signal events/signal/signal_generate events/ftrace events/ftrace/print
  chmod 666 tracing_on trace trace_clock trace_marker buffer_size_kb options/overwrite \
    events/sched/sched_switch/enable events/kmem/rss_stat/enable
  chmod 444 per_cpu/*/* events/header_page events/sched/sched_switch/format \
    events/kmem/rss_stat/format events/ftrace/print/format
  echo 0 >tracing_on
)
remember_tracefs

su shell -c "tracerd -o allowed.pftrace -a com.example memory gfx sched/sched_switch \
  signal/signal_generate -- sh -c 'echo \"B|\$\$|frame\" >$TRACING/trace_marker; workload hold 4 0'" \
  2>allowed.txt
expect_same_tracefs

echo 1 >"$TRACING"/tracing_on
if su shell -c 'tracerd -o refused.pftrace -t 1s memory' 2>refused.txt; then exit 1; fi
test ! -e refused.pftrace
rm /bin/atrace
