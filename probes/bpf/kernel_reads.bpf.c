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

SEC("raw_tp")
int ReadKernel(const __u64* arguments) {
  const __u64 count = arguments[0];
  const __u64 size = arguments[1];
  const __u32 only_key = 0;
  struct KernelReads* const call = bpf_map_lookup_elem(&reads, &only_key);
  if (!call || size > kLongestKernelRead) return 0;
  call->current_task = bpf_get_current_task();
  for (__u64 i = 0; i < kMostKernelReads && i < count; ++i)
    bpf_probe_read_kernel(&call->results[i * size], size, (const void*)call->addresses[i]);
  return 1;
}
