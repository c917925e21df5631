// Tells what a thread's long waits were in, with no hook on each system call.
//
// A thread that sleeps is still inside its call, and its saved registers say which. So a switch
// only notes when a thread left its CPU. If it comes back much later, the call is read then, before
// the thread can go on. A walk over all threads finds those that have not come back.
//
// kernel_work.bpf.h adds long calls that do not sleep, and exchanges.bpf.h the waits for replies.

#include "probes/bpf/calls.bpf.h"
#include "probes/bpf/exchanges.bpf.h"
#include "probes/bpf/kernel_work.bpf.h"

#define LONG_ABSENCE (NANOS_PER_SECOND / 1000)

// A power of two. Two threads that share a slot only make each other unknown.
enum { kAbsenceSlots = 1 << 16 };

// The bits of a task's state. Before Linux 6.1, a frozen task has a flag instead.
enum {
  kInterruptible = 0x1,
  kUninterruptible = 0x2,
  kStoppedOrFrozen = 0x4 | 0x8 | 0x8000,
  kIdleWait = 0x400,
  kFrozenFlag = 0x10000,
};

// Linux 5.14 renamed it.
struct task_struct___newer {
  unsigned int __state;
} KERNEL_STRUCT;

struct task_struct___older {
  long state;
} KERNEL_STRUCT;

// A thread's time off the CPU.
struct Absence {
  // Zero if there is nothing to tell of it.
  __u64 start;
  __u32 tid;
  // Some kernels leave switches out of the event. This shows that the thread has run since.
  __u8 switches;
  char state;
  bool is_in_sync;
  bool futex_follows_zero;
};

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, kAbsenceSlots);
  __type(key, __u32);
  __type(value, struct Absence);
} absences SEC(".maps");

static __always_inline struct Absence* FindAbsence(__u32 tid) {
  const __u32 slot = tid & (kAbsenceSlots - 1);
  return bpf_map_lookup_elem(&absences, &slot);
}

// The tasks in this file are pointers whose type the verifier knows. Reading through one takes no
// helper, and each helper would add about a quarter to the cost of a switch.
static __always_inline __u32 StateOf(const void* task) {
  const struct task_struct___newer* const newer = task;
  if (bpf_core_field_exists(newer->__state)) return newer->__state;
  return ((const struct task_struct___older*)task)->state;
}

static __always_inline char LetterOf(__u32 task_state) {
  if (task_state & kStoppedOrFrozen) return 'T';
  if (task_state & (kInterruptible | kIdleWait)) return 'S';
  return task_state & kUninterruptible ? 'D' : 'R';
}

static __always_inline __u8 CountSwitches(const volatile struct task_struct* task) {
  return task->nvcsw + task->nivcsw;
}

static __always_inline __u32 NumberOfCall(const struct task_struct* task) {
  if (!HAS_HELPER(task_pt_regs)) return ReadCallWords(UserRegistersOf(task)).number;
  const __u64* const registers = (const void*)bpf_task_pt_regs((void*)task);
  return ((const struct CallWords*)(registers + constants.first_argument_word))->number;
}

// It can be read only while the thread's memory is the CPU's.
static __always_inline bool FutexFollowsZero(const struct task_struct* task) {
  const __u64 address = ReadCallWords(UserRegistersOf(task)).first_argument;
  __u32 word = 0;
  const void* const place = (const void*)WORD_BEFORE_FUTEX(address);
  return bpf_probe_read_user(&word, sizeof(word), place) == 0 && word == 0;
}

static __always_inline void BeginAbsence(const struct task_struct* task, bool is_preempted,
                                         __u64 now) {
  if (task->flags & kMakesNoCalls) return;
  struct Absence* const absence = FindAbsence(task->pid);
  if (!absence) return;
  const char letter = is_preempted ? 'R' : LetterOf(StateOf(task));
  const __u8 kind = KindOfCall(NumberOfCall(task));
  // The kernel's stack tells more of an uninterruptible sleep, but not which file a sync is of.
  absence->start = letter == 'S' || kind == kSyncCall ? now : 0;
  absence->tid = task->pid;
  absence->switches = CountSwitches(task);
  absence->state = letter;
  absence->is_in_sync = kind == kSyncCall;
  absence->futex_follows_zero = kind == kFutexCall && letter == 'S' && FutexFollowsZero(task);
}

static __always_inline void EndAbsence(const struct task_struct* task, __u64 now) {
  const __u32 tid = task->pid;
  struct Absence* const absence = FindAbsence(tid);
  if (!absence || absence->tid != tid || absence->start == 0) return;
  const __u64 start = absence->start;
  absence->start = 0;
  if (now - start < LONG_ABSENCE && !absence->is_in_sync) return;
  if (absence->switches != CountSwitches(task)) return;
  struct CallMessage message;
  StartMessage(kLongCall, tid, start, now, &message);
  message.state = absence->state;
  message.futex_follows_zero = absence->futex_follows_zero;
  if (DescribeCall((const void*)AddressOf(task), UserRegistersOf(task), &message))
    Send(&message, sizeof(message));
}

// Interrupts are off here, so the kernel never skips this program for another run of it.
SEC("tp_btf/sched_switch")
int OnSwitch(const __u64* arguments) {
  if (!state.has_started) return 0;
  const __u64 now = bpf_ktime_get_boot_ns();
  BeginAbsence((const void*)arguments[1], /*is_preempted=*/arguments[0] != 0, now);
  EndAbsence((const void*)arguments[2], now);
  return 0;
}

// Its messages go to whoever walks, and not into the ring.
SEC("iter/task")
int ListSleepers(const __u64* arguments) {
  struct seq_file* const output = *(struct seq_file* const*)arguments[0];
  const struct task_struct* const task = (const void*)arguments[1];
  if (!task || (task->flags & kMakesNoCalls)) return 0;
  const __u8 switches = CountSwitches(task);
  const __u64 now = bpf_ktime_get_boot_ns();
  const char letter = task->flags & kFrozenFlag ? 'T' : LetterOf(StateOf(task));
  if (letter == 'R') return 0;

  const void* const untyped_task = (const void*)AddressOf(task);
  const void* const registers = UserRegistersOf(task);
  struct CallMessage message;
  StartMessage(kFoundAsleep, task->pid, now, now, &message);
  message.state = letter;
  const bool is_in_call = letter != 'T' && DescribeCall(untyped_task, registers, &message);
  const struct CallWords words = ReadCallWords(registers);
  // Had it woken meanwhile, the registers might be another call's.
  if (LetterOf(StateOf(task)) == 'R' || CountSwitches(task) != switches) return 0;
  bpf_seq_write(output, &message, sizeof(message));

  if (!is_in_call || KindOfCall(words.number) != kReceiveCall) return 0;
  message.kind = kExchange;
  message.start = FindOpenExchange(untyped_task, words.first_argument, now);
  if (message.start != 0) bpf_seq_write(output, &message, sizeof(message));
  return 0;
}

static __always_inline int TellOfQuota(const void* registers, __u8 kind) {
  if (!state.has_started) return 0;
  const __u64 now = bpf_ktime_get_boot_ns();
  struct CallMessage message;
  StartMessage(kind, /*tid=*/0, now, now, &message);
  message.queue = WordAt((const void*)AddressOf(registers), constants.probed_argument_word);
  Send(&message, sizeof(message));
  return 0;
}

SEC("kprobe")
int OnThrottle(const void* registers) { return TellOfQuota(registers, kThrottled); }

SEC("kprobe")
int OnUnthrottle(const void* registers) { return TellOfQuota(registers, kUnthrottled); }
