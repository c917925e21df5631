// Every arm64 instruction is one word, and a few of its bits say which it is.

#include <cstring>

#include "elf/instructions.h"

namespace tracerd {
namespace {

using Flow = Instruction::Flow;

constexpr size_t kSize = sizeof(uint32_t);

struct Pattern {
  bool Matches(uint32_t word) const { return (word & mask) == bits; }

  uint32_t mask;
  uint32_t bits;
};

struct Branch {
  Pattern pattern;
  Flow flow;
  // Where the word has the distance to its target, in instructions.
  int first_bit = 0;
  int bit_count = 0;
};

constexpr Branch kBranches[] = {{{0xfffffc1f, 0xd65f0000}, Flow::kReturns},         // ret
                                {{0xfffffbff, 0xd65f0bff}, Flow::kReturns},         // retaa, retab
                                {{0xfc000000, 0x14000000}, Flow::kJumps, 0, 26},    // b
                                {{0xff000000, 0x54000000}, Flow::kMayJump, 5, 19},  // b.cond
                                {{0x7e000000, 0x34000000}, Flow::kMayJump, 5, 19},  // cbz, cbnz
                                {{0x7e000000, 0x36000000}, Flow::kMayJump, 5, 14},  // tbz, tbnz
                                {{0xfefff000, 0xd61f0000}, Flow::kJumpsAnywhere},  // br, braa, brab
                                {{0xffe0001f, 0xd4200000}, Flow::kStaysInFunction},   // brk
                                {{0xffff0000, 0x00000000}, Flow::kStaysInFunction}};  // udf

// retaa, braa and their like. The kernel can neither step over them nor imitate them.
constexpr Pattern kAuthenticatedBranch = {0xfe000800, 0xd6000800};

// Zero past the end.
uint32_t WordAt(std::span<const uint8_t> code, size_t index) {
  uint32_t word = 0;
  if (code.size() >= (index + 1) * kSize) std::memcpy(&word, &code[index * kSize], kSize);
  return word;
}

int64_t SignedField(uint32_t word, int first_bit, int bit_count) {
  return static_cast<int32_t>(word << (32 - first_bit - bit_count)) >> (32 - bit_count);
}

std::optional<Instruction> Decode(std::span<const uint8_t> code, uint64_t address) {
  if (code.size() < kSize || address % kSize != 0) return std::nullopt;
  const uint32_t word = WordAt(code, 0);
  for (const Branch& branch : kBranches) {
    if (!branch.pattern.Matches(word)) continue;
    const int64_t distance =
        branch.bit_count == 0 ? 0 : SignedField(word, branch.first_bit, branch.bit_count);
    return Instruction{.size = kSize,
                       .flow = branch.flow,
                       .target = address + static_cast<uint64_t>(distance) * kSize,
                       .refuses_probe = kAuthenticatedBranch.Matches(word)};
  }
  return Instruction{kSize};
}

std::optional<uint64_t> SlotOfStub(std::span<const uint8_t> code, uint64_t address) {
  constexpr Pattern kLandingPad = {0xffffffff, 0xd503245f};    // bti c
  constexpr Pattern kFindPage = {0x9f00001f, 0x90000010};      // adrp x16, PAGE
  constexpr Pattern kLoadFromSlot = {0xffc003ff, 0xf9400211};  // ldr x17, [x16, OFFSET]
  constexpr uint64_t kPageSize = 4096;
  const size_t first = kLandingPad.Matches(WordAt(code, 0)) ? 1 : 0;
  const uint32_t find_page = WordAt(code, first);
  const uint32_t load = WordAt(code, first + 1);
  if (!kFindPage.Matches(find_page) || !kLoadFromSlot.Matches(load)) return std::nullopt;
  const int64_t pages = SignedField(find_page, 5, 19) * 4 + ((find_page >> 29) & 3);
  const uint64_t page = (address + first * kSize) / kPageSize + static_cast<uint64_t>(pages);
  return page * kPageSize + ((load >> 10) & 0xfff) * sizeof(uint64_t);
}

// glibc's calloc jumps straight to one of its several. They first fill a vector with the byte.
bool BeginsMemset(std::span<const uint8_t> code) {
  constexpr Pattern kHint = {0xfffff01f, 0xd503201f};        // nop, bti
  constexpr Pattern kSpreadByte = {0xffffffff, 0x4e010c20};  // dup v0.16b, w1
  return kSpreadByte.Matches(WordAt(code, kHint.Matches(WordAt(code, 0)) ? 1 : 0));
}

}  // namespace

const InstructionSet kArm64Instructions = {Decode, SlotOfStub, BeginsMemset};

}  // namespace tracerd
