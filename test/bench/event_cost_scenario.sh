# shellcheck shell=dash
# The recorder's own instructions for each exact event, on one CPU. It writes `figures`. See guest.sh.

PAGES=200000
ROUND_TRIPS=40000

tracerds_time() {
  for pid in $(pidof tracerd tracerd-probes); do cat /proc/"$pid"/task/*/schedstat; done | awk '{ sum += $1 } END { printf "%.0f", sum }'
}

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

echo "tracerd's own instructions for each event:" >figures
for kb in 4 32; do
  recorders_cost memory $kb "'rss_stat', 'mm_page_alloc', 'mm_page_free'" $((PAGES * 3)) memory $PAGES 0 0
  recorders_cost sched $kb "'sched_switch', 'sched_waking'" $((ROUND_TRIPS * 3)) sched $ROUND_TRIPS 0 0
done
