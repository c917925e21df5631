// The registers that a thread had when it last entered the kernel.

#ifndef TRACERD_PROBES_BPF_USER_REGISTERS_BPF_H_
#define TRACERD_PROBES_BPF_USER_REGISTERS_BPF_H_

#include "probes/bpf/common.bpf.h"

struct vm_struct {
  unsigned long size;
  unsigned int nr_pages;
} KERNEL_STRUCT;

struct pt_regs {
} KERNEL_STRUCT;

struct task_struct___stack {
  void* stack;
  struct vm_struct* stack_vm_area;
} KERNEL_STRUCT;

// They lie at the top of the thread's kernel stack. Where that cannot be found, the kernel refuses
// a program that may come here. The verifier must know the pointer for a task's.
static __always_inline const void* UserRegistersOf(const void* typed_task) {
  if (HAS_HELPER(task_pt_regs))
    return (const void*)AddressOf((const void*)bpf_task_pt_regs((void*)typed_task));
  const struct task_struct___stack* const task = typed_task;
  const struct vm_struct* const area = BPF_CORE_READ(task, stack_vm_area);
  const __u64 pages = BPF_CORE_READ(area, nr_pages);
  // The area's size counts a guard page.
  const __u64 page_size = BPF_CORE_READ(area, size) / (pages + 1);
  return BPF_CORE_READ(task, stack) + pages * page_size - bpf_core_type_size(struct pt_regs);
}

// Those of the running thread.
static __always_inline const void* FindUserRegisters(void) {
  if (HAS_HELPER(task_pt_regs)) return UserRegistersOf(bpf_get_current_task_btf());
  return UserRegistersOf((const void*)bpf_get_current_task());
}

#endif  // TRACERD_PROBES_BPF_USER_REGISTERS_BPF_H_
