# shellcheck shell=dash
# The small dump that kernel_formats/ keeps of this kernel.

ln -sf /bin/workload /bin/sample
tracerd dump ./dump kmem/rss_stat kmem/mm_page_alloc oom/mark_victim signal/signal_generate \
  signal/signal_deliver task/task_newtask task/task_rename sched/sched_process_exec \
  sched/sched_process_exit sched/sched_process_free sched/sched_switch sched/sched_waking \
  -- sh -c 'sample hold 1 0; sample signals 3 0'
rm dump/printk_formats
