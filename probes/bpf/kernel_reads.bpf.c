// Copies pieces of the kernel's memory when the probes call it. It is attached to nothing, and a
// read that would fault gives zeros.

#include "probes/bpf/common.bpf.h"

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct KernelReads);
} reads SEC(".maps");

static __always_inline struct KernelReads* FindCall(void) {
  const __u32 only_key = 0;
  return bpf_map_lookup_elem(&reads, &only_key);
}

// It is not static, so that the verifier checks it once and not for each turn of the loop.
__noinline int ReadOne(__u64 address, __u64 place, __u64 size) {
  struct KernelReads* const call = FindCall();
  if (!call || place > sizeof(call->results) - kLongestKernelRead || size > kLongestKernelRead)
    return 0;
  bpf_probe_read_kernel(&call->results[place], size, (const void*)address);
  return 0;
}

SEC("raw_tp")
int ReadKernel(const __u64* arguments) {
  const __u64 count = arguments[0];
  const __u64 size = arguments[1];
  struct KernelReads* const call = FindCall();
  if (!call || size > kLongestKernelRead) return 0;
  call->current_task = bpf_get_current_task();
  for (__u64 i = 0; i < kMostKernelReads && i < count; ++i)
    ReadOne(call->addresses[i], i * size, size);
  return 1;
}
