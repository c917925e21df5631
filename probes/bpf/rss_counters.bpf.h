// Reads an address space's counts of pages.
//
// From Linux 6.2 on, each CPU gathers its changes to a count, and adds them to the shared part only
// when they reach a batch. The shared part is quick to read, and the whole is exact.

#ifndef TRACERD_PROBES_BPF_RSS_COUNTERS_BPF_H_
#define TRACERD_PROBES_BPF_RSS_COUNTERS_BPF_H_

#include "probes/bpf/common.bpf.h"

enum { kFilePages, kAnonymousPages, kSwappedPages, kSharedPages, kMembers };

struct percpu_counter {
  __s64 count;
  __s32* counters;
} KERNEL_STRUCT;

typedef struct {
  int counter;
} KERNEL_STRUCT atomic_t;

struct mm_struct {
  atomic_t mm_users;
  unsigned long hiwater_rss;
  struct percpu_counter rss_stat[kMembers];
} KERNEL_STRUCT;

// Before Linux 6.2. It is only a long for each member.
struct mm_rss_stat {
  __s64 count[kMembers];
} KERNEL_STRUCT;

struct mm_struct___plain_counts {
  struct mm_rss_stat rss_stat;
} KERNEL_STRUCT;

struct bpf_array {
  void* pptrs[1];
} KERNEL_STRUCT;

const volatile struct RssConstants constants;

// It holds nothing: see DistanceToCpu.
struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, __u64);
} landmark SEC(".maps");

// A CPU's copy of any per-CPU variable lies at one distance from that variable's pointer. Many
// kernels have no symbol for their table of distances, so this measures it on a variable of ours.
static __always_inline __u64 DistanceToCpu(__u32 cpu) {
  const __u32 first = 0;
  const struct bpf_array* const array = (void*)AddressOf(&landmark);
  return AddressOf(bpf_map_lookup_percpu_elem(&landmark, &first, cpu)) -
         (__u64)BPF_CORE_READ(array, pptrs[0]);
}

static __always_inline bool HasPlainCounts(void) {
  return bpf_core_type_exists(struct mm_rss_stat);
}

static __always_inline __s64 ReadLong(__u64 address) {
  __s64 value = 0;
  bpf_probe_read_kernel(&value, sizeof(value), (void*)address);
  return value;
}

static __always_inline const struct percpu_counter* CounterOf(__u64 mm, __u32 member) {
  return (void*)(mm + bpf_core_field_offset(struct mm_struct, rss_stat) +
                 member * bpf_core_type_size(struct percpu_counter));
}

// `mm` is the address of an mm_struct. Within a caller's loop, the compiler would look up both
// layouts ahead of the test, and each kernel has only one.
__noinline int RoughPages(__u64 mm, __u32 member) {
  if (HasPlainCounts()) {
    return ReadLong(mm + bpf_core_field_offset(struct mm_struct___plain_counts, rss_stat) +
                    member * sizeof(__s64));
  }
  const struct percpu_counter* const counter = CounterOf(mm, member);
  return BPF_CORE_READ(counter, count);
}

// The same for each event. A direct load is quicker, but the verifier wants its index constant,
// and that of kernels with plain counts refuses it anyway.
static __always_inline __s64 QuickRoughPages(const struct mm_struct* mm, __u32 member) {
  if (HasPlainCounts()) return RoughPages(AddressOf(mm), member);
  if (member == kAnonymousPages) return mm->rss_stat[kAnonymousPages].count;
  if (member == kFilePages) return mm->rss_stat[kFilePages].count;
  if (member == kSharedPages) return mm->rss_stat[kSharedPages].count;
  return mm->rss_stat[kSwappedPages].count;
}

// Some functions here and in the programs are not static, so that the verifier checks each only
// once, and not for each path that leads there. Before Linux 5.12, those can take no pointers.
__noinline int PartOfCpu(__u64 counters, __u32 cpu) {
  __s32 part = 0;
  if (!HasPlainCounts())
    bpf_probe_read_kernel(&part, sizeof(part), (void*)(counters + DistanceToCpu(cpu)));
  return part;
}

__noinline int ExactPages(__u64 mm, __u32 member) {
  __s64 sum = RoughPages(mm, member);
  if (!HasPlainCounts() && bpf_core_field_exists(struct percpu_counter, counters)) {
    const struct percpu_counter* const counter = CounterOf(mm, member);
    const __u64 counters = (__u64)BPF_CORE_READ(counter, counters);
    if (counters != 0) {
      for (__u32 cpu = 0; cpu < constants.possible_cpus; ++cpu) sum += PartOfCpu(counters, cpu);
    }
  }
  return sum < 0 ? 0 : sum;
}

#endif  // TRACERD_PROBES_BPF_RSS_COUNTERS_BPF_H_
