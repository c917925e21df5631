#include "daemon/output/compressor.h"

#include <zlib.h>
#include <zstd.h>

#include "protos/field_numbers.h"
#include "protos/wire_writer.h"

namespace tracerd {

Compressor::Compressor(const OutputSettings& settings) : zstd_level_(settings.zstd_level) {
  if (settings.compression == Compression::kZstd) zstd_.reset(ZSTD_createCCtx(), ZSTD_freeCCtx);
}

std::string Compressor::Compress(std::string_view packets) {
  if (scratch_.size() < packets.size()) scratch_.resize(packets.size());
  uLongf size = packets.size();
  bool has_fitted = false;
  if (zstd_) {
    size = ZSTD_compressCCtx(zstd_.get(), scratch_.data(), size, packets.data(), packets.size(),
                             zstd_level_);
    has_fitted = ZSTD_isError(size) == 0;
  } else {
    has_fitted = compress2(reinterpret_cast<Bytef*>(scratch_.data()), &size,
                           reinterpret_cast<const Bytef*>(packets.data()), packets.size(),
                           Z_BEST_SPEED) == Z_OK;
  }
  if (!has_fitted) return std::string(packets);
  WireWriter out;
  out.Message(fields::Trace::kPacket, [&] {
    out.Bytes(zstd_ ? fields::TracePacket::kZstdCompressedPackets
                    : fields::TracePacket::kCompressedPackets,
              {scratch_.data(), size});
  });
  return out.bytes().size() < packets.size() ? out.bytes() : std::string(packets);
}

}  // namespace tracerd
