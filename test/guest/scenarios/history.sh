# shellcheck shell=dash
# config/history.pbtxt beside `memory`: a leak into tmpfs, a peak that no poll sees, and a kill that
# comes soon after its cause.

start memory memory
start history -c /config/history.pbtxt
probes=$(probes_of "$(cat /tmp/history.pid)")
hooks_pages() { grep -qs 'tp_name:.mm_page_alloc' "/proc/$probes"/fdinfo/*; }
hooks_no_pages() { ! hooks_pages; }
has_bpf() { grep -qs '^prog_id' "/proc/$probes"/fdinfo/*; }

wait_for hooks_no_pages
(named spiker spike 64 0)

make_cgroup web 100M
(
  in_cgroup web true
  for _ in $(seq 30); do
    /bin/dd if=/dev/zero bs=1M count=2 2>/dev/null
    sleep 0.1
  done >/dev/shm/uploads
)
if has_bpf; then hooks_pages; fi

in_cgroup web named web_main hold 20 1000000 &
main=$!
wait_for has_taken $main 20
(echo 1000 >/proc/self/oom_score_adj && in_cgroup web named web_worker hold 60 1000000) &
wait $! || true

wait_for hooks_no_pages
stop history
stop memory
end $main
rm /dev/shm/uploads
wait_for rmdir "$CGROUPS/web"
