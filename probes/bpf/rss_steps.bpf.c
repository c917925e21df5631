// Passes on an address space's sizes only when, taken together, they have moved by a step.
//
// Readers learn whose space it is from an event of its owner, and that it is being torn down from
// its owner's first event in which it is not current. So those two are always sent, and so are the
// final zeros. Before the first of them nothing is, since nobody could tell whose it was.

#include "probes/bpf/common.bpf.h"
#include "probes/bpf/rss_counters.bpf.h"

struct task_struct {
  unsigned int flags;
  int pid;
  int tgid;
  struct mm_struct* mm;
} KERNEL_STRUCT;

struct Space {
  __u32 id;
  __u32 owner_pid;
  __u32 is_dying;
  // The rough counts at the last event, and when each was last sent.
  __s32 seen[kMembers];
  __s32 seen_when_sent[kMembers];
  __u32 sent[kMembers];
};

// By the address of their mm_struct. The probes set its size.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, 1);
  __type(key, __u64);
  __type(value, struct Space);
} spaces SEC(".maps");

// What an event tells.
struct Change {
  __u64 mm;
  __s32 rough_pages;
  __u32 pid;
  __u32 member;
  __u32 is_current;
};

// Each CPU's last.
struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct Change);
} last_change SEC(".maps");

static __always_inline __u32 RunningTid(void) { return bpf_get_current_pid_tgid(); }

__noinline int SendMessage(__u32 space_id, __u32 member, __u32 pages, bool is_current, __u32 tid) {
  struct RssMessage message = {.time = bpf_ktime_get_boot_ns(),
                               .pages = pages,
                               .cpu = bpf_get_smp_processor_id(),
                               .tid = tid,
                               .space_id = space_id,
                               .member = member,
                               .is_current = is_current};
  Send(&message, sizeof(message));
  return 0;
}

static __always_inline void SendSize(struct Space* space, __u32 member, __u32 pages,
                                     bool is_current, __u32 tid) {
  space->sent[member % kMembers] = pages;
  SendMessage(space->id, member, pages, is_current, tid);
}

// Those that shrink come first, so that their sum makes no false peak.
static __always_inline void SendStep(struct Space* space, const struct Change* change) {
  __u32 pages[kMembers];
  for (__u32 member = 0; member < kMembers; ++member) {
    // A small program's whole heap can be less than a batch.
    const bool may_have_moved =
        member == kAnonymousPages || space->seen[member] != space->seen_when_sent[member];
    space->seen_when_sent[member] = space->seen[member];
    pages[member] = may_have_moved ? ExactPages(change->mm, member) : space->sent[member];
    if (pages[member] < space->sent[member])
      SendSize(space, member, pages[member], change->is_current, RunningTid());
  }
  if (space->is_dying) return;
  for (__u32 member = 0; member < kMembers; ++member) {
    if (pages[member] > space->sent[member])
      SendSize(space, member, pages[member], change->is_current, RunningTid());
  }
}

// However small it is. It is sent as that thread's own.
static __always_inline void SendAllGrowth(struct Space* space, __u64 mm, __u32 tid) {
  for (__u32 member = 0; member < kMembers; ++member) {
    const __u32 pages = ExactPages(mm, member);
    if (pages > space->sent[member]) SendSize(space, member, pages, true, tid);
  }
}

static __always_inline void Claim(__u64 mm, __u32 pid, __u32 tid) {
  struct Space fresh = {.id = bpf_get_prandom_u32(), .owner_pid = pid};
  for (__u32 member = 0; member < kMembers; ++member)
    fresh.seen[member] = fresh.seen_when_sent[member] = RoughPages(mm, member);
  // It also fails if another thread was quicker.
  const bool is_new = bpf_map_update_elem(&spaces, &mm, &fresh, BPF_NOEXIST) == 0;
  struct Space* const space = bpf_map_lookup_elem(&spaces, &mm);
  if (!space) return CountLoss();
  if (is_new) SendAllGrowth(space, mm, tid);
}

static __always_inline void BeginTeardown(struct Space* space, const struct Change* change) {
  space->is_dying = true;
  // The space was this task's until a moment ago.
  if (change->pid == space->owner_pid) SendAllGrowth(space, change->mm, RunningTid());
  SendSize(space, change->member, space->sent[change->member % kMembers], false, RunningTid());
}

static __always_inline bool HasUsers(__u64 address) {
  const struct mm_struct* const mm = (void*)address;
  return BPF_CORE_READ(mm, mm_users.counter) != 0;
}

static __always_inline bool HasMovedByAStep(const struct Space* space) {
  __u32 moved = 0;
  for (__u32 member = 0; member < kMembers; ++member)
    moved += __builtin_abs(space->seen[member] - space->seen_when_sent[member]);
  if (moved >= constants.step_pages) return true;
  // Many small processes can fill a cgroup, and their sum would be short by a step for each. So a
  // small heap has finer steps: an eighth of its size, and at least a quarter of a step.
  const __s32 heap_growth = space->seen[kAnonymousPages] - space->seen_when_sent[kAnonymousPages];
  return heap_growth >= (__s32)(constants.step_pages / 4) &&
         heap_growth > (__s32)(space->sent[kAnonymousPages] / 8);
}

__noinline int EndSpace(__u64 mm) {
  struct Space* const space = bpf_map_lookup_elem(&spaces, &mm);
  if (!space) return 0;
  for (__u32 member = 0; member < kMembers; ++member) {
    if (space->sent[member] != 0) SendSize(space, member, 0, false, RunningTid());
  }
  bpf_map_delete_elem(&spaces, &mm);
  return 0;
}

static __always_inline bool IsEmpty(__u64 mm) {
  __u32 any_pages = 0;
  for (__u32 member = 0; member < kMembers; ++member) any_pages |= RoughPages(mm, member);
  return any_pages == 0;
}

static __always_inline struct Change* FindLastChange(void) {
  const __u32 only_key = 0;
  return bpf_map_lookup_elem(&last_change, &only_key);
}

__noinline int ApplyLastChange(void) {
  const struct Change* const change = FindLastChange();
  if (!change) return 0;
  // Older verifiers want a key on the stack.
  const __u64 key = change->mm;
  struct Space* space = bpf_map_lookup_elem(&spaces, &key);
  // Android's kernels leave out small changes, so a space can end unseen, and its address be
  // reused.
  if (space && space->is_dying && change->is_current) {
    EndSpace(change->mm);
    space = NULL;
  }
  if (!space) {
    if (change->is_current) Claim(change->mm, change->pid, RunningTid());
    return 0;
  }
  if (!change->is_current && !space->is_dying && !HasUsers(change->mm))
    BeginTeardown(space, change);
  space->seen[change->member % kMembers] = change->rough_pages;
  if (change->is_current) space->owner_pid = change->pid;
  if (HasMovedByAStep(space)) SendStep(space, change);
  // Plain counts tell by themselves that a space has ended. The tracepoint for that came in 6.1.
  if (HasPlainCounts() && !change->is_current && change->rough_pages == 0 && IsEmpty(change->mm))
    EndSpace(change->mm);
  return 0;
}

// These two describe an event. The first is quicker, since it follows pointers without a helper.
static __always_inline struct Change DescribeDirectly(__u64 mm, __u32 member) {
  const struct task_struct* const task = bpf_get_current_task_btf();
  // Only a pointer that comes from the task may be followed directly.
  const struct mm_struct* const own = task->mm;
  __u64 own_address = (__u64)own;
  // Otherwise the compiler would use `mm` for both, once they are equal.
  asm volatile("" : "+r"(own_address));
  const bool is_own = own && own_address == mm;
  return (struct Change){
      .mm = mm,
      .rough_pages = is_own ? QuickRoughPages(own, member) : RoughPages(mm, member),
      .pid = task->tgid,
      .member = member,
      .is_current = is_own && !(task->flags & kIsKernelThread)};
}

static __always_inline struct Change DescribeByCopies(__u64 mm, __u32 member) {
  const struct task_struct* const task = (const void*)bpf_get_current_task();
  const bool is_own = (__u64)BPF_CORE_READ(task, mm) == mm;
  return (struct Change){.mm = mm,
                         .rough_pages = RoughPages(mm, member),
                         .pid = bpf_get_current_pid_tgid() >> 32,
                         .member = member,
                         .is_current = is_own && !(BPF_CORE_READ(task, flags) & kIsKernelThread)};
}

SEC("raw_tp/rss_stat")
int OnRssChange(const __u64* arguments) {
  const __u64 mm = arguments[0];
  const __u32 member = arguments[1];
  struct Change* const last = FindLastChange();
  if (member >= kMembers || !last) return 0;
  const struct Change now = HAS_HELPER(get_current_task_btf) ? DescribeDirectly(mm, member)
                                                             : DescribeByCopies(mm, member);
  // Most events end here, since the shared count moves only in batches.
  if (last->mm == mm && last->rough_pages == now.rough_pages && last->pid == now.pid &&
      last->member == member && last->is_current == now.is_current)
    return 0;
  if (!state.has_started) return 0;
  *last = now;
  ApplyLastChange();
  return 0;
}

// A child's first sizes must be just what it has inherited, so they are sent for it before it runs.
SEC("raw_tp/sched_process_fork")
int OnFork(const __u64* arguments) {
  const struct task_struct* const parent = (const void*)arguments[0];
  const struct task_struct* const child = (const void*)arguments[1];
  const __u64 mm = (__u64)BPF_CORE_READ(child, mm);
  if (!state.has_started || mm == 0 || mm == (__u64)BPF_CORE_READ(parent, mm)) return 0;
  // The last space at this address may have ended unseen.
  if (HasPlainCounts()) EndSpace(mm);
  Claim(mm, BPF_CORE_READ(child, tgid), BPF_CORE_READ(child, pid));
  return 0;
}

// The probes attach it to exit_mmap, unless the counts are plain.
SEC("raw_tp")
int OnSpaceEmptied(const __u64* arguments) { return EndSpace(arguments[0]); }
