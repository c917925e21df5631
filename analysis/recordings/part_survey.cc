#include "analysis/recordings/part_survey.h"

#include <algorithm>
#include <cstring>
#include <deque>

#include "analysis/reader/decompress.h"
#include "analysis/reader/joined_files.h"
#include "analysis/reader/limits.h"
#include "protos/field_numbers.h"
#include "protos/message_view.h"
#include "protos/trace_format.h"

namespace tracerd {
namespace {

namespace packet_field = fields::TracePacket;
namespace own_field = fields::TracerdPacket;

// The one field of a packet that the survey cares about. Its number is zero if there is none.
struct Packet {
  WireField content;
  std::optional<int64_t> ts;
};

// Takes the first packet off `bytes`, unless that is damaged or cut off.
std::optional<Packet> TakePacket(std::string_view* bytes) {
  WireReader frames(*bytes);
  WireField frame;
  if (!frames.Next(&frame) || frame.number != fields::Trace::kPacket ||
      frame.type != WireType::kBytes)
    return std::nullopt;
  Packet packet;
  WireReader reader(frame.bytes);
  for (WireField field; reader.Next(&field);) {
    if (field.number == packet_field::kTimestamp && field.value < kMaxTimestamp)
      packet.ts = field.value;
    if (field.type == WireType::kBytes) packet.content = field;
  }
  if (!reader.rest().empty()) return std::nullopt;
  *bytes = frames.rest();
  return packet;
}

// The first packet of each file that tracerd writes. tracerd never compresses it.
bool IsHeader(const Packet& packet) {
  return packet.content.number == packet_field::kTracerd &&
         MessageView(packet.content.bytes).Has(own_field::kFormatVersion);
}

// Perfetto has no header. Its files begin with some of these, and then the config.
bool MayPrecedeConfig(const Packet& packet) {
  const uint32_t number = packet.content.number;
  return number == packet_field::kClockSnapshot || number == packet_field::kSynchronizationMarker ||
         number == packet_field::kTraceUuid || number == packet_field::kCloneSnapshotTrigger;
}

bool IsCompressed(const Packet& packet) {
  return packet.content.number == packet_field::kCompressedPackets ||
         packet.content.number == packet_field::kZstdCompressedPackets;
}

std::optional<int64_t> TimeIn(MessageView message, uint32_t field) {
  if (!message.Has(field) || message.Find(field).value >= kMaxTimestamp) return std::nullopt;
  return message.Integer(field);
}

std::optional<int64_t> WallClockOffsetIn(MessageView snapshot) {
  namespace clock = fields::ClockSnapshot::Clock;
  std::optional<int64_t> boot;
  std::optional<int64_t> wall;
  snapshot.ForEachMessage(fields::ClockSnapshot::kClocks, [&](MessageView reading) {
    const int64_t id = reading.Integer(clock::kClockId);
    if (id == clock::BuiltinClocks::kBoottime) boot = TimeIn(reading, clock::kTimestamp);
    if (id == clock::BuiltinClocks::kRealtime) wall = TimeIn(reading, clock::kTimestamp);
  });
  if (!boot || !wall) return std::nullopt;
  return *wall - *boot;
}

// After damage, the next place where a packet is known to begin: at a header, or else after a
// marker. A marker follows each header at once. The search starts at `from`.
size_t FindSoundPacket(std::string_view file, size_t from) {
  // A header and the marker's own frame.
  constexpr size_t kMostBeforeMarker = 32;
  const void* const found =
      memmem(file.data() + from, file.size() - from, kSyncMarker.data(), kSyncMarker.size());
  if (found == nullptr) return file.size();
  const size_t marker = static_cast<const char*>(found) - file.data();
  for (size_t start = marker - std::min(marker - from, kMostBeforeMarker); start < marker;
       ++start) {
    std::string_view rest = file.substr(start, marker - start);
    if (const std::optional<Packet> packet = TakePacket(&rest); packet && IsHeader(*packet))
      return start;
  }
  return marker + kSyncMarker.size();
}

class Surveyor {
 public:
  Surveyor(TraceBytes* file, bool skips_middles) : file_(file), skips_middles_(skips_middles) {}

  std::vector<PartSummary> Run() {
    const std::string_view bytes = file_->bytes();
    // A packet that was cut off may take the next file's header for its own rest.
    size_t search_from = 0;
    while (offset_ < bytes.size()) {
      std::string_view rest = bytes.substr(offset_);
      const std::optional<Packet> packet = TakePacket(&rest);
      if (!packet && !part().has_packets) break;
      if (!packet) {
        offset_ = FindSoundPacket(bytes, search_from);
        search_from = offset_ + 1;
        continue;
      }
      VisitOutermost(*packet);
      const size_t next = bytes.size() - rest.size();
      const bool is_marker = packet->content.number == packet_field::kSynchronizationMarker;
      search_from = is_marker ? next : offset_ + 1;
      file_->NoteRead(next - std::exchange(offset_, next));
    }
    EndPart(bytes.size());
    return std::move(parts_);
  }

  // What it skipped did not end as a file of ours does, so another may begin in there.
  bool has_skipped_too_much() const { return has_skipped_too_much_; }

 private:
  // Of the part at hand.
  struct Progress {
    bool has_config = false;
    bool has_skipped = false;
    int unpacked = 0;
    // Where the latest run of packets that may precede a config began.
    std::optional<size_t> preamble;
    // The last that were skipped. The closing packets may lie in two of them.
    std::deque<Packet> tail;
  };

  PartSummary& part() { return parts_.back(); }

  void VisitOutermost(const Packet& packet) {
    // In a recording, a marker follows the header. This is a cut that `tracerq export` made: it
    // has the times of its original, but continues no series and is no copy.
    if (std::exchange(is_after_header_, IsHeader(packet)) && IsCompressed(packet)) {
      part().is_export = true;
      part().is_ours = false;
    }
    if (IsHeader(packet)) {
      BeginPart(offset_);
      part().is_ours = part().has_packets = true;
    } else if (!IsCompressed(packet)) {
      // The tail comes first: a config is another file's only after this one's.
      if (packet.content.number == packet_field::kTraceConfig) ReadTail();
      Visit(packet);
    } else if (skips_middles_ && part().is_ours && HasReadHead()) {
      progress_.has_skipped = true;
      progress_.tail.push_back(packet);
      if (progress_.tail.size() > 2) progress_.tail.pop_front();
    } else {
      VisitCompressed(packet);
    }
  }

  bool HasReadHead() {
    // A config can turn off the packets that are looked for.
    constexpr int kMostInHead = 32;
    return progress_.unpacked >= kMostInHead ||
           (part().recording_start && part().wall_clock_offset && !part().host.empty());
  }

  // Of another writer's, the beginning is enough to tell whether a file begins there.
  void VisitCompressed(const Packet& packet) {
    constexpr size_t kStartOfDeflate = 16 << 10;
    // zstd gives nothing of a block until it has all of it.
    constexpr size_t kStartOfZstd = 132 << 10;
    const bool is_zstd = packet.content.number == packet_field::kZstdCompressedPackets;
    std::string_view input = packet.content.bytes;
    if (!part().is_ours) input = input.substr(0, is_zstd ? kStartOfZstd : kStartOfDeflate);
    ++progress_.unpacked;
    std::string_view rest = Decompress(is_zstd ? Codec::kZstd : Codec::kDeflateOrGzip, input,
                                       kMaxDecompressedPacketSize, &scratch_)
                                .bytes;
    while (const std::optional<Packet> inner = TakePacket(&rest)) {
      // Only `tracerq export` compresses a header.
      if (IsHeader(*inner) && !is_in_tail_) BeginPart(offset_);
      Visit(*inner);
    }
  }

  void Visit(const Packet& packet) {
    const uint32_t number = packet.content.number;
    const bool is_second_config = number == packet_field::kTraceConfig && !is_in_tail_ &&
                                  (progress_.has_config || part().end_ts);
    if (is_second_config) BeginPart(progress_.preamble.value_or(offset_));
    progress_.has_config |= number == packet_field::kTraceConfig;
    if (!MayPrecedeConfig(packet)) {
      progress_.preamble.reset();
    } else if (!progress_.preamble) {
      progress_.preamble = offset_;
    }
    part().has_events |= number == packet_field::kFtraceEvents;
    part().has_packets |=
        number == packet_field::kTraceConfig || number == packet_field::kFtraceEvents ||
        number == packet_field::kProcessTree || number == packet_field::kSynchronizationMarker;
    if (part().is_ours && !part().end_ts) NoteFacts(packet);
  }

  void NoteFacts(const Packet& packet) {
    PartSummary& summary = part();
    const MessageView message(packet.content.bytes);
    summary.latest_ts = std::max(summary.latest_ts, packet.ts.value_or(0));
    if (packet.content.number == packet_field::kClockSnapshot) {
      if (const std::optional<int64_t> offset = WallClockOffsetIn(message))
        summary.wall_clock_offset = offset;
    } else if (packet.content.number == packet_field::kServiceEvent) {
      if (message.Has(fields::TracingServiceEvent::kTracingStarted))
        summary.recording_start = packet.ts;
    } else if (packet.content.number == packet_field::kTracerd) {
      message.ForEach([&](const WireField& field) { NoteOwnFact(field); });
    }
  }

  void NoteOwnFact(const WireField& field) {
    const MessageView message(field.bytes);
    if (field.number == own_field::kHost) {
      part().host = message.Text(fields::Host::kName);
      part().boot_id = message.Text(fields::Host::kBootId);
    } else if (field.number == own_field::kFileBounds) {
      if (const auto start = TimeIn(message, fields::FileBounds::kStartTs)) part().start_ts = start;
      if (const auto end = TimeIn(message, fields::FileBounds::kEndTs)) part().end_ts = end;
    }
  }

  void ReadTail() {
    const std::optional<size_t> preamble = progress_.preamble;
    is_in_tail_ = true;
    for (const Packet& packet : std::exchange(progress_.tail, {})) VisitCompressed(packet);
    is_in_tail_ = false;
    progress_.preamble = preamble;
  }

  void EndPart(size_t end) {
    ReadTail();
    part().size = end - part().offset;
    has_skipped_too_much_ |= progress_.has_skipped && !part().end_ts;
  }

  void BeginPart(size_t offset) {
    if (offset <= part().offset) return;
    EndPart(offset);
    parts_.push_back({.offset = offset});
    progress_ = {};
  }

  TraceBytes* const file_;
  const bool skips_middles_;
  std::vector<PartSummary> parts_{1};
  Progress progress_;
  // Of the outermost packet at hand.
  size_t offset_ = 0;
  bool is_after_header_ = false;
  bool is_in_tail_ = false;
  bool has_skipped_too_much_ = false;
  Region scratch_;
};

std::vector<PartSummary> CutAt(const std::vector<size_t>& joins, size_t file_size) {
  std::vector<PartSummary> parts(1);
  for (const size_t join : joins) {
    parts.back().size = join - parts.back().offset;
    parts.push_back({.offset = join});
  }
  parts.back().size = file_size - parts.back().offset;
  return parts;
}

}  // namespace

std::vector<PartSummary> SurveyParts(TraceBytes* file) {
  if (const std::vector<size_t> joins = FindJoins(file); !joins.empty())
    return CutAt(joins, file->bytes().size());
  Surveyor quick(file, /*skips_middles=*/true);
  std::vector<PartSummary> parts = quick.Run();
  return quick.has_skipped_too_much() ? Surveyor(file, /*skips_middles=*/false).Run() : parts;
}

}  // namespace tracerd
