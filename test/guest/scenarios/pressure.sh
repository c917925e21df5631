# shellcheck shell=dash
# tmpfs and many small processes take all memory, so that tracerd would be the first victim if it
# were not spared. It must outlive the kills, and save a snapshot into tmpfs without asking for more.

tracerd -q signal_generate -o /dev/null -- cat /proc/self/oom_score_adj >command_score
tracerd serve --socket /tmp/pressure.socket 2>service.txt &
service=$!
wait_for grep -q serving service.txt
cat /proc/$service/oom_score_adj >scores
kill $service
wait $service

start_last_victim
mkdir /tmp/snapshots
mount -t tmpfs snapshots /tmp/snapshots
tracerd -o /tmp/snapshots/a.pftrace memory -b 8mb --trigger-on oom/mark_victim --max-snapshots 1 2>a.txt &
recorder=$!
wait_for grep -qs 'tracerd: recording' a.txt
probes=$(probes_of $recorder)
cat /proc/$recorder/oom_score_adj "/proc/$probes/oom_score_adj" >>scores

# Before Linux 6.2, the count in `status` lacks each thread's last faults.
measure_heap() { awk '$1 == "Anonymous:" { print $2 }' /proc/$recorder/smaps_rollup; }

# The ring of 8 MiB and the 4.5 MiB for saving it are taken in steps.
heap_kb=0
has_its_reserves() {
  local earlier_kb="$heap_kb"
  heap_kb=$(measure_heap)
  [ "$heap_kb" -ge 12800 ] && [ "$heap_kb" = "$earlier_kb" ]
}
wait_for has_its_reserves
echo "$heap_kb" >heap_kb_before
for descriptor in /proc/"$recorder"/fd/*; do
  case $(readlink "$descriptor") in
    /tmp/snapshots/*deleted*) stat -L -c '%i %b' "$descriptor" >>files_before ;;
  esac
done

# This shell must see the end, and the processes that it starts must not be spared.
echo -1000 >/proc/$$/oom_score_adj
# They hold more than the kernel can take at a stroke, so the last victim is not needed.
ln -s /bin/workload /bin/small
small=
for _ in $(seq 50); do
  (echo 0 >/proc/self/oom_score_adj && exec small hold 3 1000000) &
  small="$small $!"
done
for pid in $small; do wait_for has_taken "$pid" 3; done

kills_before=$(grep oom_kill /proc/vmstat)
while grep -qx "$kills_before" /proc/vmstat; do
  dd if=/dev/zero bs=1M count=4 >>/dev/shm/filler
done
wait_for grep -q 'saved.*snapshot-0001' a.txt
measure_heap >heap_kb_after
stat -c '%i %b' /tmp/snapshots/a.snapshot-0001.pftrace >file_after

rm /dev/shm/filler
# shellcheck disable=SC2086
end $small
end_last_victim
kill $recorder
wait $recorder
cp /tmp/snapshots/a.snapshot-0001.pftrace snapshot.pftrace
umount /tmp/snapshots
