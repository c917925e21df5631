#include "probes/stacks/raw_stack.h"

#include <array>

#include "protos/varint.h"

namespace tracerd {
namespace {

#ifdef __aarch64__

// The kernel, perf and DWARF all begin with x0 to x30 and sp.
constexpr RegisterLayout kLayout = {.size = 34,
                                    .pc = 32,
                                    .stack_pointer = 31,
                                    .return_address = 30,
                                    .result = 0,
                                    .arguments = {0, 1, 2, 3}};
constexpr uint64_t kPerfMask = (uint64_t{1} << 33) - 1;
constexpr size_t kPerfPc = 32;
constexpr std::array<uint8_t, 32> kFromKernel = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                                 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                                 22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
constexpr auto kFromPerf = kFromKernel;

bool Is64Bit(std::span<const __u64> registers) {
  constexpr size_t kState = 33;
  constexpr uint64_t kAarch32Mode = 0x10;
  return (registers[kState] & kAarch32Mode) == 0;
}

void Return(unwinder::Stack* stack) { stack->set_pc(stack->registers(kLayout.return_address)); }

#else

constexpr RegisterLayout kLayout = {
    .size = 21, .pc = 16, .stack_pointer = 19, .result = 10, .arguments = {14, 13, 12, 11}};
// ax, bx, cx, dx, si, di, bp, sp and ip, and then r8 to r15.
constexpr uint64_t kPerfMask = 0xff01ff;
constexpr size_t kPerfPc = 8;
// DWARF's order is ax, dx, cx, bx, si, di, bp, sp, r8 to r15 and ip.
constexpr std::array<uint8_t, 17> kFromKernel = {10, 12, 11, 5, 13, 14, 4, 19, 9,
                                                 8,  7,  6,  3, 2,  1,  0, 16};
constexpr std::array<uint8_t, 17> kFromPerf = {0,  3,  2,  1,  4,  5,  6,  7, 9,
                                               10, 11, 12, 13, 14, 15, 16, 8};

bool Is64Bit(std::span<const __u64> registers) {
  constexpr size_t kCodeSegment = 17;
  constexpr uint16_t kUserCode64 = 0x33;
  return static_cast<uint16_t>(registers[kCodeSegment]) == kUserCode64;
}

void Return(unwinder::Stack* stack) {
  constexpr int kStackPointer = 7;
  constexpr int kPc = 16;
  stack->set_pc(LoadUnaligned<uint64_t>(stack->memory().data()));
  stack->set_registers(kPc, stack->pc());
  stack->set_registers(kStackPointer, stack->registers(kStackPointer) + sizeof(uint64_t));
  stack->mutable_memory()->erase(0, sizeof(uint64_t));
}

#endif

}  // namespace

bool CanUnwind() {
#if defined(__aarch64__) || defined(__x86_64__)
  return true;
#else
  return false;
#endif
}

RegisterLayout OwnRegisterLayout() { return kLayout; }

uint64_t PerfRegisterMask() { return kPerfMask; }

void SetKernelRegisters(std::span<const __u64, kMostRegisters> registers, unwinder::Stack* stack) {
  if (!Is64Bit(registers)) return;
  stack->set_pc(registers[kLayout.pc]);
  for (const uint8_t index : kFromKernel) stack->add_registers(registers[index]);
}

void SetPerfRegisters(std::span<const uint64_t> registers, unwinder::Stack* stack) {
  stack->set_pc(registers[kPerfPc]);
  for (const uint8_t index : kFromPerf) stack->add_registers(registers[index]);
}

void ReturnToCaller(unwinder::Stack* stack) {
  if (stack->registers().empty() || stack->memory().size() < sizeof(uint64_t)) return;
  Return(stack);
  stack->set_has_returned(true);
}

}  // namespace tracerd
