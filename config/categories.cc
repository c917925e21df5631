#include "config/categories.h"

#include <algorithm>

#include "base/files.h"
#include "base/strings.h"

namespace tracerd {
namespace {

// The kernel events are those that Perfetto v58.2 gives each category.
constexpr std::pair<std::string_view, std::string_view> kKernelEvents[] = {
    {"binder_driver",
     "binder/binder_transaction binder/binder_transaction_received "
     "binder/binder_transaction_alloc_buf binder/binder_set_priority"},
    {"binder_lock", "binder/binder_lock binder/binder_locked binder/binder_unlock"},
    {"camera", "lwis/*"},
    {"disk",
     "f2fs/f2fs_sync_file_enter f2fs/f2fs_sync_file_exit f2fs/f2fs_write_begin "
     "f2fs/f2fs_write_end f2fs/f2fs_iostat f2fs/f2fs_iostat_latency ext4/ext4_da_write_begin "
     "ext4/ext4_da_write_end ext4/ext4_sync_file_enter ext4/ext4_sync_file_exit "
     "block/block_bio_queue block/block_bio_complete ufs/ufshcd_command"},
    {"freq",
     "msm_bus/* power/cpu_frequency power/gpu_frequency power/clock_set_rate "
     "power/clock_disable power/clock_enable clk/clk_set_rate clk/clk_disable clk/clk_enable "
     "power/cpu_frequency_limits power/suspend_resume cpuhp/cpuhp_enter cpuhp/cpuhp_exit "
     "cpuhp/cpuhp_pause"},
    {"gfx", "mdss/* mali/* sde/* dpu/* g2d/* panel/*"},
    {"i2c", "i2c/*"},
    {"idle", "power/cpu_idle"},
    {"ion", "kmem/ion_alloc_buffer_start"},
    {"irq", "irq/* ipi/*"},
    {"irqoff", "preemptirq/irq_enable preemptirq/irq_disable"},
    {"load", "cpufreq_interactive/*"},
    {"membus", "memory_bus/*"},
    {"memory",
     "kmem/rss_stat kmem/ion_heap_grow kmem/ion_heap_shrink ion/ion_stat "
     "mm_event/mm_event_record dmabuf_heap/dma_heap_stat gpu_mem/gpu_mem_total"},
    {"memreclaim",
     "lowmemorykiller/* vmscan/mm_vmscan_direct_reclaim_begin "
     "vmscan/mm_vmscan_direct_reclaim_end vmscan/mm_vmscan_memcg_reclaim_begin "
     "vmscan/mm_vmscan_memcg_reclaim_end vmscan/mm_vmscan_kswapd_wake "
     "vmscan/mm_vmscan_kswapd_sleep"},
    {"mmc", "mmc/*"},
    {"pagecache", "filemap/*"},
    {"preemptoff", "preemptirq/preempt_enable preemptirq/preempt_disable"},
    {"regulators", "regulator/*"},
    {"sched",
     "cgroup/* systrace/* scm/* sched/sched_switch sched/sched_waking "
     "sched/sched_blocked_reason sched/sched_cpu_hotplug sched/sched_pi_setprio "
     "sched/sched_process_exit oom/oom_score_adj_update task/task_rename task/task_newtask"},
    // This one is tracerd's own, and stall_settings.h adds to it.
    {"stalls",
     "sched/sched_switch sched/sched_waking sched/sched_migrate_task sched/sched_blocked_reason "
     "sched/sched_process_exec sched/sched_process_exit sched/sched_process_free "
     "task/task_newtask task/task_rename irq/irq_handler_entry irq/irq_handler_exit "
     "irq/softirq_entry irq/softirq_exit vmscan/mm_vmscan_direct_reclaim_begin "
     "vmscan/mm_vmscan_direct_reclaim_end vmscan/mm_vmscan_memcg_reclaim_begin "
     "vmscan/mm_vmscan_memcg_reclaim_end compaction/mm_compaction_begin "
     "compaction/mm_compaction_end binder/binder_transaction binder/binder_transaction_received "
     "syscalls/sys_enter_futex syscalls/sys_exit_futex syscalls/sys_e*_futex_time32 "
     "syscalls/sys_enter_fsync syscalls/sys_exit_fsync syscalls/sys_enter_fdatasync "
     "syscalls/sys_exit_fdatasync filelock/flock_lock_inode filelock/posix_lock_inode"},
    {"sync", "sync/* fence/* dma_fence/*"},
    {"thermal", "thermal/thermal_temperature thermal/cdev_update"},
    {"workq", "workqueue/*"},
};

constexpr std::string_view kTags =
    "adb aidl am audio bionic camera dalvik database gfx hal input network nnapi pm power res rro "
    "rs sm ss thermal vibrator video view webview wm";

EventCategory& FindOrAdd(std::string_view name, std::vector<EventCategory>* categories) {
  const auto found = std::ranges::find(*categories, name, &EventCategory::name);
  if (found != categories->end()) return *found;
  return categories->emplace_back(EventCategory{std::string(name)});
}

}  // namespace

std::vector<EventCategory> ListCategories(std::string_view vendor_file) {
  std::vector<EventCategory> categories;
  for (const auto& [name, events] : kKernelEvents) FindOrAdd(name, &categories).events = events;
  for (const std::string_view name : Split(kTags)) FindOrAdd(name, &categories).has_tag = true;

  EventCategory* current = nullptr;
  for (const std::string_view line : Split(vendor_file, "\n")) {
    const std::string_view word = Trim(line);
    if (word.empty()) continue;
    if (line.starts_with(word)) {
      current = &FindOrAdd(word, &categories);
    } else if (current != nullptr) {
      const bool is_group = word.find('/') == std::string_view::npos;
      current->events += fmt::format(" {}{}", word, is_group ? "/*" : "");
    }
  }
  return categories;
}

const std::vector<EventCategory>& AllCategories() {
  static const std::vector<EventCategory> kAll =
      ListCategories(ReadFile("/vendor/etc/atrace/atrace_categories.txt").value_or(""));
  return kAll;
}

const EventCategory* FindCategory(std::string_view name) {
  const auto found = std::ranges::find(AllCategories(), name, &EventCategory::name);
  return found == AllCategories().end() ? nullptr : &*found;
}

bool SwitchesOnAppMarkers(std::string_view name) {
  const EventCategory* const category = FindCategory(name);
  return category == nullptr || category->has_tag;
}

}  // namespace tracerd
