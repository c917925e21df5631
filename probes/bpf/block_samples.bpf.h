// Samples a heap's blocks by their size, and matches the sampled ones with their frees.
//
// A block of the interval's size or more is a sample, and a smaller one is by chance, in proportion
// to its size. Each sample has a weight, which is its size divided by that chance. So the weights
// of the samples that are not freed add up to an estimate of what is held.

#ifndef TRACERD_PROBES_BPF_BLOCK_SAMPLES_BPF_H_
#define TRACERD_PROBES_BPF_BLOCK_SAMPLES_BPF_H_

#include "probes/bpf/common.bpf.h"

// When each sample was taken.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, kMostBlocks);
  __type(key, struct BlockKey);
  __type(value, __u64);
} blocks SEC(".maps");

struct RecentSamples {
  __u64 since;
  __u64 count;
};

enum { kSiteSlots = 1024 };

// By a hash of where they were allocated.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, kSiteSlots);
  __type(key, __u32);
  __type(value, struct RecentSamples);
} sites SEC(".maps");

// A loop that takes a large buffer and frees it would have a stack for each turn. So a site's
// chance is halved for every so many samples in a second. Returns zero, or what divides the chance.
static __always_inline __u64 ThinOut(__u64 site, __u64 largest_divisor) {
  const __u64 kSamplesPerHalving = 256;
  const __u64 kMostHalvings = 16;
  const __u32 slot = (site * 0x9e3779b97f4a7c15ULL >> 32) % kSiteSlots;
  struct RecentSamples* const recent = bpf_map_lookup_elem(&sites, &slot);
  if (!recent) return 1;
  const __u64 now = bpf_ktime_get_boot_ns();
  if (now - recent->since > NANOS_PER_SECOND) *recent = (struct RecentSamples){.since = now};
  const __u64 halvings = recent->count / kSamplesPerHalving;
  __u64 divisor = 1ULL << (halvings < kMostHalvings ? halvings : kMostHalvings);
  if (divisor > largest_divisor) divisor = largest_divisor;
  if (bpf_get_prandom_u32() % divisor != 0) return 0;
  ++recent->count;
  return divisor;
}

// Zero if the block is no sample.
static __always_inline __u64 ChooseWeight(__u64 size, __u64 site) {
  const __u64 interval = state.block_interval;
  if (size < interval && bpf_get_prandom_u32() % interval >= size) return 0;
  const __u64 weight = size < interval ? interval : size;
  // The last block of a busy site may be all that matters, as when realloc grows a buffer. So
  // thinning adds no more than this to any block's weight.
  const __u64 heaviest = 64 * interval;
  return weight >= heaviest ? weight : weight * ThinOut(site, heaviest / weight);
}

static __always_inline void SendAllocation(struct BlockMessage* message, __u64 size) {
  if (bpf_map_update_elem(&blocks, &message->key, &message->time, BPF_ANY) != 0) {
    CountLoss();
  } else if (!Send(message, size)) {
    bpf_map_delete_elem(&blocks, &message->key);
  }
}

// A sample that was taken after `time` stays.
static __always_inline void NoteFreeOfOlder(__u64 pid, __u64 address, __u64 time) {
  if (!state.has_started) return;
  struct BlockKey key = {.address = address, .pid = pid};
  // A lookup takes no lock, and few blocks are samples.
  const __u64* const sampled_at = bpf_map_lookup_elem(&blocks, &key);
  if (!sampled_at || *sampled_at > time || bpf_map_delete_elem(&blocks, &key) != 0) return;
  struct FreeMessage message = {.kind = kBlockFreed, .key = key};
  Send(&message, sizeof(message));
}

static __always_inline void NoteFree(__u64 pid, __u64 address) {
  NoteFreeOfOlder(pid, address, ~0ULL);
}

#endif  // TRACERD_PROBES_BPF_BLOCK_SAMPLES_BPF_H_
