// Sends a copy of the running thread's user stack, for the probes to unwind.

#ifndef TRACERD_PROBES_BPF_USER_STACK_BPF_H_
#define TRACERD_PROBES_BPF_USER_STACK_BPF_H_

#include "probes/bpf/common.bpf.h"
#include "probes/bpf/user_registers.bpf.h"

struct mm_struct {
  unsigned long start_stack;
} KERNEL_STRUCT;

struct task_struct {
  void* stack;
  unsigned int flags;
  struct mm_struct* mm;
} KERNEL_STRUCT;

struct task_struct___x86 {
  struct {
    unsigned long fsbase;
  } thread;
} KERNEL_STRUCT;

struct task_struct___arm64 {
  struct {
    struct {
      unsigned long tp_value;
    } uw;
  } thread;
} KERNEL_STRUCT;

static __always_inline __u64 ThreadPointerOf(const void* task) {
  const struct task_struct___x86* const x86 = task;
  const struct task_struct___arm64* const arm64 = task;
  if (bpf_core_field_exists(x86->thread.fsbase)) return BPF_CORE_READ(x86, thread.fsbase);
  if (bpf_core_field_exists(arm64->thread.uw.tp_value))
    return BPF_CORE_READ(arm64, thread.uw.tp_value);
  return 0;
}

// A thread's own variables lie just above its stack. Of a fiber's stack, the end is not known.
static __always_inline __u64 FindStackEnd(__u64 stack_pointer) {
  const __u64 kLargestStack = 8 << 20;
  const __u64 kGuessedSize = 16 << 10;
  const struct task_struct* const task = (const void*)bpf_get_current_task();
  const __u64 main_end = BPF_CORE_READ(task, mm, start_stack);
  if (main_end - stack_pointer < kLargestStack) return main_end;
  const __u64 thread_end = ThreadPointerOf(task);
  return thread_end - stack_pointer < kLargestStack ? thread_end : stack_pointer + kGuessedSize;
}

// A page that the thread has never touched cannot be read, and has no frames in it.
static __always_inline void SendChunk(__u32 tid, __u64 address) {
  struct StackChunk* const chunk = bpf_ringbuf_reserve(&ring, sizeof(*chunk), 0);
  if (!chunk) return;
  chunk->kind = kStackContinued;
  chunk->tid = tid;
  chunk->address = address;
  if (bpf_probe_read_user(chunk->bytes, sizeof(chunk->bytes), (const void*)address) == 0) {
    bpf_ringbuf_submit(chunk, WakeupFlag());
  } else {
    bpf_ringbuf_discard(chunk, BPF_RB_NO_WAKEUP);
  }
}

// Stacks leave the last quarter of the ring to other messages: a lost release makes a false leak.
static __always_inline bool HasRoomForStack(void) {
  return bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) <
         bpf_ringbuf_query(&ring, BPF_RB_RING_SIZE) / 4 * 3;
}

static __always_inline void SendUserStack(const volatile struct RegisterLayout* layout,
                                          const void* registers, __u64 time) {
  const __u64 ids = bpf_get_current_pid_tgid();
  struct StackMessage* const message = bpf_ringbuf_reserve(&ring, sizeof(*message), 0);
  if (!message) return;
  message->kind = kStackBegun;
  message->tid = ids;
  message->pid = ids >> 32;
  message->time = time;
  const __u64 count = layout->size;
  if (count <= kMostRegisters)
    bpf_probe_read_kernel(message->registers, count * sizeof(__u64), registers);
  bpf_ringbuf_submit(message, WakeupFlag());
  if (!HasRoomForStack()) return;

  const __u64 stack_pointer = WordAt(registers, layout->stack_pointer);
  const __u64 end = FindStackEnd(stack_pointer);
  __u64 address = stack_pointer & ~(kStackChunkSize - 1ULL);
  for (int sent = 0; sent < kMostStackChunks && address < end; ++sent) {
    SendChunk(ids, address);
    address += kStackChunkSize;
  }
}

#endif  // TRACERD_PROBES_BPF_USER_STACK_BPF_H_
