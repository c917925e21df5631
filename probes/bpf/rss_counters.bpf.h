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

// The verifier wants a constant index into a kernel structure. With `array` in parentheses, clang
// would take the elements' size from our declaration.
#define OF_MEMBER(member, array, field) \
  ((member) == 0   ? array[0].field     \
   : (member) == 1 ? array[1].field     \
   : (member) == 2 ? array[2].field     \
                   : array[3].field)

static __always_inline __s64 RoughPages(const struct mm_struct* mm, __u32 member) {
  if (!bpf_core_type_exists(struct mm_rss_stat)) return OF_MEMBER(member, mm->rss_stat, count);
  const struct mm_struct___plain_counts* const plain = (const void*)mm;
  // The verifier of those kernels refuses a direct load from this array.
  __s64 pages = 0;
  bpf_probe_read_kernel(&pages, sizeof(pages), (const __s64*)&plain->rss_stat + member % kMembers);
  return pages;
}

struct PerCpuSum {
  __u64 counters;
  __s64 sum;
};

static long AddCpu(__u32 cpu, struct PerCpuSum* sum) {
  __s32 part = 0;
  bpf_probe_read_kernel(&part, sizeof(part), (void*)(sum->counters + DistanceToCpu(cpu)));
  sum->sum += part;
  return 0;
}

static __always_inline __u64 ExactPages(const struct mm_struct* mm, __u32 member, __u32 cpus) {
  struct PerCpuSum sum = {.sum = RoughPages(mm, member)};
  if (!bpf_core_type_exists(struct mm_rss_stat) && bpf_core_field_exists(mm->rss_stat[0].counters))
    sum.counters = AddressOf(OF_MEMBER(member, mm->rss_stat, counters));
  bpf_loop(sum.counters == 0 ? 0 : cpus, AddCpu, &sum, 0);
  return sum.sum < 0 ? 0 : sum.sum;
}

#endif  // TRACERD_PROBES_BPF_RSS_COUNTERS_BPF_H_
