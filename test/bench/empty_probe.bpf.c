// The least that a probe can do.

#include "probes/bpf/common.bpf.h"

const volatile __u32 constants;

SEC("uprobe")
int Nothing(void* context) { return constants + state.has_started; }
