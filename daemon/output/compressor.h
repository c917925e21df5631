#ifndef TRACERD_DAEMON_OUTPUT_COMPRESSOR_H_
#define TRACERD_DAEMON_OUTPUT_COMPRESSOR_H_

#include <memory>
#include <string>
#include <string_view>

#include "config/settings.h"

struct ZSTD_CCtx_s;

namespace tracerd {

// Wraps whole packets in one compressed packet.
class Compressor {
 public:
  explicit Compressor(const OutputSettings& settings);

  // Never longer than `packets`: those that do not shrink come back as they are.
  std::string Compress(std::string_view packets);

 private:
  const int zstd_level_;
  // Null for deflate.
  std::shared_ptr<ZSTD_CCtx_s> zstd_;
  std::string scratch_;
};

}  // namespace tracerd

#endif  // TRACERD_DAEMON_OUTPUT_COMPRESSOR_H_
