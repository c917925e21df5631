#include "analysis/export/perfetto/perfetto_export.h"

#include <unistd.h>
#include <zlib.h>

#include <algorithm>

#include "analysis/export/perfetto/bystander_filter.h"
#include "analysis/export/perfetto/command_lines.h"
#include "analysis/export/perfetto/packet_cutter.h"
#include "analysis/export/perfetto/thread_names.h"
#include "analysis/output/output_files.h"
#include "analysis/reader/perfetto/repeat_filter.h"
#include "base/files.h"
#include "protos/field_numbers.h"
#include "protos/trace_format.h"

namespace tracerd {
namespace {

namespace packet_field = fields::TracePacket;

// Writes packets in compressed batches, with a marker after each. The first error stays.
class PacketFile {
 public:
  PacketFile(int fd, std::string name) : fd_(fd), name_(std::move(name)) {}

  void Add(std::string_view packet) {
    if (packet.empty()) return;
    if (batch_.bytes().size() + packet.size() > kBatchSize) Flush();
    batch_.Bytes(fields::Trace::kPacket, packet);
    // As in a recording, the first packet shows where the file starts, should `cat` join it to
    // another.
    if (std::exchange(is_at_start_, false)) {
      status_ = WriteAll(fd_, batch_.bytes(), name_);
      batch_.Clear();
    }
  }

  const Status& Flush() {
    if (status_.ok() && !batch_.empty()) status_ = WriteAll(fd_, Compress().bytes(), name_);
    batch_.Clear();
    return status_;
  }

 private:
  static constexpr size_t kBatchSize = 400 << 10;

  WireWriter Compress() const {
    const std::string& plain = batch_.bytes();
    uLongf size = compressBound(plain.size());
    std::string packed(size, '\0');
    if (compress2(reinterpret_cast<Bytef*>(packed.data()), &size,
                  reinterpret_cast<const Bytef*>(plain.data()), plain.size(), Z_BEST_SPEED) != Z_OK)
      throw std::bad_alloc();
    packed.resize(size);
    WireWriter out;
    out.Message(fields::Trace::kPacket,
                [&] { out.Bytes(packet_field::kCompressedPackets, packed); });
    out.Message(fields::Trace::kPacket,
                [&] { out.Bytes(packet_field::kSynchronizationMarker, kSyncMarker); });
    return out;
  }

  const int fd_;
  const std::string name_;
  WireWriter batch_;
  bool is_at_start_ = true;
  Status status_;
};

// Files that a series lacks leave no packet, and the export must not pass for whole.
WireWriter DescribeMissingFiles(const TraceModel& trace) {
  const int64_t gaps = std::ranges::count_if(trace.stats.entries(), [](const auto& entry) {
    return entry.first.first == "series_gap_seconds";
  });
  WireWriter packet;
  if (gaps == 0) return packet;
  packet.Message(packet_field::kTracerd, [&] {
    packet.Message(fields::TracerdPacket::kLoss,
                   [&] { packet.Integer(fields::Loss::kGaps, gaps); });
  });
  packet.Integer(packet_field::kTrustedPacketSequenceId, kServiceSequence);
  return packet;
}

Status WritePackets(const TraceModel& trace, const Window& window, PerfettoExportOptions options,
                    PacketFile* file) {
  PacketCutter cutter(&trace, window, options.cuts_processes);
  BystanderFilter bystanders(&trace, window);
  const auto masks = options.masks_credentials ? ThreadNameMasks(trace) : ThreadNameMasks();
  const auto write = [&](WireWriter packet) {
    if (options.masks_credentials) {
      packet = MaskThreadNames(std::move(packet), masks);
      packet = MaskCommandLines(MessageView(packet.bytes()));
    }
    if (options.cuts_processes) packet = bystanders.Filter(MessageView(packet.bytes()));
    file->Add(packet.bytes());
  };
  int64_t bundle_sequence = 0;
  const auto on_packet = [&](std::string_view bytes) {
    const MessageView packet(bytes);
    if (packet.Has(packet_field::kFtraceEvents))
      bundle_sequence = packet.Integer(packet_field::kTrustedPacketSequenceId);
    write(cutter.Cut(packet));
  };
  // The walk keeps what it unpacks beside the trace's bytes, and changes none of them.
  auto* const source = static_cast<TraceBytes*>(const_cast<void*>(trace.source.get()));
  const auto on_cut_bundle = [&](std::string_view bundle) {
    WireWriter packet;
    packet.Bytes(packet_field::kFtraceEvents, bundle);
    packet.Integer(packet_field::kTrustedPacketSequenceId, bundle_sequence);
    on_packet(source->Keep(packet.bytes()));
  };
  // Loading has counted the same damage.
  Stats damage;
  RepeatFilter repeats(source, {on_packet, on_cut_bundle, [](size_t) {}});
  RETURN_IF_ERROR(WalkPackets(source, repeats.Visitor(), &damage));
  file->Add(DescribeMissingFiles(trace).bytes());
  for (WireWriter& packet : cutter.Finish()) {
    packet.Integer(packet_field::kTrustedPacketSequenceId, kServiceSequence);
    write(std::move(packet));
  }
  return file->Flush();
}

}  // namespace

Status ExportPerfetto(const TraceModel& trace, const Window& window, PerfettoExportOptions options,
                      const std::string& path) {
  if (path.empty() || path == "-") {
    if (isatty(STDOUT_FILENO) != 0)
      return Error("Perfetto's format is binary: name a file with -o");
    PacketFile file(STDOUT_FILENO, "standard output");
    return WritePackets(trace, window, options, &file);
  }
  ASSIGN_OR_RETURN(const UniqueFd fd, OpenOutput(path));
  PacketFile file(fd.get(), path);
  return WritePackets(trace, window, options, &file);
}

}  // namespace tracerd
