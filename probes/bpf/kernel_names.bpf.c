// Has the kernel name the return addresses of a stack, when the probes call it.

#include "probes/bpf/common.bpf.h"

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct KernelNames);
} names SEC(".maps");

// As in a backtrace: "FUNCTION+0x1/0x2 [MODULE]", or the bare address.
static const char kFormat[] = "%pB";

SEC("raw_tp")
int NameAddresses(const __u64* arguments) {
  const __u64 count = arguments[0];
  const __u32 only_key = 0;
  struct KernelNames* const call = bpf_map_lookup_elem(&names, &only_key);
  if (!call) return 0;
  for (__u64 i = 0; i < kPageMessageFrames && i < count; ++i)
    bpf_snprintf(call->names[i], kLongestKernelName, kFormat, &call->addresses[i], sizeof(__u64));
  return 1;
}
