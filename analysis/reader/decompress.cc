#include "analysis/reader/decompress.h"

#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <span>

namespace tracerd {
namespace {

using Outcome = Decompressed::Outcome;
using ZstdContext = std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)>;
// What damage ended a stream.
using End = std::string_view;

constexpr End kNoDamage;
constexpr End kCutOff = "it is cut off";

// `step(&room)` fills the start of the room and takes that off, until it returns an end.
template <typename Step>
Decompressed Fill(uint64_t max_size, Region* out, Step step) {
  constexpr size_t kStepSize = 1 << 20;
  for (size_t size = 0; size <= max_size;) {
    if (out->size() < size + kStepSize) out->Grow(size + size / 2 + kStepSize);
    std::span<char> room(out->data() + size, kStepSize);
    const std::optional<End> end = step(&room);
    size += kStepSize - room.size();
    if (end && size <= max_size)
      return {*end == kNoDamage ? Outcome::kWhole : Outcome::kDamaged, {out->data(), size}, *end};
  }
  return {Outcome::kTooLarge};
}

Decompressed Inflate(std::string_view input, uint64_t max_size, Region* out) {
  constexpr int kEitherHeader = 32;
  z_stream stream{};
  if (inflateInit2(&stream, MAX_WBITS + kEitherHeader) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> cleanup(&stream, inflateEnd);
  return Fill(max_size, out, [&](std::span<char>* room) -> std::optional<End> {
    stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input.data()));
    const uInt offered = stream.avail_in = std::min<size_t>(input.size(), 1 << 30);
    stream.next_out = reinterpret_cast<Bytef*>(room->data());
    stream.avail_out = room->size();
    const int result = inflate(&stream, Z_NO_FLUSH);
    input.remove_prefix(offered - stream.avail_in);
    *room = room->last(stream.avail_out);
    if (result == Z_BUF_ERROR) return kCutOff;
    if (result != Z_OK && result != Z_STREAM_END)
      return stream.msg != nullptr ? stream.msg : zError(result);
    // Tapes and `dd conv=sync` pad a file with zeros, which gzip passes over.
    if (result == Z_STREAM_END && input.find_first_not_of('\0') == std::string_view::npos)
      return kNoDamage;
    if (result == Z_STREAM_END) inflateReset(&stream);
    return std::nullopt;
  });
}

ZstdContext MakeZstdContext() {
  ZstdContext context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();
  return context;
}

Decompressed ExpandZstd(ZSTD_DCtx* context, std::string_view input, uint64_t max_size,
                        Region* out) {
  ZSTD_DCtx_reset(context, ZSTD_reset_session_only);
  ZSTD_inBuffer from{input.data(), input.size(), 0};
  return Fill(max_size, out, [&](std::span<char>* room) -> std::optional<End> {
    ZSTD_outBuffer to{room->data(), room->size(), 0};
    const size_t wanted = ZSTD_decompressStream(context, &to, &from);
    *room = room->subspan(to.pos);
    if (ZSTD_isError(wanted) != 0) return ZSTD_getErrorName(wanted);
    if (from.pos < from.size || (wanted != 0 && room->empty())) return std::nullopt;
    return wanted == 0 ? kNoDamage : kCutOff;
  });
}

}  // namespace

Decompressed Decompress(Codec codec, std::string_view input, uint64_t max_size, Region* out) {
  if (codec == Codec::kDeflateOrGzip) return Inflate(input, max_size, out);
  if (codec == Codec::kZstd) {
    thread_local const ZstdContext context = MakeZstdContext();
    return ExpandZstd(context.get(), input, max_size, out);
  }
  // A context keeps its window, so this one is not kept.
  const ZstdContext context = MakeZstdContext();
  ZSTD_DCtx_setParameter(context.get(), ZSTD_d_windowLogMax,
                         ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
  return ExpandZstd(context.get(), input, max_size, out);
}

}  // namespace tracerd
