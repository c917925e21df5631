// A stack as the kernel hands it over. It goes to the unwinder, and never into a trace.

#ifndef TRACERD_PROBES_STACKS_RAW_STACK_H_
#define TRACERD_PROBES_STACKS_RAW_STACK_H_

#include <cstdint>
#include <span>
#include <vector>

#include "probes/bpf/messages.h"
#include "protos/unwinder.pb.h"

namespace tracerd {

struct RawStack {
  // Roughly, in bytes.
  size_t size() const {
    return sizeof(*this) + user.memory().size() + kernel.size() * sizeof(uint64_t);
  }

  int32_t pid = 0;
  // Addresses, from the leaf.
  std::vector<uint64_t> kernel;
  bool is_kernel_interrupted = false;
  // If it should have a user part and `user` has no registers, that was lost.
  bool has_user_part = false;
  unwinder::Stack user;
};

// Whether this build can unwind the processes of its machine.
bool CanUnwind();
// Of the kernel's struct pt_regs.
RegisterLayout OwnRegisterLayout();
// The registers to ask perf for.
uint64_t PerfRegisterMask();

// It leaves the stack without registers if they are those of a 32-bit process.
void SetKernelRegisters(std::span<const __u64, kMostRegisters> registers, unwinder::Stack* stack);
void SetPerfRegisters(std::span<const uint64_t> registers, unwinder::Stack* stack);
// For a stack that was taken at a function's last instruction. Its caller becomes the leaf.
void ReturnToCaller(unwinder::Stack* stack);

}  // namespace tracerd

#endif  // TRACERD_PROBES_STACKS_RAW_STACK_H_
