// Probes on a process's allocator. A call's size is noted at its entry, and its block is known at
// the instruction that returns. That is where the stack is taken.
//
// Both are plain breakpoints. The kernel's return probes would replace the return address, which
// ends a program whose exception has to pass it, and on some kernels any program under seccomp.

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

// It is the same at a call's entry and at its exit, and differs for the calls within it.
struct CallKey {
  __u64 stack_pointer;
  __u32 tid;
  // Only the lower half, since the upper may be signed on the way.
  __u32 return_address;
};

struct Call {
  __u64 time;
  __u64 function;
  __u64 size;
  // The block that realloc was given.
  __u64 old_block;
  // Where posix_memalign puts the block.
  __u64 result_place;
  // It counts among `unseen_returns`.
  __u64 has_jumped_away;
};

// A call that is left by an exception or a longjmp stays behind, until room is needed.
struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);
  __uint(max_entries, 8192);
  __type(key, struct CallKey);
  __type(value, struct Call);
} calls SEC(".maps");

struct Sample {
  __u64 time;
  __u64 block;
  __u64 size;
};

// By thread.
struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);
  __uint(max_entries, 1024);
  __type(key, __u32);
  __type(value, struct Sample);
} latest_samples SEC(".maps");

static __always_inline __u32 CurrentPid(void) { return bpf_get_current_pid_tgid() >> 32; }

static __always_inline struct HeapProbeUse* FindUse(void) {
  const __u32 pid = CurrentPid();
  return state.has_started ? bpf_map_lookup_elem(&followed, &pid) : NULL;
}

static __always_inline void NoteHit(const void* registers, struct HeapProbeUse* use) {
  __u64 slot = SlotOfHeapProbe(WordAt(registers, constants.pc));
  // The verifier cannot follow a remainder, so the compiler must not drop the check.
  asm volatile("" : "+r"(slot));
  if (slot < kHeapProbeSlots) use->was_hit[slot] = true;
}

static __always_inline struct CallKey KeyOfCall(const void* registers) {
  struct CallKey key = {.stack_pointer = WordAt(registers, constants.stack_pointer),
                        .tid = bpf_get_current_pid_tgid()};
  if (constants.return_address != 0) {
    key.return_address = WordAt(registers, constants.return_address);
  } else {
    bpf_probe_read_user(&key.return_address, sizeof(key.return_address),
                        (const void*)key.stack_pointer);
  }
  return key;
}

// A product that overflows must not pass for zero, with which realloc frees its block.
static __always_inline __u64 SizeOfArray(__u64 count, __u64 each) {
  const __u64 size = count * each;
  return size == 0 && count != 0 && each != 0 ? ~0ULL : size;
}

static __always_inline void ReadArguments(__u64 kind, const void* registers, struct Call* call) {
  const __u64 first = WordAt(registers, constants.arguments[0]);
  if (kind == kCallMalloc) {
    call->size = first;
    return;
  }
  const __u64 second = WordAt(registers, constants.arguments[1]);
  const __u64 third = WordAt(registers, constants.arguments[2]);
  if (kind == kCallCalloc) call->size = SizeOfArray(first, second);
  if (kind == kCallRealloc || kind == kCallMemalign) call->size = second;
  if (kind == kCallReallocArray) call->size = SizeOfArray(second, third);
  if (kind == kCallRealloc || kind == kCallReallocArray) call->old_block = first;
  if (kind == kCallPosixMemalign) {
    call->size = third;
    call->result_place = first;
  }
}

static __always_inline int Enter(void* context, enum HeapCall kind) {
  struct HeapProbeUse* const use = FindUse();
  if (!use) return 0;
  __sync_fetch_and_add(&use->entries, 1);
  const void* const registers = (const void*)AddressOf(context);
  NoteHit(registers, use);
  // Before the call, since another thread may get the address before it returns.
  if (kind == kCallFree) {
    NoteFree(CurrentPid(), WordAt(registers, constants.arguments[0]));
    return 0;
  }

  struct Call call = {.time = bpf_ktime_get_boot_ns(), .function = WordAt(registers, constants.pc)};
  ReadArguments(kind, registers, &call);
  const struct CallKey key = KeyOfCall(registers);
  // Where one function has jumped to another, that takes its call over.
  const struct Call* const earlier = bpf_map_lookup_elem(&calls, &key);
  if (earlier && earlier->function != call.function)
    call.has_jumped_away = earlier->has_jumped_away;
  if (bpf_map_update_elem(&calls, &key, &call, BPF_ANY) != 0) CountLoss();
  return 0;
}

static __always_inline __u64 BlockOf(const struct Call* call, __u64 result) {
  if (call->result_place == 0) return result;
  __u64 block = 0;
  if ((__u32)result == 0)
    bpf_probe_read_user(&block, sizeof(block), (const void*)call->result_place);
  return block;
}

// One allocation function may call another, and return its block or a part of it. The outer counts.
static __always_inline void ForgetInnerSample(__u32 tid, const struct Call* call, __u64 block) {
  const struct Sample* const latest = bpf_map_lookup_elem(&latest_samples, &tid);
  if (latest && latest->time >= call->time && block - latest->block < latest->size)
    NoteFree(CurrentPid(), latest->block);
}

static __always_inline void NoteBlock(const void* registers, const struct CallKey* key,
                                      const struct Call* call, __u64 block) {
  ForgetInnerSample(key->tid, call, block);
  // A sample at this address was freed unseen, as by an allocator that frees whole arenas.
  NoteFree(CurrentPid(), block);
  const __u64 weight = ChooseWeight(call->size, key->return_address ^ key->stack_pointer);
  if (weight == 0) return;
  const struct Sample sample = {bpf_ktime_get_boot_ns(), block, call->size};
  bpf_map_update_elem(&latest_samples, &key->tid, &sample, BPF_ANY);
  SendUserStack(&constants, registers, sample.time);
  struct BlockMessage message = {.kind = kBlockAllocated,
                                 .tid = key->tid,
                                 .time = sample.time,
                                 .key = {.address = block, .pid = CurrentPid()},
                                 .size = call->size,
                                 .weight = weight};
  SendAllocation(&message, __builtin_offsetof(struct BlockMessage, stack));
}

static __always_inline int Leave(void* context, enum HeapExit kind) {
  struct HeapProbeUse* const use = FindUse();
  if (!use) return 0;
  __sync_fetch_and_add(&use->exits, 1);
  const void* const registers = (const void*)AddressOf(context);
  NoteHit(registers, use);
  const struct CallKey key = KeyOfCall(registers);
  struct Call* const found = bpf_map_lookup_elem(&calls, &key);
  if (!found) return 0;
  if (kind == kExitUnknownJump) {
    if (!found->has_jumped_away) __sync_fetch_and_add(&use->unseen_returns, 1);
    found->has_jumped_away = true;
    return 0;
  }
  const struct Call call = *found;
  bpf_map_delete_elem(&calls, &key);
  if (call.has_jumped_away) __sync_fetch_and_add(&use->unseen_returns, -1);

  const __u64 result = kind == kExitReturn ? WordAt(registers, constants.result)
                                           : WordAt(registers, constants.arguments[0]);
  const __u64 block = BlockOf(&call, result);
  // A realloc that fails keeps its block. After one that succeeds, another thread may have the
  // address already, and its sample is younger than this call.
  const bool has_failed = block == 0 && call.size != 0;
  if (call.old_block != 0 && !has_failed) NoteFreeOfOlder(CurrentPid(), call.old_block, call.time);
  if (block != 0) NoteBlock(registers, &key, &call, block);
  return 0;
}

// Each kind has a program of its own, since a probe can carry no value before Linux 5.15.
#define PROBE(name, body, kind) \
  SEC("uprobe") int name(void* context) { return body(context, kind); }

PROBE(OnFree, Enter, kCallFree)
PROBE(OnMalloc, Enter, kCallMalloc)
PROBE(OnCalloc, Enter, kCallCalloc)
PROBE(OnRealloc, Enter, kCallRealloc)
PROBE(OnReallocArray, Enter, kCallReallocArray)
PROBE(OnMemalign, Enter, kCallMemalign)
PROBE(OnPosixMemalign, Enter, kCallPosixMemalign)

PROBE(OnReturn, Leave, kExitReturn)
PROBE(OnReturnOfFirstArgument, Leave, kExitReturnOfFirstArgument)
PROBE(OnUnknownJump, Leave, kExitUnknownJump)
