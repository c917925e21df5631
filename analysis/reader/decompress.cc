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

// `step(&room)` fills the start of the room and takes that off. It returns the outcome at the end.
template <typename Step>
Decompressed Fill(uint64_t max_size, Region* out, Step step) {
  constexpr size_t kStepSize = 1 << 20;
  for (size_t size = 0; size <= max_size;) {
    if (out->size() < size + kStepSize) out->Grow(size + size / 2 + kStepSize);
    std::span<char> room(out->data() + size, kStepSize);
    const std::optional<Outcome> outcome = step(&room);
    size += kStepSize - room.size();
    if (outcome && size <= max_size) return {*outcome, {out->data(), size}};
  }
  return {Outcome::kTooLarge};
}

Decompressed Inflate(std::string_view input, uint64_t max_size, Region* out) {
  constexpr int kEitherHeader = 32;
  z_stream stream{};
  if (inflateInit2(&stream, MAX_WBITS + kEitherHeader) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> cleanup(&stream, inflateEnd);
  return Fill(max_size, out, [&](std::span<char>* room) -> std::optional<Outcome> {
    stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input.data()));
    const uInt offered = stream.avail_in = std::min<size_t>(input.size(), 1 << 30);
    stream.next_out = reinterpret_cast<Bytef*>(room->data());
    stream.avail_out = room->size();
    const int result = inflate(&stream, Z_NO_FLUSH);
    input.remove_prefix(offered - stream.avail_in);
    *room = room->last(stream.avail_out);
    if (result != Z_OK && result != Z_STREAM_END) return Outcome::kDamaged;
    if (result == Z_STREAM_END && input.empty()) return Outcome::kWhole;
    if (result == Z_STREAM_END) inflateReset(&stream);
    return std::nullopt;
  });
}

Decompressed ExpandZstd(std::string_view input, uint64_t max_size, Region* out) {
  thread_local const std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context(ZSTD_createDCtx(),
                                                                                ZSTD_freeDCtx);
  ZSTD_DCtx_reset(context.get(), ZSTD_reset_session_only);
  ZSTD_inBuffer from{input.data(), input.size(), 0};
  return Fill(max_size, out, [&](std::span<char>* room) -> std::optional<Outcome> {
    ZSTD_outBuffer to{room->data(), room->size(), 0};
    const size_t wanted = ZSTD_decompressStream(context.get(), &to, &from);
    *room = room->subspan(to.pos);
    if (ZSTD_isError(wanted) != 0) return Outcome::kDamaged;
    if (from.pos < from.size || (wanted != 0 && room->empty())) return std::nullopt;
    return wanted == 0 ? Outcome::kWhole : Outcome::kDamaged;
  });
}

}  // namespace

Decompressed Decompress(Codec codec, std::string_view input, uint64_t max_size, Region* out) {
  return codec == Codec::kZstd ? ExpandZstd(input, max_size, out) : Inflate(input, max_size, out);
}

}  // namespace tracerd
