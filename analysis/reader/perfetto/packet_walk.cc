#include "analysis/reader/perfetto/packet_walk.h"

#include <cstring>
#include <optional>

#include "analysis/reader/decompress.h"
#include "analysis/reader/limits.h"
#include "base/strings.h"
#include "protos/field_numbers.h"
#include "protos/trace_format.h"
#include "protos/wire_reader.h"

namespace tracerd {
namespace {

namespace packet_field = fields::TracePacket;

// A length-delimited field that may be cut off.
struct Framed {
  uint32_t number = 0;
  uint64_t claimed_size = 0;
  std::string_view bytes;

  bool is_cut() const { return bytes.size() < claimed_size; }
};

Framed ReadFrame(std::string_view bytes) {
  const char* const end = bytes.data() + bytes.size();
  uint64_t tag = 0;
  uint64_t size = 0;
  const char* next = GetVarint(bytes.data(), end, &tag);
  if (next == nullptr || tag > UINT32_MAX || static_cast<WireType>(tag & 7) != WireType::kBytes)
    return {};
  next = GetVarint(next, end, &size);
  if (next == nullptr) return {static_cast<uint32_t>(tag >> 3), UINT64_MAX, {end, size_t{0}}};
  return {static_cast<uint32_t>(tag >> 3), size, {next, std::min<size_t>(size, end - next)}};
}

std::optional<Codec> CodecOf(uint32_t field) {
  if (field == packet_field::kCompressedPackets) return Codec::kDeflateOrGzip;
  if (field == packet_field::kZstdCompressedPackets) return Codec::kZstd;
  return std::nullopt;
}

// Where the packet after the first marker starts, or npos.
size_t FindResumePoint(std::string_view bytes) {
  const void* marker = memmem(bytes.data(), bytes.size(), kSyncMarker.data(), kSyncMarker.size());
  return marker == nullptr ? std::string_view::npos
                           : static_cast<const char*>(marker) - bytes.data() + kSyncMarker.size();
}

class PacketWalk {
 public:
  PacketWalk(TraceBytes* trace, const PacketVisitor& visitor, Stats* stats)
      : trace_(trace),
        visitor_(visitor),
        skipped_bytes_(stats->Counter("damaged_bytes_skipped", Stats::Severity::kError,
                                      "damaged bytes skipped")),
        damaged_blocks_(stats->Counter("damaged_compressed_packets", Stats::Severity::kError,
                                       "damaged compressed packets")),
        cut_packets_(stats->Counter("truncated_packets", Stats::Severity::kError,
                                    "packets cut off by the end of the file")) {}

  Status Run() {
    if (trace_->bytes().empty()) return Error("is empty");
    for (size_t number = 0; const std::string_view piece : trace_->pieces()) {
      if (number != 0) visitor_.on_next_piece();
      trace_->BeginPiece(number++);
      RETURN_IF_ERROR(Walk(piece, false));
    }
    if (trace_->is_incomplete() && cut_packets_ == 0) ++cut_packets_;
    // Text that starts with a newline passes for a packet or two.
    const bool is_trace = has_substance_ || (packets_ > 0 && skipped_bytes_ + cut_packets_ == 0);
    return is_trace ? Status()
                    : Error(
                          "is not a trace: it holds no packets in Perfetto's format, and is no "
                          "trace.dat or text of ftrace's");
  }

 private:
  Status Walk(std::string_view rest, bool is_nested) {
    while (!rest.empty()) {
      const Framed frame = ReadFrame(rest);
      const bool is_packet = frame.number == fields::Trace::kPacket;
      const size_t size =
          is_packet ? frame.bytes.data() + frame.bytes.size() - rest.data() : rest.size();
      ASSIGN_OR_RETURN(const bool is_sound,
                       is_packet && !frame.is_cut() ? Visit(frame.bytes, is_nested) : false);
      // A bad length may lead anywhere, so a marker inside the packet goes first.
      const size_t resume = is_sound ? size : FindResumePoint(rest.substr(0, size));
      if (resume == std::string_view::npos && is_packet && frame.is_cut()) {
        if (frame.claimed_size > kMaxPacketSize && packets_ == 0 && !frame.bytes.empty())
          return PacketTooLarge(frame.claimed_size);
        if (!is_nested) ++cut_packets_;
        return Salvage(frame.bytes, is_nested);
      }
      const size_t taken = std::min(resume, size);
      if (!is_sound) skipped_bytes_ += static_cast<int64_t>(taken);
      rest.remove_prefix(taken);
      if (is_nested) continue;
      trace_->NoteRead(taken);
      visitor_.on_progress(walked_ += taken);
    }
    return {};
  }

  static Status PacketTooLarge(uint64_t size) {
    return Error("is not a trace that can be read: it has a packet of {}, and the limit is {}",
                 FormatBytes(size), FormatBytes(kMaxPacketSize));
  }

  // False if the packet is malformed.
  Result<bool> Visit(std::string_view packet, bool is_nested) {
    WireReader reader(packet);
    WireField compressed;
    bool has_substance = false;
    for (WireField field; reader.Next(&field);) {
      if (CodecOf(field.number)) compressed = field;
      has_substance |= field.number == packet_field::kTrustedPacketSequenceId ||
                       field.number == packet_field::kFtraceEvents;
    }
    if (!reader.rest().empty()) return false;
    if (packet.size() > kMaxPacketSize) return PacketTooLarge(packet.size());
    ++packets_;
    has_substance_ |= has_substance;
    if (const std::optional<Codec> codec = CodecOf(compressed.number)) {
      RETURN_IF_ERROR(Expand(*codec, compressed.bytes, is_nested, &damaged_blocks_));
    } else {
      visitor_.on_packet(packet);
    }
    return true;
  }

  Status Expand(Codec codec, std::string_view input, bool is_nested, int64_t* damage_count) {
    if (is_nested)
      return Error("has compressed packets inside compressed packets: the limit is one level");
    const Decompressed out = Decompress(codec, input, kMaxDecompressedPacketSize, &scratch_);
    if (out.outcome == Decompressed::Outcome::kTooLarge)
      return Error("has a packet that decompresses to more than the limit of {}",
                   FormatBytes(kMaxDecompressedPacketSize));
    decompressed_ += out.bytes.size();
    if (const uint64_t limit = MaxDecompressedSize(trace_->size()); decompressed_ > limit)
      return Error("decompresses to more than {}, the limit for its size", FormatBytes(limit));
    if (out.outcome == Decompressed::Outcome::kDamaged && damage_count != nullptr) {
      // A failed checksum puts every byte in doubt. What precedes a mere cut is sound.
      ++*damage_count;
      return {};
    }
    return Walk(trace_->Keep(out.bytes), true);
  }

  Status Salvage(std::string_view packet, bool is_nested) {
    const Framed last = ReadFrame(AfterWholeFields(packet));
    if (const std::optional<Codec> codec = CodecOf(last.number))
      return Expand(*codec, last.bytes, is_nested, nullptr);
    std::string_view bundle = last.bytes;
    if (last.number != packet_field::kFtraceEvents) {
      const Framed first = ReadFrame(packet);
      if (first.number != packet_field::kFtraceEvents) return {};
      bundle = first.bytes;
    }
    visitor_.on_cut_bundle(bundle.substr(0, bundle.size() - AfterWholeFields(bundle).size()));
    return {};
  }

  static std::string_view AfterWholeFields(std::string_view message) {
    WireReader reader(message);
    for (WireField field; reader.Next(&field);) continue;
    return reader.rest();
  }

  TraceBytes* const trace_;
  const PacketVisitor& visitor_;
  int64_t& skipped_bytes_;
  int64_t& damaged_blocks_;
  int64_t& cut_packets_;
  Region scratch_;
  size_t walked_ = 0;
  uint64_t packets_ = 0;
  uint64_t decompressed_ = 0;
  bool has_substance_ = false;
};

}  // namespace

Status WalkPackets(TraceBytes* trace, const PacketVisitor& visitor, Stats* stats) {
  return PacketWalk(trace, visitor, stats).Run();
}

}  // namespace tracerd
