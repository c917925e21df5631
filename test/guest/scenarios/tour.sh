# shellcheck shell=dash
# A little of everything in one small trace. test/data/ keeps one for each format version.

for module in dma_heap mali; do insmod "/modules/t_$module.ko"; done
echo +memory >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/tour
echo 4M >/sys/fs/cgroup/tour/memory.max
start tour -c /config/mem.pbtxt --compress zstd kmem/mm_page_alloc sched/sched_switch \
  sched/sched_waking 'mali/*'
fire dma_heap dma_heap_stat - 71 1048576 1048576
fire mali mali_KCPU_CQS_WAIT_START - 10 1 1 5 6
(named sender signals 3 0)
fire mali mali_KCPU_CQS_WAIT_END - 10 1 1 5 6
(
  echo 0 >/sys/fs/cgroup/tour/cgroup.procs
  named hog leak 512 10 1000
) || true
stop tour
rmdir /sys/fs/cgroup/tour
rmmod t_dma_heap t_mali
