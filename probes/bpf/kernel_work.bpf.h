// Finds the threads that run in the kernel for long, by a look at each of the scheduler's ticks.
//
// A *stretch* is a run of ticks that find a thread at the same work: in one call with the same
// arguments, or in the kernel and in no call, which is where page faults are. Once it is long, each
// further tick tells of all of it so far. So nothing has to notice its end.
//
// Many ticks in a row can miss the moments between the quick calls of a loop, by chance. A loop
// gives itself away by a short stretch that the same work follows at once. What was told of its
// stretches is then taken back.

#ifndef TRACERD_PROBES_BPF_KERNEL_WORK_BPF_H_
#define TRACERD_PROBES_BPF_KERNEL_WORK_BPF_H_

#include "probes/bpf/calls.bpf.h"

// A tick may be 10 ms, so less says little.
#define LONG_KERNEL_TIME (NANOS_PER_SECOND / 20)
// The program runs between its faults, and between a loop's calls, so some ticks find it there.
#define LONGEST_PAUSE (3 * NANOS_PER_SECOND / 100)

// A power of two. Only threads that run at about the same time can be in each other's way.
enum { kStretchSlots = 1 << 12 };
enum { kUnknownWork, kWorkOutsideCalls };

struct task_struct___accounted {
  struct {
    __u64 syscr;
    __u64 syscw;
  } ioac;
} KERNEL_STRUCT;

// A thread's totals.
struct Usage {
  __u64 time;
  __u64 kernel_time;
  __u64 user_time;
  __u64 faults;
};

// Stretches in calls of the same work, one soon after the other.
struct Series {
  __u64 work;
  __u64 start;
  // These two are as of its last tick.
  __u64 cpu_time;
  bool was_long;
  bool is_told;
  bool is_loop;
};

struct Stretch {
  __u32 tid;
  __u64 work;
  struct Usage first;
  // At the last tick in the kernel.
  struct Usage last;
  struct Series series;
};

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, kStretchSlots);
  __type(key, __u32);
  __type(value, struct Stretch);
} stretches SEC(".maps");

static __always_inline __u64 Mix(__u64 hash, __u64 word) {
  const __u64 kOddFactor = 0x9e3779b97f4a7c15;
  return (hash ^ word) * kOddFactor;
}

// A number that stays the same throughout a call.
static __always_inline __u64 IdentifyWork(const struct task_struct___accounted* task,
                                          const void* registers) {
  const struct CallWords words = ReadCallWords(registers);
  if (words.number < 0) return kWorkOutsideCalls;
  if (!IsInCall(registers, words)) return kUnknownWork;
  __u64 work = Mix(Mix(0, words.number + 1), words.first_argument);
  work = Mix(work, WordAt(registers, constants.second_argument_word));
  work = Mix(work, WordAt(registers, constants.third_argument_word));
  if (!bpf_core_field_exists(task->ioac.syscr)) return work;
  return Mix(work, BPF_CORE_READ(task, ioac.syscr) + BPF_CORE_READ(task, ioac.syscw));
}

// Returns whether the tick begins a new stretch.
static __always_inline bool AddTick(struct Stretch* stretch, __u64 work, const struct Usage* now) {
  const __u64 pause = now->user_time - stretch->last.user_time;
  const bool is_new =
      work != stretch->work || pause > (work == kWorkOutsideCalls ? LONGEST_PAUSE : 0);
  if (is_new) {
    const __u64 tick = now->kernel_time - stretch->last.kernel_time;
    stretch->work = work;
    stretch->first = *now;
    stretch->first.time -= tick;
    stretch->first.kernel_time -= tick;
  }
  stretch->last = *now;
  return is_new;
}

static __always_inline __u64 LengthOf(const struct Stretch* stretch) {
  return stretch->last.kernel_time - stretch->first.kernel_time;
}

static __always_inline void AddTickToSeries(struct Stretch* stretch, bool is_new_stretch) {
  struct Series* const series = &stretch->series;
  const __u64 pause = stretch->first.kernel_time + stretch->first.user_time - series->cpu_time;
  if (is_new_stretch && (series->work != stretch->work || pause > LONGEST_PAUSE)) {
    *series = (struct Series){.work = stretch->work, .start = stretch->first.time};
  } else if (is_new_stretch && !series->was_long) {
    series->is_loop = true;
  }
  series->cpu_time = stretch->last.kernel_time + stretch->last.user_time;
  series->was_long = LengthOf(stretch) >= LONG_KERNEL_TIME;
}

// A message with no kernel time takes back those since its start.
static __always_inline void TellOfStretch(const struct Stretch* stretch, bool takes_back,
                                          const void* registers) {
  struct CallMessage message;
  StartMessage(kLongCall, stretch->tid, takes_back ? stretch->series.start : stretch->first.time,
               stretch->last.time, &message);
  message.state = 'R';
  if (!takes_back) {
    message.kernel_time = LengthOf(stretch);
    message.faults = stretch->last.faults - stretch->first.faults;
  }
  DescribeCall((const void*)bpf_get_current_task(), registers, &message);
  Send(&message, sizeof(message));
}

// The tick is one of the timers, and the only one that adds to a thread's time.
SEC("raw_tp/hrtimer_expire_exit")
int OnTimer(void* unused) {
  const __u32 tid = bpf_get_current_pid_tgid();
  if (!state.has_started || tid == 0) return 0;
  const struct task_struct* const task = (const void*)bpf_get_current_task();
  const __u64 kernel_time = BPF_CORE_READ(task, stime);
  const __u32 slot = tid & (kStretchSlots - 1);
  struct Stretch* const stretch = bpf_map_lookup_elem(&stretches, &slot);
  if (!stretch || (stretch->tid == tid && stretch->last.kernel_time == kernel_time)) return 0;
  if (BPF_CORE_READ(task, flags) & kMakesNoCalls) return 0;

  const struct Usage now = {bpf_ktime_get_boot_ns(), kernel_time, BPF_CORE_READ(task, utime),
                            BPF_CORE_READ(task, min_flt) + BPF_CORE_READ(task, maj_flt)};
  if (stretch->tid != tid || kernel_time < stretch->last.kernel_time) {
    *stretch = (struct Stretch){.tid = tid, .first = now, .last = now};
    return 0;
  }
  const void* const registers = FindUserRegisters();
  const __u64 work = IdentifyWork((const void*)task, registers);
  const bool is_new_stretch = AddTick(stretch, work, &now);
  if (work == kUnknownWork) return 0;
  bool is_wanted = LengthOf(stretch) >= LONG_KERNEL_TIME;
  bool takes_back = false;
  if (work != kWorkOutsideCalls) {
    AddTickToSeries(stretch, is_new_stretch);
    struct Series* const series = &stretch->series;
    takes_back = series->is_loop && series->is_told;
    is_wanted = is_wanted && !series->is_loop;
    series->is_told = !series->is_loop && (series->is_told || is_wanted);
  }
  if (is_wanted || takes_back) TellOfStretch(stretch, takes_back, registers);
  return 0;
}

#endif  // TRACERD_PROBES_BPF_KERNEL_WORK_BPF_H_
