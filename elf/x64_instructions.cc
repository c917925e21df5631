// An x86-64 instruction is prefixes, an opcode, perhaps a ModRM byte with the address that it
// describes, and perhaps an immediate value. The opcode says which of those follow.

#include <algorithm>
#include <array>
#include <string_view>

#include "elf/instructions.h"

namespace tracerd {
namespace {

using Flow = Instruction::Flow;

// What follows each opcode, in rows of sixteen:
//   .  nothing                m  ModRM                  x  not an instruction that is known
//   b  one byte               B  ModRM and one byte     w  two bytes
//   z  two or four bytes      Z  ModRM and those        v  two, four or eight bytes
//   d  a four-byte distance   a  an absolute address    e  three bytes
//   t  as B for `test`, and else as m                   T  as Z for `test`, and else as m
constexpr std::string_view kPlainOperands =
    "mmmmbzxxmmmmbzxx"
    "mmmmbzxxmmmmbzxx"
    "mmmmbzxxmmmmbzxx"
    "mmmmbzxxmmmmbzxx"
    "xxxxxxxxxxxxxxxx"
    "................"
    "xxxmxxxxzZbB...."
    "bbbbbbbbbbbbbbbb"
    "BZxBmmmmmmmmmmmm"
    "..........x....."
    "aaaa....bz......"
    "bbbbbbbbvvvvvvvv"
    "BBw.xxBZe.xx.bxx"
    "mmmmxxx.mmmmmmmm"
    "bbbbbbbbddxb...."
    "x.xx..tT......mm";
// The same after the byte 0x0f.
constexpr std::string_view kEscapedOperands =
    "mmmmx.....x.xm.x"
    "mmmmmmmmmmmmmmmm"
    "xxxxxxxxmmmmmmmm"
    "......x.xxxxxxxx"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "BBBBmmm.xxxxmmmm"
    "dddddddddddddddd"
    "mmmmmmmmmmmmmmmm"
    "...mBmxx...mBmmm"
    "mmmmmmmmmmBmmmmm"
    "mmBmBBBm........"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm";

// Numbered as in the prefixes of vector instructions.
enum OpcodeMap { kPlain, kEscaped, kEscaped38, kEscaped3a, kHalfFloats = 5, kMoreHalfFloats };

constexpr size_t kLongestInstruction = 15;
constexpr uint8_t kRelativeToNextInstruction = 0x05;
constexpr uint8_t kLockPrefix = 0xf0;

class Decoder {
 public:
  explicit Decoder(std::span<const uint8_t> code) : code_(code) {}

  std::optional<Instruction> Decode(uint64_t address) {
    TakePrefixes();
    TakeOpcode();
    if (!TakeOperands() || size_ > std::min(code_.size(), kLongestInstruction)) return std::nullopt;
    const Flow flow = FindFlow();
    return Instruction{
        .size = size_,
        .flow = flow,
        .target = address + size_ + distance_,
        .skips_lock_prefix = flow == Flow::kMayJump && distance_ == 1 && Peek() == kLockPrefix};
  }

 private:
  // Past the end it gives zeros, and Decode refuses the whole.
  uint8_t Peek() const { return size_ < code_.size() ? code_[size_] : 0; }

  uint8_t Take() {
    const uint8_t byte = Peek();
    ++size_;
    return byte;
  }

  int32_t TakeFourBytes() {
    uint32_t value = 0;
    for (int shift = 0; shift < 32; shift += 8) value |= uint32_t{Take()} << shift;
    return static_cast<int32_t>(value);
  }

  void TakePrefixes() {
    constexpr std::string_view kPrefixes = "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3";
    while (kPrefixes.find(static_cast<char>(Peek())) != std::string_view::npos) {
      const uint8_t prefix = Take();
      has_short_operand_ |= prefix == 0x66;
      has_short_address_ |= prefix == 0x67;
      is_untracked_ |= prefix == 0x3e;
    }
    const bool has_rex = (Peek() & 0xf0) == 0x40;
    if (has_rex) has_long_operand_ = (Take() & 0x08) != 0;
    if (has_long_operand_) has_short_operand_ = false;
  }

  void TakeOpcode() {
    constexpr uint8_t kShortVex = 0xc5;
    constexpr uint8_t kLongVex = 0xc4;
    constexpr uint8_t kEvex = 0x62;
    opcode_ = Take();
    is_vector_ = opcode_ == kShortVex || opcode_ == kLongVex || opcode_ == kEvex;
    if (opcode_ == kShortVex) {
      map_ = kEscaped;
      size_ += 1;
    } else if (opcode_ == kLongVex) {
      map_ = Peek() & 0x1f;
      size_ += 2;
    } else if (opcode_ == kEvex) {
      map_ = Peek() & 0x07;
      size_ += 3;
    } else if (opcode_ == 0x0f) {
      map_ = Peek() == 0x38 ? kEscaped38 : Peek() == 0x3a ? kEscaped3a : kEscaped;
      if (map_ != kEscaped) size_ += 1;
    } else {
      return;
    }
    opcode_ = Take();
  }

  // As a letter of the tables.
  char FindOperands() const {
    constexpr uint8_t kZeroUpperHalves = 0x77;
    switch (map_) {
      case kPlain:
        return is_vector_ ? 'x' : kPlainOperands[opcode_];
      case kEscaped:
        if (!is_vector_ || opcode_ == kZeroUpperHalves) return kEscapedOperands[opcode_];
        return kEscapedOperands[opcode_] == 'B' ? 'B' : 'm';
      case kEscaped3a:
        return 'B';
      case kEscaped38:
      case kHalfFloats:
      case kMoreHalfFloats:
        return 'm';
      default:
        return 'x';
    }
  }

  void TakeModRm() {
    const uint8_t byte = Take();
    const int mode = byte >> 6;
    extension_ = (byte >> 3) & 7;
    is_relative_ = (byte & 0xc7) == kRelativeToNextInstruction;
    if (mode == 3) return;
    const bool has_index_byte = (byte & 7) == 4;
    const int base = has_index_byte ? Take() & 7 : byte & 7;
    if (mode == 1) size_ += 1;
    if (mode == 2 || (mode == 0 && base == 5)) distance_ = TakeFourBytes();
  }

  bool TakeOperands() {
    const char operands = FindOperands();
    if (std::string_view("mBZtT").find(operands) != std::string_view::npos) TakeModRm();
    const size_t operand_size = has_short_operand_ ? 2 : 4;
    const bool is_test = extension_ < 2;
    switch (operands) {
      case '.':
        return true;
      case 'm':
        // AMD's XOP instructions begin as `pop` does.
        return map_ != kPlain || opcode_ != 0x8f || extension_ == 0;
      case 'b':
      case 'B':
        distance_ = static_cast<int8_t>(Take());  // NOLINT(bugprone-signed-char-misuse)
        return true;
      case 'd':
        distance_ = TakeFourBytes();
        // Intel and AMD differ on its size then.
        return !has_short_operand_;
      case 'w':
        return Skip(2);
      case 'e':
        return Skip(3);
      case 'z':
      case 'Z':
        return Skip(operand_size);
      case 'v':
        return Skip(has_long_operand_ ? 8 : operand_size);
      case 'a':
        return Skip(has_short_address_ ? 4 : 8);
      case 't':
        return Skip(is_test ? 1 : 0);
      case 'T':
        return Skip(is_test ? operand_size : 0);
      default:
        return false;
    }
  }

  bool Skip(size_t count) {
    size_ += count;
    return true;
  }

  Flow FindFlow() const {
    if (is_vector_) return Flow::kGoesOn;
    if (map_ == kEscaped && (opcode_ & 0xf0) == 0x80) return Flow::kMayJump;  // jcc
    if (map_ == kEscaped && opcode_ == 0x0b) return Flow::kStaysInFunction;   // ud2
    if (map_ != kPlain) return Flow::kGoesOn;
    if (opcode_ == 0xc2 || opcode_ == 0xc3) return Flow::kReturns;
    if (opcode_ == 0xe9 || opcode_ == 0xeb) return Flow::kJumps;
    if ((opcode_ & 0xf0) == 0x70 || (opcode_ & 0xfc) == 0xe0) return Flow::kMayJump;  // jcc, loop
    if (opcode_ == 0xcc || opcode_ == 0xf4) return Flow::kStaysInFunction;            // int3, hlt
    const bool is_indirect_jump = opcode_ == 0xff && extension_ == 4;
    if (!is_indirect_jump) return Flow::kGoesOn;
    if (is_untracked_) return Flow::kStaysInFunction;
    return is_relative_ ? Flow::kJumpsThroughSlot : Flow::kJumpsAnywhere;
  }

  const std::span<const uint8_t> code_;
  // Of what has been taken so far.
  size_t size_ = 0;
  bool has_short_operand_ = false;
  bool has_long_operand_ = false;
  bool has_short_address_ = false;
  // `notrack`, which compilers put only on the jump of a `switch`.
  bool is_untracked_ = false;
  bool is_vector_ = false;
  int map_ = kPlain;
  uint8_t opcode_ = 0;
  // The part of ModRM that tells instructions with one opcode apart.
  int extension_ = 0;
  bool is_relative_ = false;
  // From the end of the instruction to its target, if it has one.
  int64_t distance_ = 0;
};

std::optional<Instruction> Decode(std::span<const uint8_t> code, uint64_t address) {
  return Decoder(code).Decode(address);
}

std::optional<uint64_t> SlotOfStub(std::span<const uint8_t> code, uint64_t address) {
  constexpr std::array<uint8_t, 4> kEndBranch = {0xf3, 0x0f, 0x1e, 0xfa};
  const bool is_marked = std::ranges::mismatch(kEndBranch, code).in1 == kEndBranch.end();
  const size_t start = is_marked ? kEndBranch.size() : 0;
  const std::optional<Instruction> jump = Decode(code.subspan(start), address + start);
  if (!jump || jump->flow != Flow::kJumpsThroughSlot) return std::nullopt;
  return jump->target;
}

// Here it is always reached by its name.
bool BeginsMemset(std::span<const uint8_t> /*code*/) { return false; }

}  // namespace

const InstructionSet kX64Instructions = {Decode, SlotOfStub, BeginsMemset};

}  // namespace tracerd
