// What the BPF programs and the probes tell each other. It is both C and C++.

#ifndef TRACERD_PROBES_BPF_MESSAGES_H_
#define TRACERD_PROBES_BPF_MESSAGES_H_

#include <linux/types.h>

// Each program has one ring, which is called `ring`.
enum { kBpfRingSize = 1 << 20 };

// All that a program keeps in variables.
struct BpfState {
  // The probes set it.
  __u64 has_started;
  // The probes set it, to be woken after so many more events. Zero asks for nothing.
  __u64 events_until_wakeup;
  // Messages that found no room in the ring, or in a map.
  __u64 lost;
  // Of the last OOM kill, on the boot clock.
  __u64 kill_time;
};

struct RssConstants {
  __u32 step_pages;
  __u32 possible_cpus;
};

// As the fields of the event rss_stat.
struct RssMessage {
  __u64 time;
  __u64 pages;
  __u32 cpu;
  __u32 tid;
  __u32 space_id;
  __u16 member;
  __u16 is_current;
};

struct PageConstants {
  // In pages, and a power of two.
  __u64 stride;
  // At least the size of a task's kernel stack.
  __u64 stack_size;
};

enum PageMessageKind { kPageAllocated, kPageReleased, kOomKillBegun };
enum { kPageMessageFrames = 28 };

// A release ends before `stack`.
struct PageMessage {
  __u64 time;
  // The block's first sampled frame. Frames are numbered from an arbitrary start.
  __u64 frame;
  // Zero in an interrupt.
  __u32 tid;
  __u8 kind;
  __u8 order;
  __u8 mobility;
  __u8 depth;
  __u64 stack[kPageMessageFrames];
};

#endif  // TRACERD_PROBES_BPF_MESSAGES_H_
