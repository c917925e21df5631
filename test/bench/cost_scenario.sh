# shellcheck shell=dash
# On one CPU, in a guest whose clock counts instructions. It writes `figures`. See guest.sh.

PAGES=400000

now() { awk '$1 == "now" { print $3; exit }' /proc/timer_list; }

# The load never sleeps, so all that a recorder and its tracepoints do is added to its time.
time_load() {
  local began
  sleep 2
  began=$(now)
  workload memory $PAGES 0 0
  echo $((($(now) - began) / PAGES))
}

untraced=$(time_load)
echo "A page takes $untraced instructions untraced. Recording adds, in all:" >figures

# Usage: whole_cost NAME COMMAND...
whole_cost() {
  local name=$1 recorder traced
  shift
  "$@" -o whole.pftrace 2>>recorders.txt &
  recorder=$!
  sleep 3
  traced=$(time_load)
  end $recorder
  echo "  $name: $((traced - untraced)), and $(($(wc -c <whole.pftrace) / 1024)) KiB of file" >>figures
  rm whole.pftrace
}

whole_cost mem.pbtxt tracerd -c /config/mem.pbtxt
whole_cost history.pbtxt tracerd -c /config/history.pbtxt
whole_cost "tracerd --no-bpf" tracerd -c /config/mem.pbtxt --no-bpf
whole_cost "tracerd --page-sample off" tracerd -c /config/mem.pbtxt --page-sample off
whole_cost "tracerd --page-sample off --no-bpf" tracerd -c /config/mem.pbtxt --page-sample off --no-bpf
if [ -e /bin/tracebox ] && has_synthetic_events; then
  # Android's init defines this event, and Perfetto only adds the trigger.
  echo 'rss_stat_throttled unsigned int mm_id; unsigned int curr; int member; long size' >>"$TRACING/synthetic_events"
  for event in synthetic/rss_stat_throttled kmem/rss_stat; do
    sed -e '/optional_ftrace_events\|tracerd.memory/d' -e '1i file_write_period_ms: 250' \
      -e "s|atrace_categories.*|ftrace_events: \"$event\"|" /config/mem.pbtxt >perfetto.pbtxt
    whole_cost "Perfetto with $event" tracebox --txt -c perfetto.pbtxt
  done
fi
