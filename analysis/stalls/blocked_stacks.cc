#include "analysis/stalls/blocked_stacks.h"

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "base/strings.h"

namespace tracerd {
namespace {

// Each list has the beginnings of functions' names, without their leading underscores.

// Tracing, and what the kernel marks `__sched` and leaves out of wchan.
constexpr std::string_view kSchedulersOwn =
    "trace_ traceiter_ event_triggers_ stacktrace_ do_trace_event_ schedule io_schedule "
    "preempt_schedule wait_for_common wait_for_completion do_wait_for_common bit_wait wait_on_bit "
    "out_of_line_wait_on_bit mutex_lock ww_mutex_lock rt_mutex_ rwsem_down_ down percpu_down_ "
    "percpu_rwsem_wait usleep_range";

constexpr std::string_view kIoWaits = "io_schedule";

struct StackRule {
  Activity activity;
  std::string_view functions;
};

// The first rule that matches any frame decides. So a lock that a page fault waits for is a lock.
constexpr StackRule kRules[] = {
    // A parent waits like this for its child to `exec`, and a frozen task to be thawed.
    {Activity::kSleep, "wait_for_vfork_done refrigerator"},
    {Activity::kReclaim,
     "try_to_free_pages try_to_free_mem_cgroup_pages mem_cgroup_handle_over_high reclaim_throttle "
     "throttle_direct_reclaim"},
    {Activity::kCompaction, "try_to_compact_pages migration_entry_wait"},
    {Activity::kLock,
     "mutex_lock ww_mutex_lock rt_mutex_ rwsem_down_ down_read down_write percpu_down_ "
     "percpu_rwsem_wait"},
    {Activity::kSwapFault, "do_swap_page shmem_swapin"},
    {Activity::kFileFault, "filemap_fault"},
    // File systems wait for their logs and buffers without counting it as iowait.
    {Activity::kBlockIo,
     "io_schedule jbd2_log_wait_commit wait_transaction_locked wb_wait_for_completion xlog_wait "
     "xlog_cil_force xfs_log_force xfs_buf_iowait btrfs_commit_transaction submit_bio_wait"},
};

bool IsOneOf(std::string_view function, std::string_view beginnings) {
  function.remove_prefix(std::min(function.find_first_not_of('_'), function.size()));
  return std::ranges::any_of(Split(beginnings), [&](std::string_view beginning) {
    return function.starts_with(beginning);
  });
}

BlockReason ExplainCallsite(const TraceModel& trace, uint32_t callsite) {
  std::vector<std::string_view> functions;
  for (; callsite != kNone; callsite = trace.stacks.callsites[callsite].parent) {
    const FrameRow& frame = trace.stacks.frames[trace.stacks.callsites[callsite].frame];
    if (frame.name != StringId::kNull) functions.push_back(trace.strings[frame.name]);
  }
  return ExplainBlock(functions, /*is_known_io_wait=*/false);
}

}  // namespace

BlockReason ExplainBlock(std::span<const std::string_view> functions, bool is_known_io_wait) {
  const auto has_any = [&](std::string_view beginnings) {
    return std::ranges::any_of(
        functions, [&](std::string_view function) { return IsOneOf(function, beginnings); });
  };
  BlockReason reason = {.is_io_wait = is_known_io_wait || has_any(kIoWaits)};
  const auto outside = std::ranges::find_if(
      functions, [](std::string_view function) { return !IsOneOf(function, kSchedulersOwn); });
  if (outside != functions.end()) reason.function = *outside;

  const auto* const rule =
      std::ranges::find_if(kRules, [&](const StackRule& each) { return has_any(each.functions); });
  if (rule != std::end(kRules)) {
    reason.activity = rule->activity;
  } else if (reason.is_io_wait) {
    reason.activity = Activity::kBlockIo;
  } else if (reason.function == "kernel_clone" || reason.function == "_do_fork") {
    // wait_for_vfork_done, where the compiler has inlined it.
    reason.activity = Activity::kSleep;
  }
  return reason;
}

void ForEachBlockedStack(const TraceModel& trace,
                         const std::function<void(uint32_t state, const BlockReason&)>& visit) {
  // By utid: the sleep that it has entered, until its stack comes or it runs again. Another CPU may
  // wake it before the stack is written.
  std::vector<uint32_t> entered(trace.threads.size(), kNone);
  std::unordered_map<uint32_t, BlockReason> by_callsite;
  uint32_t next_state = 0;
  for (const PerfSampleRow& stack : trace.stacks.samples) {
    if (!stack.is_event) continue;
    for (; next_state < trace.thread_states.size(); ++next_state) {
      const ThreadStateRow& state = trace.thread_states[next_state];
      if (state.ts > stack.ts) break;
      const bool is_running = state.cpu >= 0;
      if (is_running) entered[state.utid] = kNone;
      if (IsUninterruptible(trace.strings[state.state])) entered[state.utid] = next_state;
    }
    const uint32_t state = std::exchange(entered[stack.utid], kNone);
    if (state == kNone) continue;
    const auto [known, is_new] = by_callsite.try_emplace(stack.callsite);
    if (is_new) known->second = ExplainCallsite(trace, stack.callsite);
    if (!known->second.function.empty()) visit(state, known->second);
  }
}

}  // namespace tracerd
