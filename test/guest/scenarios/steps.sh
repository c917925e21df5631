# shellcheck shell=dash
# One workload is recorded on each of the roads that RSS and pages can take, all at once. Then
# a recorder is killed, and its programs must go with it.

record_roads() {
  rm -f ./*.txt ./*.pftrace
  start bpf memory
  start trigger memory --no-bpf
  start exact memory --no-bpf --rss-step off
  mkdir /tmp/steps
  (named peaker hold 60 300)
  /bin/dd if=/dev/zero of=/tmp/steps/spool bs=1M count=50
  named stayer hold 30 1000000 &
  stayer=$!
  wait_for sh -c "grep -q 'RssAnon:.* 3[0-9][0-9][0-9][0-9] kB' /proc/$stayer/status"
  for name in bpf trigger exact; do stop $name; done
  end $stayer
  rm -r /tmp/steps
}

# Without BPF, a page that compaction moves loses its writer. So a run in which the kernel
# compacted is taken again. The scenario `moves` is about such pages.
for _ in 1 2 3; do
  moved=$(count_moved)
  record_roads
  [ "$(count_moved)" != "$moved" ] || break
done

# Older kernels list some programs twice.
count_programs() { awk '/bpf_prog_.*_On[A-Z]/ && !seen[$1]++' /proc/kallsyms | wc -l; }
has_no_programs() { [ "$(count_programs)" = 0 ]; }
wait_for has_no_programs
start killed memory
count_programs >programs
crash "$(cat /tmp/killed.pid)"
wait_for has_no_programs
# This removes the instance that is left.
tracerd -t 10ms -o /dev/null signal/signal_generate
