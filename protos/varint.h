// Protobuf's wire primitives on raw memory. The caller provides the room.

#ifndef TRACERD_PROTOS_VARINT_H_
#define TRACERD_PROTOS_VARINT_H_

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace tracerd {

static_assert(std::endian::native == std::endian::little, "tracerd needs a little-endian machine");

enum class WireType : uint8_t { kVarint = 0, kFixed64 = 1, kBytes = 2, kFixed32 = 5 };

inline constexpr size_t kMaxVarintSize = 10;

template <typename T>
T LoadUnaligned(const void* address) {
  T value;
  std::memcpy(&value, address, sizeof(T));
  return value;
}

constexpr uint32_t MakeTag(uint32_t field, WireType type) {
  return field << 3 | static_cast<uint32_t>(type);
}

constexpr size_t VarintSize(uint64_t value) { return (std::bit_width(value | 1) * 9 + 64) / 64; }

// Returns the end of what it wrote.
inline char* PutVarint(char* out, uint64_t value) {
  while (value >= 0x80) {
    *out++ = static_cast<char>(value | 0x80);
    value >>= 7;
  }
  *out++ = static_cast<char>(value);
  return out;
}

// Spreads the low 56 bits to seven in each byte, halving the groups at each step.
inline uint64_t SpreadByShifts(uint64_t value) {
  uint64_t spread = (value & 0xfffffff) | (value & 0xfffffff0000000) << 4;
  spread = (spread & 0x00003fff00003fff) | (spread & 0x0fffc0000fffc000) << 2;
  return spread + (spread & 0x3f803f803f803f80);
}

inline constexpr uint64_t kContinuationBits = 0x8080808080808080;

#ifdef __x86_64__
// AMD's families before Zen 3 take hundreds of cycles for BMI2's PDEP.
inline const bool kHasQuickDeposit = __builtin_cpu_supports("bmi2") &&
                                     !__builtin_cpu_is("amdfam15h") &&
                                     !__builtin_cpu_is("amdfam17h");
#endif

inline uint64_t Spread(uint64_t value) {
#ifdef __x86_64__
  if (kHasQuickDeposit) [[likely]] {
    // The intrinsic would need all its callers compiled twice. Volatile keeps it under the test.
    asm volatile("pdep %2, %1, %0" : "=r"(value) : "r"(value), "r"(~kContinuationBits));
    return value;
  }
#endif
  return SpreadByShifts(value);
}

// The same bytes as PutVarint, without a loop. It needs kMaxVarintSize bytes of room for any value.
[[gnu::always_inline]] inline char* PutVarintWide(char* out, uint64_t value) {
  if (value < 0x80) [[likely]] {
    *out = static_cast<char>(value);
    return out + 1;
  }
  const uint64_t spread = Spread(value);
  const uint64_t continued = spread | kContinuationBits;
  std::memcpy(out, &continued, sizeof(continued));
  if (value >> 56 != 0) [[unlikely]] {
    out[8] = static_cast<char>(value >> 56);
    out[9] = 1;
    return out + 9 + (value >> 63);
  }
  const unsigned top_bit = 63 ^ __builtin_clzll(spread);
  out += top_bit / 8;
  *out = static_cast<char>(spread >> (top_bit & 56));
  return out + 1;
}

inline constexpr size_t kPaddedLengthSize = 4;

// Fills in the kPaddedLengthSize bytes that were left before a message of under 256 MiB.
inline void PutPaddedLength(char* length, const char* end) {
  const size_t size = end - length - kPaddedLengthSize;
  for (size_t i = 0; i < kPaddedLengthSize; ++i) {
    length[i] = static_cast<char>((size >> 7 * i & 0x7f) | (i + 1 < kPaddedLengthSize ? 0x80 : 0));
  }
}

// The reverse of Spread. It ignores the top bit of each byte.
inline uint64_t Gather(uint64_t bytes) {
  bytes = (bytes & 0x007f007f007f007f) | (bytes & 0x7f007f007f007f00) >> 1;
  bytes = (bytes & 0x00003fff00003fff) | (bytes & 0x3fff00003fff0000) >> 2;
  return (bytes & 0xfffffff) | (bytes >> 32) << 28;
}

// Returns the end of the varint, or null if it is cut off or too long.
inline const char* GetVarint(const char* in, const char* end, uint64_t* value) {
  if (in < end && (*in & 0x80) == 0) [[likely]] {
    *value = static_cast<uint8_t>(*in);
    return in + 1;
  }
  if (end - in >= 8) {
    const auto word = LoadUnaligned<uint64_t>(in);
    if (const uint64_t last_bytes = ~word & kContinuationBits; last_bytes != 0) {
      *value = Gather(word & (last_bytes ^ (last_bytes - 1)));
      return in + std::countr_zero(last_bytes) / 8 + 1;
    }
  }
  uint64_t result = 0;
  for (int shift = 0; shift < 70 && in < end; shift += 7) {
    const auto byte = static_cast<uint8_t>(*in++);
    result |= static_cast<uint64_t>(byte & 0x7f) << shift;
    if (byte < 0x80) {
      *value = result;
      return in;
    }
  }
  return nullptr;
}

}  // namespace tracerd

#endif  // TRACERD_PROTOS_VARINT_H_
