// Samples pages by their frame, with the task and the kernel stack that took them.
//
// A sample first waits in the map `young`, which the probes empty a few times a second. If its page
// is released before that, it is simply dropped: pages that come and go never leave the kernel. All
// else goes through the ring.

#include "probes/bpf/user_stack.bpf.h"

// Only its size matters.
struct page {
  int unused;
} KERNEL_STRUCT;

struct folio {
  struct address_space* mapping;
  unsigned long index;
} KERNEL_STRUCT;

const volatile struct PageConstants constants;

// By frame.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, 2048);
  __type(key, __u64);
  __type(value, struct PageMessage);
} young SEC(".maps");

// The threads that are moving pages: what they release has only changed its frame.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, 1024);
  __type(key, __u32);
  __type(value, __u8);
} movers SEC(".maps");

struct Reuse {
  __u64 frame;
  __u64 since;
  __u32 count;
  // Its latest allocation was no sample, so its release is none either.
  __u32 is_passed_over;
};

enum { kReuseSlots = 256 };

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, kReuseSlots);
  __type(key, __u32);
  __type(value, struct Reuse);
} reuses SEC(".maps");

// Returns zero if the block has none.
static __always_inline __u64 FirstSampledFrame(__u64 page, __u32 order) {
  const __u64 size = bpf_core_type_size(struct page);
  // This runs for each page, and the usual size needs no division.
  const __u64 frame = size == 64 ? page >> 6 : page / size;
  const __u64 sampled = (frame + constants.stride - 1) & ~(constants.stride - 1);
  return sampled - frame < 1ULL << order ? sampled : 0;
}

// A larger block can be released piece by piece, which the probes keep track of.
static __always_inline bool IsOneSample(__u32 order) { return 1ULL << order <= constants.stride; }

static __always_inline struct Reuse* ReuseSlotOf(__u64 frame) {
  const __u32 slot = frame / constants.stride % kReuseSlots;
  return bpf_map_lookup_elem(&reuses, &slot);
}

// The kernel hands out the page that was released last, so a tight loop can get one sampled frame
// over and over. A stack for each turn would slow it down.
static __always_inline bool IsReusedTooOften(__u64 frame, __u32 order, __u64 now) {
  const __u32 kMostInATenthOfASecond = 100;
  struct Reuse* const reuse = ReuseSlotOf(frame);
  if (!reuse) return false;
  if (reuse->frame != frame || now - reuse->since > NANOS_PER_SECOND / 10)
    *reuse = (struct Reuse){.frame = frame, .since = now};
  reuse->is_passed_over = ++reuse->count > kMostInATenthOfASecond && IsOneSample(order);
  return reuse->is_passed_over;
}

// An interrupt runs on a stack of its own, and a tracepoint's arguments lie on the running stack.
static __always_inline bool IsInInterrupt(const __u64* arguments) {
  const struct task_struct* const task = (const void*)bpf_get_current_task();
  return AddressOf(arguments) - (__u64)BPF_CORE_READ(task, stack) >= constants.stack_size;
}

static __always_inline void AddStack(__u64* arguments, struct PageMessage* message) {
  const long size = bpf_get_stack(arguments, message->stack, sizeof(message->stack), 0);
  message->depth = size < 0 ? 0 : size / sizeof(message->stack[0]);
}

// The pages of a process's own are movable.
static __always_inline void AddUserStack(const struct PageMessage* message) {
  const __u32 kMovable = 1;
  const __u32 kKernelThreadFlag = 0x00200000;
  if (constants.registers.size == 0 || message->tid == 0 || message->mobility != kMovable) return;
  const struct task_struct* const task = (const void*)bpf_get_current_task();
  if (BPF_CORE_READ(task, flags) & kKernelThreadFlag) return;
  const void* const registers = (const void*)bpf_task_pt_regs(bpf_get_current_task_btf());
  SendUserStack(&constants.registers, (const void*)AddressOf(registers), message->time);
}

static __noinline void Sample(__u64* arguments, __u64 frame, __u32 order, __u32 mobility) {
  const __u64 now = bpf_ktime_get_boot_ns();
  if (IsReusedTooOften(frame, order, now)) return;
  struct PageMessage message = {
      .time = now,
      .frame = frame,
      .page = arguments[0],
      .tid = IsInInterrupt(arguments) ? 0 : (__u32)bpf_get_current_pid_tgid(),
      .kind = kPageAllocated,
      .order = order,
      .mobility = mobility};
  AddStack(arguments, &message);
  AddUserStack(&message);
  const __u64 events_left = state.events_until_wakeup;
  if (events_left > 1) state.events_until_wakeup = events_left - 1;
  if (!IsOneSample(order) || events_left == 1 ||
      bpf_map_update_elem(&young, &frame, &message, BPF_ANY) != 0)
    Send(&message, sizeof(message));
}

SEC("raw_tp/mm_page_alloc")
int OnAllocation(__u64* arguments) {
  const __u32 order = arguments[1];
  const __u64 frame = FirstSampledFrame(arguments[0], order);
  if (frame != 0 && state.has_started) Sample(arguments, frame, order, arguments[3]);
  return 0;
}

// An anonymous folio still tells where it was mapped. Folios came with Linux 5.16.
static __always_inline void SendMove(struct PageMessage* message, const struct folio* folio) {
  message->kind = kPageMoved;
  if (bpf_core_type_exists(struct folio)) {
    message->stack[0] = (__u64)BPF_CORE_READ(folio, mapping);
    message->stack[1] = BPF_CORE_READ(folio, index);
  }
  Send(message, __builtin_offsetof(struct PageMessage, stack[2]));
}

static __noinline void Release(__u64 page, __u64 frame, __u32 order) {
  struct Reuse* const reuse = ReuseSlotOf(frame);
  if (reuse && reuse->frame == frame && reuse->is_passed_over) {
    reuse->is_passed_over = false;
    if (IsOneSample(order)) return;
  }
  const __u64 now = bpf_ktime_get_boot_ns();
  // What filled the memory at a kill is released right after it, and must be told however young.
  const bool follows_kill = now - state.kill_time < NANOS_PER_SECOND * 2;
  const __u32 tid = bpf_get_current_pid_tgid();
  const bool is_move = bpf_map_lookup_elem(&movers, &tid) != NULL;
  if (IsOneSample(order)) {
    struct PageMessage* const untold =
        follows_kill || is_move ? bpf_map_lookup_elem(&young, &frame) : NULL;
    if (untold) Send(untold, sizeof(*untold));
    if (bpf_map_delete_elem(&young, &frame) == 0 && !untold) return;
  }
  struct PageMessage message = {.time = now, .frame = frame, .kind = kPageReleased, .order = order};
  if (is_move) {
    SendMove(&message, (const void*)page);
  } else {
    Send(&message, __builtin_offsetof(struct PageMessage, page));
  }
}

SEC("raw_tp/mm_page_free")
int OnRelease(const __u64* arguments) {
  const __u32 order = arguments[1];
  const __u64 frame = FirstSampledFrame(arguments[0], order);
  if (frame != 0 && state.has_started) Release(arguments[0], frame, order);
  return 0;
}

SEC("raw_tp/mark_victim")
int OnOomKill(__u64* arguments) {
  if (!state.has_started) return 0;
  state.kill_time = bpf_ktime_get_boot_ns();
  struct PageMessage message = {.time = state.kill_time, .kind = kOomKillBegun};
  AddStack(arguments, &message);
  Send(&message, sizeof(message));
  return 0;
}

// The probes attach these two to where the kernel begins and ends moving pages.
SEC("raw_tp")
int OnMovingBegun(void* unused) {
  const __u32 tid = bpf_get_current_pid_tgid();
  const __u8 is_moving = 1;
  bpf_map_update_elem(&movers, &tid, &is_moving, BPF_ANY);
  return 0;
}

SEC("raw_tp")
int OnMovingEnded(void* unused) {
  const __u32 tid = bpf_get_current_pid_tgid();
  bpf_map_delete_elem(&movers, &tid);
  return 0;
}
