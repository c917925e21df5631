// How long a machine instruction is, and where the program goes on after it. Pure.
//
// That is all that it takes to find where a function returns. Of the disassemblers in Debian, only
// Capstone can be linked statically, and it would add megabytes to every tracerd.

#ifndef TRACERD_ELF_INSTRUCTIONS_H_
#define TRACERD_ELF_INSTRUCTIONS_H_

#include <cstdint>
#include <optional>
#include <span>

namespace tracerd {

struct Instruction {
  enum class Flow {
    // To the next instruction. A call does too.
    kGoesOn,
    kReturns,
    // To `target`.
    kJumps,
    // To `target`, or to the next instruction.
    kMayJump,
    // To the address that is stored at `target`.
    kJumpsThroughSlot,
    // To an address that is worked out at run time.
    kJumpsAnywhere,
    // It traps, or is marked as a jump within a `switch`.
    kStaysInFunction,
  };

  uint64_t size = 0;
  Flow flow = Flow::kGoesOn;
  uint64_t target = 0;
  // It may jump over the `lock` of the next instruction, as glibc does while it has one thread.
  bool skips_lock_prefix = false;
  // The kernel takes no uprobe on it.
  bool refuses_probe = false;
};

// In each call, `code` is what lies from `address` on.
struct InstructionSet {
  // Empty if the instruction is unknown, or cut short.
  std::optional<Instruction> (*decode)(std::span<const uint8_t> code, uint64_t address);
  // If the code only jumps through a slot, as a PLT's stubs do: the address of that slot.
  std::optional<uint64_t> (*slot_of_stub)(std::span<const uint8_t> code, uint64_t address);
  // Whether it is the beginning of a memset, which may have no symbol.
  bool (*begins_memset)(std::span<const uint8_t> code);
};

extern const InstructionSet kX64Instructions;
extern const InstructionSet kArm64Instructions;

}  // namespace tracerd

#endif  // TRACERD_ELF_INSTRUCTIONS_H_
