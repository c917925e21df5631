# shellcheck shell=dash
# Memory that was taken before tracerd started, in ways that `owners` does not have. An emulator is
# slow to make tasks, files and cgroups, so those take about 30 MiB, times what /census_scale says.

scale=$(cat /census_scale 2>/dev/null || echo 1)
make_cgroup keeper
make_cgroup jobs
if [ "$CGROUPS" != /memory ]; then echo +memory >"$CGROUPS/jobs/cgroup.subtree_control"; fi
# The results replace this file system in the end.
mke2fs -i 4096 /dev/vda >/dev/null
mount -t ext4 /dev/vda /mnt
mkdir /mnt/watched
ln -s /mnt/watched watched
named neighbour sawtooth 16 1600 100000 &
neighbour=$!

# In KiB: the kernel's own count of what it cannot drop, with stacks in vmalloc's areas. Objects are
# freed some time after their holder has ended, so it waits for that to settle.
measure_kernel() {
  local earlier=0 size
  while sync && echo 3 >/proc/sys/vm/drop_caches && sleep 1; do
    size=$(awk '/^(Slab|VmallocUsed|Percpu):/ { size += $2 } END { print size }' /proc/meminfo)
    # A removed cgroup's files are freed, and how many of their slabs stay pinned is a matter of timing.
    size=$((size - $(awk '$1 == "kernfs_node_cache" { size = $3 * $4 } END { print int(size / 1024) }' /proc/slabinfo)))
    [ $(((size - earlier) * (size - earlier))) -gt $((256 * 256)) ] || break
    earlier=$size
  done
  echo "$size"
}

# It leaves in NAME.kb how far the kernel's memory has grown. Usage: with_objects NAME COUNT
with_objects() {
  local before culprit
  before=$(measure_kernel)
  in_cgroup keeper hog_named culprit "count-of-$1" "$2" &
  culprit=$!
  until test -e taken; do kill -0 $culprit && sleep 0.2 || return; done
  echo $(($(measure_kernel) - before)) >"$1.kb"
  take_moment "$1"
  end $culprit
  rm taken
}

# Its last quarter is to stay dirty.
dirty_ratio=$(cat /proc/sys/vm/dirty_background_ratio)
echo 19 >/proc/sys/vm/dirty_background_ratio
(cd /mnt && in_cgroup keeper hog_named culprit cached 100) &
culprit=$!
wait_for test -e /mnt/taken
take_moment cached
end $culprit
rm /mnt/log
echo "$dirty_ratio" >/proc/sys/vm/dirty_background_ratio

in_cgroup keeper hog_named culprit count-of-rings 25 &
culprit=$!
wait_for test -e taken
take_moment rings
end $culprit
rm taken

echo 1000000 >/proc/sys/fs/inotify/max_user_watches
with_objects watches $((25000 * scale))
echo 20000 >/proc/sys/kernel/threads-max
with_objects threads $((1000 * scale))
with_objects zombies $((2000 * scale))
# The files that keep these cgroups are there beforehand, since their inodes are no part of a cgroup.
seq 0 $((1500 * scale - 1)) | sed 's,^,/dev/shm/job-,' | xargs touch
with_objects dying $((1500 * scale))
rm watched /dev/shm/job-*
end $neighbour
wait_for umount /mnt
