# shellcheck shell=dash
# On one CPU, in a guest whose clock counts instructions. It writes `figures`. See guest.sh.

PAGES=400000
ROUND_TRIPS=40000

now() { awk '$1 == "now" { print $3; exit }' /proc/timer_list; }
tracerds_time() {
  for pid in $(pidof tracerd tracerd-probes); do cat /proc/"$pid"/task/*/schedstat; done | awk '{ sum += $1 } END { printf "%.0f", sum }'
}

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

whole_cost tracerd tracerd -c /config/mem.pbtxt
whole_cost "tracerd --page-sample off" tracerd -c /config/mem.pbtxt --page-sample off
whole_cost "tracerd --page-sample off --no-bpf" tracerd -c /config/mem.pbtxt --page-sample off --no-bpf
if [ -e /bin/tracebox ]; then
  # Android's init defines this event, and Perfetto only adds the trigger.
  echo 'rss_stat_throttled unsigned int mm_id; unsigned int curr; int member; long size' >>"$TRACING/synthetic_events"
  for event in synthetic/rss_stat_throttled kmem/rss_stat; do
    sed -e '/optional_ftrace_events\|tracerd.memory/d' -e '1i file_write_period_ms: 250' \
      -e "s|atrace_categories.*|ftrace_events: \"$event\"|" /config/mem.pbtxt >perfetto.pbtxt
    whole_cost "Perfetto with $event" tracebox --txt -c perfetto.pbtxt
  done
fi

# Usage: recorders_cost NAME SUB_BUFFER_KB EVENTS COUNT_OF_EVENTS LOAD...
recorders_cost() {
  local name=$1 kb=$2 events=$3 count=$4 before
  shift 4
  echo "data_sources { config { name: 'linux.ftrace' ftrace_config {
    buffer_size_kb: 16384 sub_buffer_size_kb: $kb ftrace_events: [$events] } } }" >exact.pbtxt
  start exact -c exact.pbtxt
  sleep 1
  before=$(tracerds_time)
  workload "$@"
  sleep 0.3
  echo "  $name load, $kb KiB sub-buffers: $((($(tracerds_time) - before) / count))" >>figures
  stop exact
  rm exact.pftrace
}

echo "tracerd's own instructions for each event:" >>figures
for kb in 4 32; do
  recorders_cost memory $kb "'rss_stat', 'mm_page_alloc', 'mm_page_free'" $((PAGES * 3 / 2)) memory $((PAGES / 2)) 0 0
  recorders_cost sched $kb "'sched_switch', 'sched_waking'" $((ROUND_TRIPS * 3)) sched $ROUND_TRIPS 0 0
done
