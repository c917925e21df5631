# shellcheck shell=dash
# /web reaches its limit in several ways, while a neighbour in /batch grows by more. Then tmpfs fills
# the machine, and a daemon kills.

make_cgroup batch
kills() { awk '/^oom_kill / { print $2 }' /proc/vmstat; }
has_killed() { [ "$(kills)" -gt "$kills_before" ]; }

begin() {
  kills_before=$(kills)
  make_cgroup web 100M
  start "$1" memory
  in_cgroup batch named neighbour hold 110 1000000 &
  neighbour=$!
  wait_for has_taken $neighbour 110
}

# Usage: finish NAME PID...
finish() {
  wait_for has_killed
  stop "$1"
  shift
  end "$@" $neighbour
  rm -f taken
  wait_for rmdir "$CGROUPS/web"
}

# This one is also recorded from within, from before the cgroup has a process.
begin heap
start within memory --cgroup /web
in_cgroup web named web_main hold 60 1000000 &
main=$!
wait_for has_taken $main 60
# One that joins is traced a moment later, and an emulator's moments can be long.
is_traced() { grep -qx "$1" "$TRACING"/instances/tracerd-*/set_event_pid; }
wait_for is_traced $main
(in_cgroup web wait_for test -e traced && named web_worker leak 1024 30 50) &
worker=$!
wait_for is_traced $worker
touch traced
wait_for has_killed
stop within
finish heap $main $worker

begin tmpfs
(in_cgroup web /bin/dd if=/dev/zero of=/dev/shm/uploads bs=1M count=80)
# One that ends within a moment of the kill is not said to have exited.
sleep 0.3
in_cgroup web named web_main hold 40 1000000 &
finish tmpfs $!
rm /dev/shm/uploads

for kind in pipes page-tables children; do
  if [ $kind = page-tables ] && [ ! -e /proc/sys/vm/nr_overcommit_hugepages ]; then continue; fi
  begin $kind
  in_cgroup web hog_named web_main $kind 110 &
  finish $kind $!
done

start oomd memory
in_cgroup batch named job hold 40 1000000 &
job=$!
wait_for has_taken $job 40
hog_named systemd-oomd kill-pid $job &
daemon=$!
wait $job || true
stop oomd
end $daemon
rm -f taken
wait_for rmdir "$CGROUPS/batch"

# The victim is large enough to leave room for the rest of this script. But whoever is waiting for a
# page just as the victim lets go of its own can still cause a second kill, even with no recorder.
echo -1000 >/proc/self/oom_score_adj
kills_before=$(kills)
start_last_victim
start machine memory
available_mb=$(awk '/MemAvailable/ { print int($2 / 1024) }' /proc/meminfo)
/bin/dd if=/dev/zero of=/dev/shm/spool bs=1M count=$((available_mb - 110))
# Its parent does not reap it. The kernel picks no other victim while it is a zombie, even if a
# reader of /proc on the other CPU still holds its memory, which an emulator can make last.
(
  (echo 1000 >/proc/self/oom_score_adj && named bystander leak 4096 40 1000) &
  exec /bin/sleep 1000
) &
parent=$!
wait_for has_killed
wait_for is_gone "$(tr -d ' ' <"/proc/$parent/task/$parent/children")"
stop machine
rm /dev/shm/spool
end $parent
end_last_victim
