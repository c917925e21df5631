# shellcheck shell=dash
# Ways in which a cgroup suffers at its limit, and kills that are one piece of news.

# Usage: begin NAME [LIMIT]
begin() {
  make_cgroup "$@"
  start "$1" memory
}

begin loop 40M
for _ in 1 2 3 4 5; do
  (in_cgroup loop named api hold 60 0) || true
  sleep 0.5
done
stop loop

# Each pass pushes out what the next one needs.
mke2fs /dev/vda 131072 >/dev/null
mount -t ext4 /dev/vda /mnt
/bin/dd if=/dev/zero of=/mnt/table bs=1M count=64 conv=fsync
echo 1 >/proc/sys/vm/drop_caches
begin thrash 48M
for _ in 1 2 3 4; do (in_cgroup thrash /bin/dd if=/mnt/table of=/dev/null bs=1M); done
stop thrash
umount /mnt

echo 200M >/sys/block/zram0/disksize
mkswap /dev/zram0
swapon /dev/zram0
begin swap 24M
in_cgroup swap named cache hold 80 1000000 &
cache=$!
is_swapped() { [ "$(awk '/VmSwap/ { print $2 }' /proc/$cache/status)" -gt $((55 << 10)) ]; }
wait_for is_swapped
sleep 1
stop swap
end $cache
swapoff /dev/zram0
echo 1 >/sys/block/zram0/reset

# The rest is only in version 2.
[ "$CGROUPS" != /memory ] || exit 0

begin high
echo 48M >"$CGROUPS/high/memory.high"
in_cgroup high named edge hold 80 1000000 &
edge=$!
sleep 6
stop high
end $edge

begin group 60M
echo 1 >"$CGROUPS/group/memory.oom.group"
for _ in 1 2; do
  in_cgroup group named sidecar hold 4 1000000 &
  wait_for has_taken $! 4
done
(in_cgroup group named app leak 1024 30 100) || true
stop group

begin lowered 200M
in_cgroup lowered named steady hold 60 1000000 &
steady=$!
wait_for has_taken $steady 60
sleep 2
echo 30M >"$CGROUPS/lowered/memory.max"
wait $steady || true
stop lowered

mkdir -p "$CGROUPS/jobs"
echo +memory >"$CGROUPS/jobs/cgroup.subtree_control"
start dying memory
hog_named runner count-of-dying 3000 &
runner=$!
until test -e taken; do kill -0 $runner && sleep 0.2 || exit 1; done
stop dying
end $runner
