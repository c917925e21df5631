# shellcheck shell=dash
# Pages that the kernel moves: a file's by compaction, and a heap's into huge pages.

start kept memory --page-sample 64kb
start deleted memory --page-sample 64kb
hog_named writer interleaved 64 &
writer=$!
wait_for test -e taken
end $writer
rm taken /dev/shm/spacer
before=$(count_moved)
echo 1 >/proc/sys/vm/compact_memory
echo $(($(count_moved) - before)) >moved_pages
stop kept
rm /dev/shm/kept
stop deleted

# Other machines' huge pages are too large for so small a guest.
if grep -qs '^2097152' /sys/kernel/mm/transparent_hugepage/hpage_pmd_size; then
  billing mmap 48 1 gate &
  billing=$!
  start collapsed memory --stacks --page-sample 64kb
  touch gate
  wait_for test -e gate.done
  hog collapse-pid $billing &
  collapser=$!
  wait_for test -e taken
  awk '/AnonHugePages/ { print $2 }' /proc/$billing/smaps_rollup >huge_kb
  stop collapsed
  end $billing $collapser
fi
