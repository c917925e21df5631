#include "probes/persistent/journal_markers.h"

#include <zstd.h>

#include <optional>

#include "base/strings.h"
#include "protos/varint.h"

namespace tracerd {
namespace {

// The kernel shows a marker's first four bytes as its ID. These read "trcd".
constexpr uint32_t kPieceId = 0x64637274;
// A page's room is wasted from the first marker that does not fit.
constexpr size_t kMostBytesInPiece = 992;
constexpr uint64_t kMaxEntrySize = 256 << 20;

struct PieceHeader {
  uint32_t id = kPieceId;
  uint32_t boot_tag = 0;
  uint32_t entry = 0;
  uint16_t place = 0;
  // The kernel pads a marker.
  uint16_t size = 0;
};

// A boot's ID begins with eight random digits.
uint32_t TagOf(std::string_view boot_id) {
  return ParseNumber<uint32_t>(boot_id.substr(0, 8), 16).value_or(0);
}

std::optional<persistent::JournalEntry> DecodeEntry(const std::string& compressed) {
  const uint64_t size = ZSTD_getFrameContentSize(compressed.data(), compressed.size());
  if (size > kMaxEntrySize) return std::nullopt;
  std::string bytes(size, '\0');
  persistent::JournalEntry entry;
  const bool is_whole =
      ZSTD_decompress(bytes.data(), bytes.size(), compressed.data(), compressed.size()) == size &&
      entry.ParseFromString(bytes);
  return is_whole ? std::optional(std::move(entry)) : std::nullopt;
}

}  // namespace

std::string StartMarker(std::string_view boot_id) {
  return "tracerd starts " + std::string(boot_id);
}

std::string StopMarker(std::string_view boot_id) { return "tracerd stops " + std::string(boot_id); }

JournalEncoder::JournalEncoder(std::string_view boot_id)
    : boot_tag_(TagOf(boot_id)), compressor_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
  ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_checksumFlag, 1);
}

std::string JournalEncoder::Compress(const persistent::JournalEntry& entry) {
  const std::string bytes = entry.SerializeAsString();
  std::string compressed(ZSTD_compressBound(bytes.size()), '\0');
  const size_t size = ZSTD_compress2(compressor_.get(), compressed.data(), compressed.size(),
                                     bytes.data(), bytes.size());
  compressed.resize(ZSTD_isError(size) != 0 ? 0 : size);
  return compressed;
}

std::vector<std::string> JournalEncoder::Encode(persistent::JournalEntry entry, uint64_t time) {
  entry.set_number(entries_);
  entry.set_time(time);
  const std::string compressed = Compress(entry);
  std::vector<std::string> markers;
  for (size_t start = 0; start < compressed.size(); start += kMostBytesInPiece) {
    const std::string_view piece = std::string_view(compressed).substr(start, kMostBytesInPiece);
    const PieceHeader header{.boot_tag = boot_tag_,
                             .entry = entries_,
                             .place = static_cast<uint16_t>(markers.size()),
                             .size = static_cast<uint16_t>(piece.size())};
    markers.emplace_back(reinterpret_cast<const char*>(&header), sizeof(header)) += piece;
  }
  ++entries_;
  return markers;
}

JournalDecoder::JournalDecoder(std::string_view boot_id)
    : boot_tag_(TagOf(boot_id)), start_(StartMarker(boot_id)), stop_(StopMarker(boot_id)) {}

bool JournalDecoder::Add(std::string_view marker, uint64_t ring_time) {
  if (IsStart(marker)) return true;
  if (marker.starts_with(stop_)) {
    has_stop_ = true;
    return true;
  }
  if (marker.size() < sizeof(PieceHeader)) return false;
  const auto header = LoadUnaligned<PieceHeader>(marker.data());
  if (header.id != kPieceId || header.boot_tag != boot_tag_) return false;
  pieces_[header.entry][header.place] = marker.substr(sizeof(header), header.size);
  if (header.place == 0) ring_times_[header.entry] = ring_time;
  return true;
}

uint64_t JournalDecoder::RingTimeOf(const persistent::JournalEntry& entry) const {
  const auto found = ring_times_.find(entry.number());
  return found == ring_times_.end() ? entry.time() : found->second;
}

std::vector<persistent::JournalEntry> JournalDecoder::Decode() const {
  std::vector<persistent::JournalEntry> entries;
  for (const auto& [number, pieces] : pieces_) {
    std::string compressed;
    for (const auto& [place, piece] : pieces) compressed += piece;
    if (auto entry = DecodeEntry(compressed)) entries.push_back(*std::move(entry));
  }
  return entries;
}

}  // namespace tracerd
