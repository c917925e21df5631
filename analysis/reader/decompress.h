#ifndef TRACERD_ANALYSIS_READER_DECOMPRESS_H_
#define TRACERD_ANALYSIS_READER_DECOMPRESS_H_

#include <cstdint>
#include <string_view>

#include "analysis/model/region.h"

namespace tracerd {

enum class Codec {
  kDeflateOrGzip,
  kZstd,
  // Its window may have up to 2 GiB, as from `zstd --long=31`.
  kZstdFile,
};

struct Decompressed {
  enum class Outcome { kWhole, kDamaged, kTooLarge };
  Outcome outcome = Outcome::kWhole;
  // As much as came out, at the start of the region.
  std::string_view bytes;
  // Why it is kDamaged.
  std::string_view damage;
};

Decompressed Decompress(Codec codec, std::string_view input, uint64_t max_size, Region* out);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_READER_DECOMPRESS_H_
