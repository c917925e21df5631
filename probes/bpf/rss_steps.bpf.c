// Passes on an address space's sizes only when, taken together, they have moved by a step.
//
// Readers learn whose space it is from an event of its owner, and that it is being torn down from
// its owner's first event in which it is not current. So those two are always sent, and so are the
// final zeros. Before the first of them nothing is, since nobody could tell whose it was.

#include "probes/bpf/common.bpf.h"
#include "probes/bpf/rss_counters.bpf.h"

enum { kIsKernelThread = 0x00200000 };

struct task_struct {
  unsigned int flags;
  int tgid;
  struct mm_struct* mm;
} KERNEL_STRUCT;

const volatile struct RssConstants constants;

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

static __noinline void SendSize(struct Space* space, __u32 member, __u64 pages, bool is_current) {
  if (member >= kMembers) return;
  struct RssMessage message = {.time = bpf_ktime_get_boot_ns(),
                               .pages = pages,
                               .cpu = bpf_get_smp_processor_id(),
                               .tid = (__u32)bpf_get_current_pid_tgid(),
                               .space_id = space->id,
                               .member = member,
                               .is_current = is_current};
  space->sent[member] = pages;
  Send(&message, sizeof(message));
}

static __noinline __u64 Measure(const struct mm_struct* mm, __u32 member) {
  return ExactPages(mm, member, constants.possible_cpus);
}

// Those that shrink come first, so that their sum makes no false peak.
static __always_inline void SendChanges(const struct mm_struct* mm, struct Space* space,
                                        bool is_current) {
  __u64 pages[kMembers];
  for (__u32 member = 0; member < kMembers; ++member) {
    space->seen_when_sent[member] = space->seen[member] = RoughPages(mm, member);
    pages[member] = Measure(mm, member);
    if (pages[member] < space->sent[member]) SendSize(space, member, pages[member], is_current);
  }
  if (space->is_dying) return;
  for (__u32 member = 0; member < kMembers; ++member) {
    if (pages[member] > space->sent[member]) SendSize(space, member, pages[member], is_current);
  }
}

static __always_inline void Claim(const struct mm_struct* mm, __u64 key, __u32 pid) {
  struct Space fresh = {.id = bpf_get_prandom_u32(), .owner_pid = pid};
  // It also fails if another thread was quicker.
  const bool is_new = bpf_map_update_elem(&spaces, &key, &fresh, BPF_NOEXIST) == 0;
  struct Space* const space = bpf_map_lookup_elem(&spaces, &key);
  if (!space) return CountLoss();
  if (is_new) SendChanges(mm, space, true);
}

// What it gained since the last step is sent as its owner's, which it was until a moment ago.
static __always_inline void BeginTeardown(const struct mm_struct* mm, struct Space* space,
                                          __u32 changing, __u32 pid) {
  space->is_dying = true;
  for (__u32 member = 0; member < kMembers; ++member) {
    const __u64 pages = Measure(mm, member);
    if (pid == space->owner_pid && pages > space->sent[member])
      SendSize(space, member, pages, true);
  }
  SendSize(space, changing, space->sent[changing % kMembers], false);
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

SEC("tp_btf/rss_stat")
int OnRssChange(const __u64* arguments) {
  const __u64 key = arguments[0];
  const struct mm_struct* const mm = (const void*)key;
  const __u32 member = arguments[1];
  if (member >= kMembers) return 0;
  const struct task_struct* const task = bpf_get_current_task_btf();
  const bool is_current = task->mm == mm && !(task->flags & kIsKernelThread);

  struct Space* const space = bpf_map_lookup_elem(&spaces, &key);
  if (!space) {
    if (is_current) Claim(mm, key, task->tgid);
    return 0;
  }
  if (!is_current && !space->is_dying && mm->mm_users.counter == 0)
    BeginTeardown(mm, space, member, task->tgid);

  const __s32 pages = RoughPages(mm, member);
  // Most events end here, without a write that other threads' CPUs would have to fetch.
  if (pages == space->seen[member % kMembers]) return 0;
  space->seen[member % kMembers] = pages;
  if (!HasMovedByAStep(space)) return 0;
  if (is_current) space->owner_pid = task->tgid;
  SendChanges(mm, space, is_current);
  return 0;
}

SEC("tp_btf/exit_mmap")
int OnSpaceEmptied(const __u64* arguments) {
  const __u64 key = arguments[0];
  struct Space* const space = bpf_map_lookup_elem(&spaces, &key);
  if (!space) return 0;
  for (__u32 member = 0; member < kMembers; ++member) {
    if (space->sent[member] != 0) SendSize(space, member, 0, false);
  }
  bpf_map_delete_elem(&spaces, &key);
  return 0;
}
