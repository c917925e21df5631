// Tells processes' sizes at the moments that no poll can catch: a fork, an exit, a SIGKILL and an
// OOM kill.

#include "probes/bpf/common.bpf.h"
#include "probes/bpf/rss_counters.bpf.h"

struct list_head {
  struct list_head* next;
} KERNEL_STRUCT;

struct signal_struct {
  atomic_t live;
} KERNEL_STRUCT;

struct task_struct {
  unsigned int flags;
  int pid;
  int tgid;
  struct mm_struct* mm;
  struct signal_struct* signal;
  struct task_struct* group_leader;
  struct list_head tasks;
} KERNEL_STRUCT;

static __always_inline __u32 CountPages(__u64 mm, __u32 member, bool is_exact) {
  if (is_exact) return ExactPages(mm, member);
  const __s32 pages = RoughPages(mm, member);
  return pages < 0 ? 0 : pages;
}

__noinline int SendSizes(__u64 task_address, __u64 time, bool is_exact) {
  const struct task_struct* const task = (const void*)task_address;
  const struct mm_struct* const mm = BPF_CORE_READ(task, mm);
  if (!mm || (BPF_CORE_READ(task, flags) & kIsKernelThread)) return 0;
  struct SizesMessage message = {
      .time = time, .pid = BPF_CORE_READ(task, tgid), .most_pages = BPF_CORE_READ(mm, hiwater_rss)};
  message.file_pages = CountPages((__u64)mm, kFilePages, is_exact);
  message.anonymous_pages = CountPages((__u64)mm, kAnonymousPages, is_exact);
  message.swapped_pages = CountPages((__u64)mm, kSwappedPages, is_exact);
  message.shared_pages = CountPages((__u64)mm, kSharedPages, is_exact);
  Send(&message, sizeof(message));
  return 0;
}

// Threads that end together may all find others alive, so the main one tells too.
static __always_inline int SendSizesIfLast(void) {
  const __u64 address = bpf_get_current_task();
  const struct task_struct* const task = (const void*)address;
  const bool is_main = BPF_CORE_READ(task, pid) == BPF_CORE_READ(task, tgid);
  if (state.has_started && (is_main || BPF_CORE_READ(task, signal, live.counter) <= 1))
    SendSizes(address, bpf_ktime_get_boot_ns(), /*is_exact=*/true);
  return 0;
}

// The probes attach one of these two, to where an exiting task still has its memory.
SEC("raw_tp")
int OnExit(void* unused) { return SendSizesIfLast(); }

SEC("kprobe")
int OnExitCall(void* unused) { return SendSizesIfLast(); }

// A child's first sizes tell what it has inherited, and so what it takes itself.
SEC("raw_tp/sched_process_fork")
int OnFork(const __u64* arguments) {
  const struct task_struct* const parent = (const void*)arguments[0];
  const struct task_struct* const child = (const void*)arguments[1];
  if (state.has_started && BPF_CORE_READ(child, mm) != BPF_CORE_READ(parent, mm))
    SendSizes(arguments[1], bpf_ktime_get_boot_ns(), /*is_exact=*/true);
  return 0;
}

SEC("raw_tp/signal_generate")
int OnSignal(const __u64* arguments) {
  const int kSigkill = 9;
  if ((int)arguments[0] != kSigkill || !state.has_started) return 0;
  state.kill_time = bpf_ktime_get_boot_ns();
  SendSizes(arguments[2], state.kill_time, /*is_exact=*/true);
  return 0;
}

// The walk over all processes is two loops, so that the verifier need not follow each step of it.
enum { kStepsInARow = 64 };

// Returns the task to go on with, or zero after the last.
__noinline __u64 SendSizesOfSome(__u64 address, __u64 first, __u64 time) {
  // On many CPUs, exact sizes of all would hold up the kill.
  const __u32 kMostCpus = 8;
#pragma nounroll
  for (int step = 0; step < kStepsInARow; ++step) {
    SendSizes(address, time, constants.possible_cpus <= kMostCpus);
    const struct task_struct* const task = (const void*)address;
    const __u64 next = (__u64)BPF_CORE_READ(task, tasks.next);
    address = next - bpf_core_field_offset(struct task_struct, tasks);
    if (next == 0 || address == first) return 0;
  }
  return address;
}

// Whoever filled the memory may be younger than the last poll.
SEC("raw_tp/mark_victim")
int OnOomKill(void* unused) {
  const __u64 kPause = NANOS_PER_SECOND / 4;
  const __u64 now = bpf_ktime_get_boot_ns();
  if (!state.has_started || now - state.walk_time < kPause) return 0;
  state.walk_time = now;
  const struct task_struct* const task = (const void*)bpf_get_current_task();
  const __u64 first = (__u64)BPF_CORE_READ(task, group_leader);
  // The victim's SIGKILL has just been sent. With its time, the sizes precede the kill's event.
  const __u64 signal_time = state.kill_time;
  const __u64 time = now - signal_time < kPause ? signal_time : now;
  __u64 next = first;
#pragma nounroll
  for (int sent = 0; sent < kMostProcessesAtKill && next != 0; sent += kStepsInARow)
    next = SendSizesOfSome(next, first, time);
  return 0;
}

// A new program ends a lull, so that its command line is read while it runs.
SEC("raw_tp/sched_process_exec")
int OnExec(void* unused) {
  struct SizesMessage only_to_wake = {};
  if (state.has_started && state.events_until_wakeup == 1)
    Send(&only_to_wake, sizeof(only_to_wake));
  return 0;
}
