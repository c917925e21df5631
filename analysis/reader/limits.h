// What a trace may hold. Past these, it is refused.

#ifndef TRACERD_ANALYSIS_READER_LIMITS_H_
#define TRACERD_ANALYSIS_READER_LIMITS_H_

#include <cstdint>

namespace tracerd {

inline constexpr uint64_t kMaxPacketSize = 256 << 20;
// Compressed packets may not hold compressed packets.
inline constexpr uint64_t kMaxDecompressedPacketSize = 64 << 20;
inline constexpr uint64_t kMaxEvents = 1'000'000'000;
inline constexpr uint32_t kMaxCpus = 8192;

// These three are for text.
inline constexpr uint64_t kMaxLineSize = 256 << 10;
inline constexpr uint64_t kMaxEventNames = 16'384;
// Of one event name. Further ones stay in the event's text alone.
inline constexpr uint64_t kMaxTextFields = 64;

constexpr uint64_t MaxDecompressedSize(uint64_t file_size) { return (256 << 20) + 200 * file_size; }

// Later times are damage. Below it, sums and differences of times cannot overflow.
inline constexpr uint64_t kMaxTimestamp = uint64_t{1} << 61;

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_READER_LIMITS_H_
