// Samples the objects of kmalloc and the slab caches, with the kernel stacks that took them.

#include "probes/bpf/block_samples.bpf.h"

struct kmem_cache {
  unsigned int size;
} KERNEL_STRUCT;

const volatile struct RegisterLayout constants;

// Both tracepoints begin with the call site and the object. Next comes the cache, or on some
// kernels the size that was asked for and the size that was given.
static __always_inline __u64 SizeOfObject(const __u64* arguments) {
  const bool is_cache = (__s64)arguments[2] < 0;
  return is_cache ? BPF_CORE_READ((const struct kmem_cache*)arguments[2], size) : arguments[3];
}

static __noinline void Allocate(__u64* arguments) {
  const __u64 object = arguments[1];
  // The smallest addresses stand for a failure, and for no bytes.
  const __u64 kFirstObject = 4096;
  if (!state.has_started || object < kFirstObject) return;
  // A sample at this address was freed unseen.
  NoteFree(0, object);
  if (bpf_get_current_pid_tgid() >> 32 == state.ignored_pid) return;
  const __u64 size = SizeOfObject(arguments);
  const __u64 weight = ChooseWeight(size, arguments[0]);
  if (weight == 0) return;
  struct BlockMessage message = {.kind = kBlockAllocated,
                                 .time = bpf_ktime_get_boot_ns(),
                                 .key = {.address = object},
                                 .size = size,
                                 .weight = weight};
  const long stack_size = bpf_get_stack(arguments, message.stack, sizeof(message.stack), 0);
  message.depth = stack_size < 0 ? 0 : stack_size / sizeof(message.stack[0]);
  SendAllocation(&message, sizeof(message));
}

SEC("raw_tp/kmalloc")
int OnKmalloc(__u64* arguments) {
  Allocate(arguments);
  return 0;
}

SEC("raw_tp/kmem_cache_alloc")
int OnCacheAllocation(__u64* arguments) {
  Allocate(arguments);
  return 0;
}

SEC("raw_tp/kfree")
int OnKfree(const __u64* arguments) {
  NoteFree(0, arguments[1]);
  return 0;
}

SEC("raw_tp/kmem_cache_free")
int OnCacheFree(const __u64* arguments) {
  NoteFree(0, arguments[1]);
  return 0;
}

// The next two ways to free have no tracepoint.

// kmem_cache_free_bulk(cache, count, objects)
SEC("kprobe")
int OnBulkFree(void* context) {
  const __u64 kMostObjects = 512;
  const void* const registers = (const void*)AddressOf(context);
  const __u64 count = WordAt(registers, constants.arguments[1]);
  const void* const objects = (const void*)WordAt(registers, constants.arguments[2]);
  for (__u64 index = 0; index < count && index < kMostObjects; ++index)
    NoteFree(0, WordAt(objects, index));
  return 0;
}

// kvfree_call_rcu(head, object). Before Linux 6.3, the second was the head's offset in the object.
SEC("kprobe")
int OnDeferredFree(void* context) {
  const __u64 kLargestOffset = 4096;
  const void* const registers = (const void*)AddressOf(context);
  const __u64 head = WordAt(registers, constants.arguments[0]);
  const __u64 second = WordAt(registers, constants.arguments[1]);
  NoteFree(0, second < kLargestOffset ? head - second : second);
  return 0;
}
