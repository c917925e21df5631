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

// The same bytes as PutVarint, without a loop. It needs kMaxVarintSize bytes of room for any value.
inline char* PutVarintWide(char* out, uint64_t value) {
  if (value < 0x80) {
    *out = static_cast<char>(value);
    return out + 1;
  }
  // Spreads the low 56 bits to seven in each byte, halving the groups at each step.
  uint64_t spread = (value & 0xfffffff) | (value & 0xfffffff0000000) << 4;
  spread = (spread & 0x00003fff00003fff) | (spread & 0x0fffc0000fffc000) << 2;
  spread += spread & 0x3f803f803f803f80;
  constexpr uint64_t kContinues = 0x8080808080808080;
  if (value >> 56 != 0) {
    spread |= kContinues;
    std::memcpy(out, &spread, sizeof(spread));
    out[8] = static_cast<char>(value >> 56);
    out[9] = 1;
    return out + 9 + (value >> 63);
  }
  const int top_bit = 63 ^ std::countl_zero(spread);
  spread |= kContinues & ((uint64_t{1} << top_bit) - 1);
  std::memcpy(out, &spread, sizeof(spread));
  return out + top_bit / 8 + 1;
}

inline constexpr size_t kPaddedLengthSize = 4;

// Fills in the kPaddedLengthSize bytes that were left before a message of under 256 MiB.
inline void PutPaddedLength(char* length, const char* end) {
  const size_t size = end - length - kPaddedLengthSize;
  for (size_t i = 0; i < kPaddedLengthSize; ++i) {
    length[i] = static_cast<char>((size >> 7 * i & 0x7f) | (i + 1 < kPaddedLengthSize ? 0x80 : 0));
  }
}

// Returns the end of the varint, or null if it is cut off or too long.
inline const char* GetVarint(const char* in, const char* end, uint64_t* value) {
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

template <typename T>
T LoadUnaligned(const void* address) {
  T value;
  std::memcpy(&value, address, sizeof(T));
  return value;
}

}  // namespace tracerd

#endif  // TRACERD_PROTOS_VARINT_H_
