// Samples pages by their frame as they are allocated, with the task that took them.
//
// Nothing hooks their release. A sample waits in the map `young`, where the next allocation of its
// frame replaces it, and the probes empty that map a few times a second. They look at the page
// itself to learn whether it is still held, and what a user's page is for. So only the kernel's own
// pages need a kernel stack, which is most of what a sample costs.

#include "probes/bpf/user_stack.bpf.h"

const volatile struct PageConstants constants;

// By frame.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, 2048);
  __type(key, __u64);
  __type(value, struct PageMessage);
} young SEC(".maps");

// Each CPU's last sample of a user's page, as its frame.
struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, __u64);
} previous SEC(".maps");

// The threads that are moving pages: what they allocate is no new memory.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, 1024);
  __type(key, __u32);
  __type(value, __u8);
} movers SEC(".maps");

struct Reuse {
  __u64 frame;
  __u64 since;
  __u64 count;
};

enum { kReuseSlots = 256, kMostReusesInATenthOfASecond = 100 };

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, kReuseSlots);
  __type(key, __u32);
  __type(value, struct Reuse);
} reuses SEC(".maps");

// The arguments of mm_page_alloc.
enum { kPage, kOrder, kGfpFlags, kMobility };
enum { kMovable = 1 };

// Returns zero if the block has none.
static __always_inline __u64 FirstSampledFrame(__u64 page, __u32 order) {
  const __u64 size = constants.page_struct_size;
  // The usual size needs no division.
  const __u64 frame = size == kUsualPageStructSize ? page / kUsualPageStructSize : page / size;
  const __u64 sampled = (frame + constants.stride - 1) & ~(constants.stride - 1);
  return sampled - frame < 1ULL << order ? sampled : 0;
}

static __always_inline bool IsOneSample(__u32 order) { return 1ULL << order <= constants.stride; }

// The kernel hands out the page that was released last, so a tight loop can get one sampled frame
// over and over. A stack for each turn would slow it down.
static __always_inline __u64 CountRecentUses(__u64 frame, __u64 now) {
  const __u32 slot = frame / constants.stride % kReuseSlots;
  struct Reuse* const reuse = bpf_map_lookup_elem(&reuses, &slot);
  if (!reuse) return 0;
  if (reuse->frame != frame || now - reuse->since > NANOS_PER_SECOND / 10)
    *reuse = (struct Reuse){.frame = frame, .since = now};
  return ++reuse->count;
}

// An interrupt runs on a stack of its own, and a tracepoint's arguments lie on the running stack.
static __always_inline bool IsInInterrupt(const __u64* arguments) {
  const struct task_struct* const task = (const void*)bpf_get_current_task();
  return AddressOf(arguments) - (__u64)BPF_CORE_READ(task, stack) >= constants.stack_size;
}

// Of the movable pages, zram's may not start I/O. A huge page may be for a pool or for a move.
static __always_inline bool IsPlainUsersPage(const __u64* arguments) {
  const __u32 kMayStartIo = 0x40;
  const __u32 kLeastHugeOrder = 7;
  return (__u32)arguments[kMobility] == kMovable && (arguments[kGfpFlags] & kMayStartIo) != 0 &&
         (__u32)arguments[kOrder] < kLeastHugeOrder;
}

static __always_inline void AddStack(__u64* arguments, struct PageMessage* message) {
  const long size = bpf_get_stack(arguments, message->stack, sizeof(message->stack), 0);
  message->depth = size < 0 ? 0 : size / sizeof(message->stack[0]);
}

static __always_inline void AddUserStack(const struct PageMessage* message) {
  if (constants.registers.size == 0 || message->tid == 0 || message->mobility != kMovable) return;
  const struct task_struct* const task = (const void*)bpf_get_current_task();
  if (BPF_CORE_READ(task, flags) & kIsKernelThread) return;
  SendUserStack(&constants.registers, FindUserRegisters(), message->time);
}

// A page gets its place just after it is allocated, and a kill or a move may take it away before
// the probes look. So each sample notes what has become of the one before it.
static __always_inline void NotePreviousSample(__u64 frame) {
  const __u32 only_key = 0;
  __u64* const last = bpf_map_lookup_elem(&previous, &only_key);
  if (!last) return;
  const __u64 last_frame = *last;
  *last = frame;
  struct PageMessage* const sample = bpf_map_lookup_elem(&young, &last_frame);
  if (!sample) return;
  const void* const page = (const void*)sample->page;
  sample->flags = WordAt(page, constants.flags_word);
  sample->index = WordAt(page, constants.index_word);
  sample->mapping = WordAt(page, constants.mapping_word);
}

// What filled the memory at a kill is released right after it, and must not be replaced untold.
static __always_inline bool MayWait(const struct PageMessage* message) {
  const bool follows_kill = message->time - state.kill_time < NANOS_PER_SECOND * 2;
  const __u64 events_left = state.events_until_wakeup;
  if (events_left > 1) state.events_until_wakeup = events_left - 1;
  return IsOneSample(message->order) && !follows_kill && events_left != 1;
}

static __noinline void Sample(__u64* arguments, __u64 frame) {
  const __u64 now = bpf_ktime_get_boot_ns();
  const __u32 order = arguments[kOrder];
  const __u64 uses = IsOneSample(order) ? CountRecentUses(frame, now) : 0;
  if (uses > kMostReusesInATenthOfASecond) return;
  const __u32 tid = bpf_get_current_pid_tgid();
  struct PageMessage message = {.time = now,
                                .frame = frame,
                                .page = arguments[kPage],
                                .kind = kPageAllocated,
                                .order = order,
                                .mobility = arguments[kMobility]};
  const bool is_users = IsPlainUsersPage(arguments);
  const bool is_for_move = message.mobility == kMovable && bpf_map_lookup_elem(&movers, &tid);
  const bool may_wait = MayWait(&message);
  if (is_for_move || uses == kMostReusesInATenthOfASecond) {
    message.kind = kPagePassedOver;
  } else {
    message.tid = IsInInterrupt(arguments) ? 0 : tid;
    if (is_users) NotePreviousSample(frame);
    // Nothing can be noted of a sample in the ring.
    if (!is_users || !may_wait) AddStack(arguments, &message);
    AddUserStack(&message);
  }
  if (!may_wait || bpf_map_update_elem(&young, &frame, &message, BPF_ANY) != 0)
    Send(&message, sizeof(message));
}

static __always_inline int SampleIfChosen(__u64* arguments) {
  const __u64 frame = FirstSampledFrame(arguments[kPage], arguments[kOrder]);
  if (frame != 0 && state.has_started) Sample(arguments, frame);
  return 0;
}

// The probes attach one of these two to mm_page_alloc, for as long as they sample.
SEC("raw_tp")
int OnAllocation(__u64* arguments) { return SampleIfChosen(arguments); }

// For the usual layout and stride, it turns most pages away without reading the constants, which
// are seldom in the cache.
SEC("raw_tp")
int OnUsualAllocation(__u64* arguments) {
  const __u64 frame = arguments[kPage] / kUsualPageStructSize;
  if ((__u32)arguments[kOrder] == 0 && frame % kUsualStride != 0) return 0;
  return SampleIfChosen(arguments);
}

SEC("raw_tp/mark_victim")
int OnOomKill(__u64* arguments) {
  if (!state.has_started) return 0;
  state.kill_time = bpf_ktime_get_boot_ns();
  struct PageMessage message = {.time = state.kill_time, .kind = kOomKillBegun};
  AddStack(arguments, &message);
  // It forces no wakeup of its own, though in a lull any message may wake the probes. Whoever
  // allocates before the victim is gone may cause another kill.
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
