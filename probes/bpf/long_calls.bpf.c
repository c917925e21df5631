// Tells what a thread's long waits were in.
//
// It looks only at the ends of system calls. A *stretch* is a thread's time from one of those to
// the next. Any interruptible sleep in a stretch was in the call that ends it, so that call is told
// of if the stretch was long. Nearly all are short, and cost a reading of the clock.
//
// A wait for another program's answer is often in a call that names no socket, such as epoll_wait.
// So it also keeps the direction of each descriptor's last transfer. An *exchange* is the time
// until that turns round: from a client's request to the reply, as either side sees it.

#include "probes/bpf/common.bpf.h"
#include "probes/bpf/descriptors.bpf.h"

const volatile struct CallConstants constants;

// A power of two. Two threads or descriptors that share a slot only make each other unknown.
enum { kSlots = 1 << 16 };

#define LONG_STRETCH (NANOS_PER_SECOND / 1000)
#define LONG_EXCHANGE (NANOS_PER_SECOND / 200)
// The kernel counts its own time in ticks, so less says little.
#define LONG_KERNEL_TIME (NANOS_PER_SECOND / 20)

struct Thread {
  __u32 tid;
  __u64 last_return;
  // The rest is less than a long stretch older than that.
  __u64 counted_at;
  __u64 sleeps;
  __u64 faults;
  __u64 kernel_time;
};

struct Transfer {
  __u32 pid;
  __u32 descriptor;
  __u32 tid;
  __u32 kind;
  __u64 time;
};

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, kSlots);
  __type(key, __u32);
  __type(value, struct Thread);
} threads SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, kSlots);
  __type(key, __u32);
  __type(value, struct Transfer);
} transfers SEC(".maps");

// Both architectures keep these two side by side.
struct CallWords {
  __u64 first_argument;
  __s32 number;
};

struct Call {
  const void* registers;
  __u64 time;
  __u64 ids;
  __s64 result;
  struct CallWords words;
  __u32 kind;
};

// A 32-bit program's calls have other numbers.
static __always_inline bool IsNative(const struct Call* call) {
  const __u64 mode = WordAt(call->registers, constants.mode_word);
  return (mode & constants.mode_mask) == constants.native_mode;
}

static __always_inline struct CallMessage* StartMessage(const struct Call* call, __u8 kind,
                                                        __u64 start) {
  struct CallMessage* const message = bpf_ringbuf_reserve(&ring, sizeof(*message), 0);
  if (!message) {
    CountLoss();
    return NULL;
  }
  __builtin_memset(message, 0, sizeof(*message));
  message->kind = kind;
  message->number = call->words.number;
  message->cpu = bpf_get_smp_processor_id();
  message->pid = call->ids >> 32;
  message->tid = call->ids;
  message->start = start;
  message->time = call->time;
  message->result = call->result;
  return message;
}

// glibc's condition variables count their waiters just before the word that they wait on. Its
// semaphores and rwlocks have zero there.
static __always_inline void DescribeFutex(const struct Call* call, struct CallMessage* message) {
  __u32 word_before = 0;
  message->futex_address = call->words.first_argument;
  message->futex_operation = WordAt(call->registers, constants.second_argument_word);
  message->futex_value = WordAt(call->registers, constants.third_argument_word);
  bpf_probe_read_user(&word_before, sizeof(word_before),
                      (const void*)((call->words.first_argument & ~7ULL) - sizeof(word_before)));
  message->futex_follows_zero = word_before == 0;
}

static __always_inline void EndStretch(const struct Call* call, struct Thread* thread) {
  const struct task_struct* const task = (const void*)bpf_get_current_task();
  const struct Thread before = *thread;
  thread->tid = call->ids;
  thread->counted_at = call->time;
  thread->sleeps = BPF_CORE_READ(task, nvcsw);
  thread->faults = BPF_CORE_READ(task, min_flt) + BPF_CORE_READ(task, maj_flt);
  thread->kernel_time = BPF_CORE_READ(task, stime);

  const __u64 kernel_time = thread->kernel_time - before.kernel_time;
  const bool has_waited =
      thread->sleeps != before.sleeps && call->time - before.last_return >= LONG_STRETCH;
  const bool is_wanted = has_waited || kernel_time >= LONG_KERNEL_TIME || call->kind == kSyncCall;
  if (before.tid != thread->tid || !is_wanted || !IsNative(call)) return;
  struct CallMessage* const message = StartMessage(call, kLongCall, before.last_return);
  if (!message) return;
  message->kernel_time = kernel_time;
  message->faults = thread->faults - before.faults;
  if (call->kind == kFutexCall) {
    DescribeFutex(call, message);
  } else if (call->kind != kOtherCall && call->kind != kCloseCall) {
    DescribeFile(FindFile(call->words.first_argument), &message->object);
  }
  bpf_ringbuf_submit(message, WakeupFlag());
}

// The other turn is a server's wait for the next request, or a client's pause.
static __always_inline void EndExchange(const struct Call* call, __u64 start) {
  const struct file* const file = FindFile(call->words.first_argument);
  const __u8 wanted_role = call->kind == kSendCall ? kServerEnd : kClientEnd;
  if (FindRole(file) != wanted_role || !IsNative(call)) return;
  struct CallMessage* const message = StartMessage(call, kExchange, start);
  if (!message) return;
  DescribeFile(file, &message->object);
  bpf_ringbuf_submit(message, WakeupFlag());
}

static __always_inline void NoteTransfer(const struct Call* call) {
  const __u32 kSpread = 40503;
  const struct Transfer now = {call->ids >> 32, call->words.first_argument, call->ids, call->kind,
                               call->time};
  const __u32 slot = (now.pid * kSpread + now.descriptor) & (kSlots - 1);
  struct Transfer* const last = bpf_map_lookup_elem(&transfers, &slot);
  if (!last) return;
  const bool turns_round = (last->kind == kSendCall && now.kind == kReceiveCall) ||
                           (last->kind == kReceiveCall && now.kind == kSendCall);
  if (turns_round && now.time - last->time >= LONG_EXCHANGE && last->pid == now.pid &&
      last->tid == now.tid && last->descriptor == now.descriptor)
    EndExchange(call, last->time);
  *last = now;
}

SEC("raw_tp/sys_exit")
int OnReturn(const __u64* arguments) {
  if (!state.has_started) return 0;
  struct Call call = {.registers = (const void*)arguments[0],
                      .time = bpf_ktime_get_boot_ns(),
                      .ids = bpf_get_current_pid_tgid(),
                      .result = arguments[1]};
  bpf_probe_read_kernel(&call.words, sizeof(call.words),
                        (const __u64*)call.registers + constants.first_argument_word);
  // The verifier needs the mask, and the table's last entry is no call.
  const __u32 number = call.words.number;
  call.kind = constants.kinds[(number < kMostCalls ? number : kMostCalls - 1) & (kMostCalls - 1)];

  const bool has_transferred =
      call.result > 0 && (call.kind == kSendCall || call.kind == kReceiveCall);
  if (has_transferred || call.kind == kCloseCall) NoteTransfer(&call);

  const __u32 tid = call.ids;
  const __u32 slot = tid & (kSlots - 1);
  struct Thread* const thread = bpf_map_lookup_elem(&threads, &slot);
  if (!thread) return 0;
  if (thread->tid != tid || call.time - thread->counted_at >= LONG_STRETCH ||
      call.kind == kSyncCall)
    EndStretch(&call, thread);
  thread->last_return = call.time;
  return 0;
}

static __always_inline int TellOfQuota(const void* registers, __u8 kind) {
  if (!state.has_started) return 0;
  const struct Call call = {.time = bpf_ktime_get_boot_ns()};
  struct CallMessage* const message = StartMessage(&call, kind, call.time);
  if (!message) return 0;
  message->queue = WordAt((const void*)AddressOf(registers), constants.probed_argument_word);
  bpf_ringbuf_submit(message, WakeupFlag());
  return 0;
}

SEC("kprobe")
int OnThrottle(const void* registers) { return TellOfQuota(registers, kThrottled); }

SEC("kprobe")
int OnUnthrottle(const void* registers) { return TellOfQuota(registers, kUnthrottled); }
