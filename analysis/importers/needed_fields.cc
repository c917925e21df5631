#include "analysis/importers/needed_fields.h"

#include <algorithm>

#include "base/strings.h"

namespace tracerd {
namespace {

struct Need {
  std::string_view events;
  std::string_view fields;
};

constexpr Need kNeeds[] = {
    {"adreno_cmdbatch_queued", "id"},
    {"adreno_cmdbatch_submitted adreno_cmdbatch_retired", "id timestamp"},
    {"adreno_cmdbatch_sync", "id timestamp ticks"},
    {"binder_transaction binder_transaction_received binder_transaction_alloc_buf", "debug_id"},
    {"dma_heap_stat", "len"},
    {"dmabuf_rss_stat", "rss"},
    {"drm_sched_job drm_run_job", "id"},
    {"drm_sched_process_job", "fence"},
    {"drm_sched_job_queue drm_sched_job_run drm_sched_job_done", "fence_context fence_seqno"},
    {"gpu_mem_total", "pid size"},
    {"ion_stat ion_heap_grow ion_heap_shrink", "len total_allocated"},
    {"lowmemory_kill mark_victim sched_waking sched_wakeup sched_blocked_reason task_newtask",
     "pid"},
    {"oom_score_adj_update", "pid oom_score_adj"},
    {"rss_stat rss_stat_throttled", "member size"},
    {"sched_switch", "next_pid"},
    {"signal_deliver", "sig"},
    {"signal_generate", "sig pid"},
    {"sys_enter sys_exit", "id"},
    {"virtio_gpu_cmd_queue virtio_gpu_cmd_response", "seqno"}};

}  // namespace

std::vector<std::string_view> ListNeededFields(std::string_view event) {
  for (const Need& need : kNeeds) {
    if (std::ranges::count(Split(need.events), event) != 0) return Split(need.fields);
  }
  return {};
}

}  // namespace tracerd
