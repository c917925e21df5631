// Probes on a process's allocator. A call's size is noted at its entry, and its block is known at
// its return. That is where the stack is taken, so its leaf is the function that asked.

#include "probes/bpf/block_samples.bpf.h"
#include "probes/bpf/user_stack.bpf.h"

const volatile struct RegisterLayout constants;

// By process. The probes add one once all its functions are probed.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, 64);
  __type(key, __u32);
  __type(value, struct HeapProbeUse);
} followed SEC(".maps");

struct Call {
  __u64 time;
  __u64 stack_pointer;
  __u64 size;
  // Where posix_memalign puts the block.
  __u64 result_place;
};

// By thread. It has only the outermost call, since one allocation function may call another.
// A thread that is killed in a call leaves it behind.
struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);
  __uint(max_entries, 8192);
  __type(key, __u32);
  __type(value, struct Call);
} calls SEC(".maps");

static __always_inline struct HeapProbeUse* FindUse(void) {
  const __u32 pid = bpf_get_current_pid_tgid() >> 32;
  return state.has_started ? bpf_map_lookup_elem(&followed, &pid) : NULL;
}

// A call that was left by an exception or a jump has no return, and must not hide later ones.
static __always_inline bool IsWithin(const struct Call* outer, const struct Call* call) {
  const __u64 kDeepestNesting = 16 << 10;
  return outer && outer->stack_pointer - call->stack_pointer < kDeepestNesting &&
         call->time - outer->time < NANOS_PER_SECOND;
}

SEC("uprobe")
int OnEntry(void* context) {
  struct HeapProbeUse* const use = FindUse();
  if (!use) return 0;
  __sync_fetch_and_add(&use->entries, 1);
  const __u64 kind = bpf_get_attach_cookie(context);
  const __u64 ids = bpf_get_current_pid_tgid();
  const void* const registers = (const void*)AddressOf(context);
  const __u64 first = WordAt(registers, constants.arguments[0]);
  // Before the call, since another thread may get the address before it returns.
  if (kind == kCallFree || kind == kCallRealloc) NoteFree(ids >> 32, first);
  if (kind == kCallFree) return 0;

  struct Call call = {.time = bpf_ktime_get_boot_ns(),
                      .stack_pointer = WordAt(registers, constants.stack_pointer),
                      .size = first};
  if (kind == kCallCalloc) call.size *= WordAt(registers, constants.arguments[1]);
  if (kind == kCallRealloc || kind == kCallMemalign)
    call.size = WordAt(registers, constants.arguments[1]);
  if (kind == kCallPosixMemalign) {
    call.size = WordAt(registers, constants.arguments[2]);
    call.result_place = first;
  }
  const __u32 tid = ids;
  if (IsWithin(bpf_map_lookup_elem(&calls, &tid), &call)) return 0;
  if (bpf_map_update_elem(&calls, &tid, &call, BPF_ANY) != 0) CountLoss();
  return 0;
}

static __always_inline __u64 BlockOf(const struct Call* call, __u64 result) {
  if (call->result_place == 0) return result;
  __u64 block = 0;
  if ((__u32)result == 0)
    bpf_probe_read_user(&block, sizeof(block), (const void*)call->result_place);
  return block;
}

SEC("uretprobe")
int OnReturn(void* context) {
  const __u64 ids = bpf_get_current_pid_tgid();
  // The kernel runs the return probes of all processes at a function, whichever has returned.
  if (bpf_get_attach_cookie(context) != ids >> 32) return 0;
  const __u32 tid = ids;
  const void* const registers = (const void*)AddressOf(context);
  const __u64 stack_pointer = WordAt(registers, constants.stack_pointer);
  struct HeapProbeUse* const use = FindUse();
  if (use) __sync_fetch_and_add(&use->returns, 1);
  const struct Call* const outermost = bpf_map_lookup_elem(&calls, &tid);
  if (!outermost || stack_pointer < outermost->stack_pointer) return 0;
  const struct Call call = *outermost;
  bpf_map_delete_elem(&calls, &tid);
  if (!use) return 0;

  const __u64 block = BlockOf(&call, WordAt(registers, constants.result));
  if (block == 0) return 0;
  // A sample at this address was freed unseen, as by an allocator that frees whole arenas.
  NoteFree(ids >> 32, block);
  const __u64 weight = ChooseWeight(call.size, WordAt(registers, constants.pc) ^ stack_pointer);
  if (weight == 0) return 0;
  const __u64 now = bpf_ktime_get_boot_ns();
  SendUserStack(&constants, registers, now, 0);
  struct BlockMessage message = {.kind = kBlockAllocated,
                                 .tid = tid,
                                 .time = now,
                                 .key = {.address = block, .pid = ids >> 32},
                                 .size = call.size,
                                 .weight = weight};
  SendAllocation(&message, __builtin_offsetof(struct BlockMessage, stack));
  return 0;
}
