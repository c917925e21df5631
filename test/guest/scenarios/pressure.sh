# shellcheck shell=dash
# tmpfs and many small processes take all memory, so that tracerd is the largest process there is.
# It must outlive the kills, and save a snapshot into tmpfs without asking for more.

tracerd -q signal_generate -o /dev/null -- cat /proc/self/oom_score_adj >command_score
tracerd serve --socket /tmp/pressure.socket 2>service.txt &
service=$!
wait_for grep -q serving service.txt
cat /proc/$service/oom_score_adj >scores
kill $service
wait $service

mkdir /tmp/snapshots /tmp/filler
mount -t tmpfs snapshots /tmp/snapshots
mount -t tmpfs -o size=100% filler /tmp/filler
tracerd -o /tmp/snapshots/a.pftrace memory -b 8mb --trigger-on oom/mark_victim --max-snapshots 1 2>a.txt &
recorder=$!
wait_for grep -qs 'tracerd: recording' a.txt
probes=$(probes_of $recorder)
cat /proc/$recorder/oom_score_adj "/proc/$probes/oom_score_adj" >>scores

note_heap() { awk '/RssAnon/ { print $2 }' /proc/$recorder/status >"heap_kb_$1"; }
# The ring and the reserve for saving it are taken in steps.
sleep 3
note_heap before
for descriptor in /proc/"$recorder"/fd/*; do
  case $(readlink "$descriptor") in
    /tmp/snapshots/*deleted*) stat -L -c '%i %b' "$descriptor" >>files_before ;;
  esac
done

# This shell must see the end, and the processes that it starts must not be spared.
echo -1000 >/proc/$$/oom_score_adj
small=
start_small() {
  (
    echo 0 >/proc/self/oom_score_adj
    named small hold 3 100000
  ) &
  small="$small $!"
  sleep 0.1
}
# The kernel panics if it finds nobody to kill, and MemAvailable is only an estimate. So there are
# victims to spare before the memory is filled.
for _ in $(seq 25); do start_small; done
available_mb=$(awk '/MemAvailable/ { print int($2 / 1024) }' /proc/meminfo)
dd if=/dev/zero of=/tmp/filler/file bs=1M count=$((available_mb - 30))
for _ in $(seq 80); do
  if dmesg | grep -q 'Out of memory: Killed.*small'; then break; fi
  start_small
done
wait_for grep -q 'saved.*snapshot-0001' a.txt
note_heap after
stat -c '%i %b' /tmp/snapshots/a.snapshot-0001.pftrace >file_after

wait_for umount /tmp/filler
# shellcheck disable=SC2086
kill $small || true
kill $recorder
wait $recorder
cp /tmp/snapshots/a.snapshot-0001.pftrace snapshot.pftrace
umount /tmp/snapshots
