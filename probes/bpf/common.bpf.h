// What each BPF program has: a ring to the probes, and a count of losses.

#ifndef TRACERD_PROBES_BPF_COMMON_BPF_H_
#define TRACERD_PROBES_BPF_COMMON_BPF_H_

#include <linux/bpf.h>
#include <stdbool.h>
// These need the kernel's types first.
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "probes/bpf/messages.h"

// A kernel structure is declared with only the members that are used. libbpf finds their places in
// the running kernel, and ignores the part of a structure's name from three underscores on.
// It knows only those that kernel_layout.cc lists.
#define KERNEL_STRUCT __attribute__((preserve_access_index))

#define NANOS_PER_SECOND 1000000000ULL

// PF_KTHREAD, in a task's flags.
enum { kIsKernelThread = 0x00200000 };

// Helpers that Linux 5.10 lacks. The verifier does not look at a call that cannot be reached.
enum bpf_func_id___newer { BPF_FUNC_get_current_task_btf___newer, BPF_FUNC_task_pt_regs___newer };
#define HAS_HELPER(name) \
  bpf_core_enum_value_exists(enum bpf_func_id___newer, BPF_FUNC_##name##___newer)

// The kernel lets no other program read its memory.
char kLicense[] SEC("license") = "GPL";

struct BpfState state;

struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
  __uint(max_entries, kBpfRingSize);
} ring SEC(".maps");

static __always_inline void CountLoss(void) { __sync_fetch_and_add(&state.lost, 1); }

// The probes look at the ring by themselves, and are woken only if they ask, or if it fills up.
static __always_inline __u64 WakeupFlag(void) {
  if (state.events_until_wakeup == 1) {
    state.events_until_wakeup = 0;
    return BPF_RB_FORCE_WAKEUP;
  }
  const bool is_filling =
      bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) > bpf_ringbuf_query(&ring, BPF_RB_RING_SIZE) / 4;
  return is_filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
}

static __always_inline bool Send(void* message, __u64 size) {
  const bool is_sent = bpf_ringbuf_output(&ring, message, size, WakeupFlag()) == 0;
  if (!is_sent) CountLoss();
  return is_sent;
}

static __always_inline __u64 WordAt(const void* words, __u64 index) {
  __u64 word = 0;
  bpf_probe_read_kernel(&word, sizeof(word), (const __u64*)words + index);
  return word;
}

// The verifier allows sums on a copy of a pointer, but not on the pointer.
static __always_inline __u64 AddressOf(const void* pointer) {
  __u64 address = 0;
  bpf_probe_read_kernel(&address, sizeof(address), &pointer);
  return address;
}

#endif  // TRACERD_PROBES_BPF_COMMON_BPF_H_
