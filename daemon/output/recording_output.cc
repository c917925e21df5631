#include "daemon/output/recording_output.h"

#include <algorithm>

#include "protos/field_numbers.h"
#include "protos/message_view.h"

namespace tracerd {
namespace {

namespace cause = fields::Loss::Cause;

// A config with a longer period means its buffers to wrap between writes.
constexpr uint32_t kMaxDirectPeriodMs = 10'000;
// For the last markers and the losses.
constexpr uint64_t kTrailerRoom = 1024;
// Each holds a descriptor and a backlog.
constexpr size_t kMaxClosingSegments = 64;

// Empty if nothing was lost.
SharedPackets LossPacket(const LossTally& losses) {
  if (losses.empty()) return std::make_shared<std::string>();
  WireWriter out;
  out.Message(fields::TracePacket::kTracerd, [&] {
    for (const auto& loss : losses) {
      out.Message(fields::TracerdPacket::kLoss, [&] {
        out.Integer(fields::Loss::kCause, loss.first.first);
        out.Integer(fields::Loss::kCpu, loss.first.second);
        out.Integer(fields::Loss::kEvents, loss.second.events);
        out.Integer(fields::Loss::kGaps, loss.second.gaps);
      });
    }
  });
  return ServicePacket(out);
}

}  // namespace

RecordingOutput::RecordingOutput(EventLoop* loop, const RecordingSettings& settings,
                                 std::string_view config, bool allows_snapshots, OpenFile open_file)
    : settings_(settings),
      open_file_(std::move(open_file)),
      is_direct_(settings.output.streams && settings.output.write_period_ms <= kMaxDirectPeriodMs),
      fills_buffers_(!is_direct_ || allows_snapshots),
      buffers_(settings.buffers.begin(), settings.buffers.end()),
      write_timer_(Watch::Timer(loop, [this] { OnWritePeriod(); })),
      rotation_timer_(Watch::Timer(loop, [this] {
        EmptyBuffers();
        if (closing_.size() < kMaxClosingSegments) StartFile();
        file_->Flush();
      })) {
  if (!settings.writes_config) return;
  WireWriter packet;
  packet.Message(fields::TracePacket::kTraceConfig, [&] {
    packet.Append(config);
    // Each write period flushes. Unless the config says so, Perfetto reports an error.
    if (settings.output.streams &&
        MessageView(config).Integer(fields::TraceConfig::kFlushPeriodMs) == 0)
      packet.Integer(fields::TraceConfig::kFlushPeriodMs, settings.output.write_period_ms);
  });
  config_packet_ = ServicePacket(packet);
}

void RecordingOutput::Begin() {
  // With its file at hand, the service can save a trace whose client has died. A flight recorder
  // would only show an empty file for weeks.
  if (settings_.output.streams || settings_.trigger_mode != TriggerMode::kSnapshot) StartFile();
  if (settings_.output.streams) write_timer_.StartEvery(settings_.output.write_period_ms);
}

void RecordingOutput::StartFile() {
  if (file_) {
    EndFile();
    closing_.push_back(file_);
  }
  file_ = open_file_();
  data_in_file_ = 0;
  written_losses_ = LossPacket({});
  if (config_packet_) file_->Append(config_packet_);
  for (SharedPackets& packet : state_.Packets()) file_->Append(std::move(packet));
  if (settings_.output.rotation_period_ms != 0)
    rotation_timer_.StartEvery(settings_.output.rotation_period_ms);
}

void RecordingOutput::EndFile() {
  file_->Append(LossPacket(Losses()));
  file_->Close();
}

void RecordingOutput::Accept(const Record& record) {
  events_ += record.header.events();
  if (fills_buffers_ && record.header.buffer < buffers_.size())
    buffers_[record.header.buffer].Add(record);
  if (is_direct_) Stream(record, nullptr);
}

void RecordingOutput::EndBatch() {
  if (is_direct_) file_->Write();
}

void RecordingOutput::AcceptOwn(const WireWriter& fields) {
  const SharedPackets packet = ServicePacket(fields);
  Accept({{.size = static_cast<uint32_t>(packet->size())}, *packet});
  EndBatch();
}

void RecordingOutput::Stream(const Record& record, const SharedPackets& owner) {
  const OutputSettings& output = settings_.output;
  const uint64_t room = record.packet.size() + kTrailerRoom;
  const bool is_data = record.header.kind == RecordKind::kData;
  const auto drop = [&](uint32_t why) {
    if (is_data) CountLoss(why, 0, {record.header.events(), record.header.events() == 0 ? 1u : 0u});
  };
  std::erase_if(closing_, [&](const auto& segment) {
    if (segment->is_done()) bytes_in_earlier_files_ += segment->written();
    return segment->is_done();
  });
  // A segment that its state alone nearly fills must still get some data.
  if (output.rotation_size != 0 && data_in_file_ >= output.rotation_size / 4 &&
      closing_.size() < kMaxClosingSegments && !file_->Fits(room, output.rotation_size))
    StartFile();
  if (output.rotates()) state_.Apply(record);

  if (output.max_file_size != 0 && !is_full_) {
    uint64_t earlier = bytes_in_earlier_files_;
    for (const auto& segment : closing_) earlier += segment->written() + segment->backlog();
    is_full_ = !file_->Fits(earlier + room, output.max_file_size);
  }
  if (is_full_) return drop(cause::kFileFull);
  if (!owner) {
    uint64_t backlog = file_->backlog();
    for (const auto& segment : closing_) backlog += segment->backlog();
    // State may go further, since all later data needs it.
    const uint64_t limit =
        std::max<uint64_t>(settings_.TotalBufferSize(), 2 * SharedRing::kCapacity);
    if (backlog > limit * (is_data ? 1 : 2)) return drop(cause::kServiceTooSlow);
  }
  if (is_data) data_in_file_ += record.packet.size();
  if (owner) return file_->Append(owner);
  file_->AppendBorrowed(record.packet);
}

void RecordingOutput::EmptyBuffers() {
  if (is_direct_) return;
  for (const TraceBuffer& buffer : buffers_) {
    for (const SharedPackets& packet : buffer.prelude().Packets())
      Stream({{.kind = RecordKind::kState}, *packet}, packet);
  }
  for (TraceBuffer& buffer : buffers_) {
    for (const TraceBuffer::Entry& entry : buffer.entries())
      Stream({entry.header, *entry.packet}, entry.packet);
    buffer.Clear();
  }
}

void RecordingOutput::OnWritePeriod() {
  if (file_->backlog() <= settings_.TotalBufferSize()) EmptyBuffers();
  if (SharedPackets losses = LossPacket(Losses());
      *losses != *written_losses_ && !is_full_ && file_->backlog() < SharedRing::kCapacity) {
    file_->Append(written_losses_ = std::move(losses));
  }
  file_->Flush();
}

void RecordingOutput::CountLoss(uint32_t why, uint32_t cpu, LossCount count) {
  losses_[{why, cpu}].Add(count);
}

void RecordingOutput::Snapshot(TraceWriter* file) const {
  if (config_packet_) file->Append(config_packet_);
  LossTally losses = losses_;
  // These were lost to the stream alone.
  losses.erase({cause::kFileFull, 0});
  for (const TraceBuffer& buffer : buffers_) {
    for (SharedPackets& packet : buffer.prelude().Packets()) file->Append(std::move(packet));
    buffer.AddLossesTo(&losses);
  }
  for (const TraceBuffer& buffer : buffers_) {
    for (const TraceBuffer::Entry& entry : buffer.entries()) file->Append(entry.packet);
  }
  file->Append(LossPacket(losses));
  file->Close();
}

void RecordingOutput::DiscardBuffers() {
  buffers_ = {settings_.buffers.begin(), settings_.buffers.end()};
  if (!settings_.output.streams) events_ = 0;
}

void RecordingOutput::End() {
  if (!file_) StartFile();
  EmptyBuffers();
  EndFile();
  write_timer_.Stop();
  rotation_timer_.Stop();
}

uint64_t RecordingOutput::bytes() const {
  uint64_t bytes = bytes_in_earlier_files_ + (file_ ? file_->written() : 0);
  for (const auto& segment : closing_) bytes += segment->written();
  for (const TraceBuffer& buffer : buffers_) bytes += is_direct_ ? 0 : buffer.size();
  return bytes;
}

LossTally RecordingOutput::Losses() const {
  LossTally losses = losses_;
  if (is_direct_) return losses;
  for (const TraceBuffer& buffer : buffers_) buffer.AddLossesTo(&losses);
  return losses;
}

}  // namespace tracerd
