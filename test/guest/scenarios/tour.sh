# shellcheck shell=dash
# A little of everything in one small trace. test/data/ keeps one for each format version.

for module in dma_heap mali; do insmod "/modules/t_$module.ko"; done
make_cgroup tour 4M
start tour -c /config/mem.pbtxt --compress zstd kmem/mm_page_alloc sched/sched_switch \
  sched/sched_waking 'mali/*'
fire dma_heap dma_heap_stat - 71 1048576 1048576
fire mali mali_KCPU_CQS_WAIT_START - 10 1 1 5 6
(named sender signals 3 0)
fire mali mali_KCPU_CQS_WAIT_END - 10 1 1 5 6
(
  echo 0 >"$CGROUPS/tour/cgroup.procs"
  named hog leak 512 10 1000
) || true
stop tour
rmdir "$CGROUPS/tour"
rmmod t_dma_heap t_mali
