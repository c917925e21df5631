// The system call that a thread is in, from the registers that the kernel saved as it began.

#ifndef TRACERD_PROBES_BPF_CALLS_BPF_H_
#define TRACERD_PROBES_BPF_CALLS_BPF_H_

#include "probes/bpf/common.bpf.h"
#include "probes/bpf/descriptors.bpf.h"
#include "probes/bpf/user_registers.bpf.h"

const volatile struct CallConstants constants;

struct task_struct {
  unsigned int flags;
  int pid;
  int tgid;
  unsigned long nvcsw;
  unsigned long nivcsw;
  unsigned long min_flt;
  unsigned long maj_flt;
  __u64 utime;
  __u64 stime;
} KERNEL_STRUCT;

// The kernel's threads, and io_uring's (PF_IO_WORKER), which have a copy of their parent's
// registers.
enum { kMakesNoCalls = kIsKernelThread | 0x10 };

// Both architectures keep these two side by side. In an interrupt or a fault, the number is -1.
struct CallWords {
  __u64 first_argument;
  __s32 number;
};

static __always_inline struct CallWords ReadCallWords(const void* registers) {
  struct CallWords words = {};
  bpf_probe_read_kernel(&words, sizeof(words),
                        (const __u64*)registers + constants.first_argument_word);
  return words;
}

// The verifier needs the mask, and the table's last entry is no call.
static __always_inline __u8 KindOfCall(__u32 number) {
  return constants.kinds[(number < kMostCalls ? number : kMostCalls - 1) & (kMostCalls - 1)];
}

// A 32-bit program's calls have other numbers.
static __always_inline bool IsNative(const void* registers) {
  const __u64 mode = WordAt(registers, constants.mode_word);
  return (mode & constants.mode_mask) == constants.native_mode;
}

// A thread that is frozen or preempted on its way out of a call still has that call's number.
static __always_inline bool IsInCall(const void* registers, struct CallWords words) {
  const __s64 kNoSuchCall = -38;
  const __u64 before_result =
      constants.result_replaces_argument ? words.first_argument : kNoSuchCall;
  return words.number >= 0 && WordAt(registers, constants.result_word) == before_result &&
         IsNative(registers);
}

static __always_inline void StartMessage(__u8 kind, __u32 tid, __u64 start, __u64 time,
                                         struct CallMessage* message) {
  __builtin_memset(message, 0, sizeof(*message));
  message->kind = kind;
  message->number = kNoCall;
  message->cpu = bpf_get_smp_processor_id();
  message->tid = tid;
  message->start = start;
  message->time = time;
}

// Leaves the message as it is, and returns false, if the thread is in no call that can be told.
static __always_inline bool DescribeCall(const void* task, const void* registers,
                                         struct CallMessage* message) {
  const struct CallWords words = ReadCallWords(registers);
  if (!IsInCall(registers, words)) return false;
  message->number = words.number;
  const __u8 kind = KindOfCall(words.number);
  if (kind == kFutexCall) {
    message->futex_address = words.first_argument;
    message->futex_operation = WordAt(registers, constants.second_argument_word);
    message->futex_value = WordAt(registers, constants.third_argument_word);
  } else if (kind != kOtherCall && kind != kCloseCall) {
    DescribeFile(FindFile(task, words.first_argument), &message->object);
  }
  return true;
}

#endif  // TRACERD_PROBES_BPF_CALLS_BPF_H_
