#include "daemon/output/recording_output.h"

#include <malloc.h>

#include <algorithm>

#include "protos/field_numbers.h"
#include "protos/message_view.h"

namespace tracerd {
namespace {

// A config with a longer period means its buffers to wrap between writes.
constexpr uint32_t kMaxDirectPeriodMs = 10'000;
// Catching up reads all of /proc, so files that fill faster than this are cut without it.
constexpr uint64_t kCatchUpPauseMs = 1000;

uint64_t CountEvents(const LossTally& losses) {
  uint64_t events = 0;
  for (const auto& [key, count] : losses) events += count.events;
  return events;
}

SharedPackets ConfigPacket(const RecordingSettings& settings, std::string_view config) {
  if (!settings.writes_config) return std::make_shared<std::string>();
  WireWriter packet;
  packet.Message(fields::TracePacket::kTraceConfig, [&] {
    packet.Append(config);
    // Each write period flushes. Unless the config says so, Perfetto reports an error.
    if (settings.output.streams &&
        MessageView(config).Integer(fields::TraceConfig::kFlushPeriodMs) == 0)
      packet.Integer(fields::TraceConfig::kFlushPeriodMs, settings.output.write_period_ms);
  });
  return ServicePacket(packet);
}

}  // namespace

RecordingOutput::RecordingOutput(EventLoop* loop, const RecordingSettings& settings,
                                 std::string_view config, bool allows_snapshots, Hooks hooks)
    : settings_(settings),
      catch_up_(std::move(hooks.catch_up)),
      is_direct_(settings.output.streams && settings.output.write_period_ms <= kMaxDirectPeriodMs),
      allows_snapshots_(allows_snapshots),
      fills_buffers_(!is_direct_ || allows_snapshots),
      config_packet_(ConfigPacket(settings, config)),
      buffers_(settings.buffers.begin(), settings.buffers.end()),
      files_(settings, config_packet_,
             {std::move(hooks.open_file), [this] { return UpstreamLosses(); }}),
      catch_up_pause_(Watch::Timer(loop, [] {})),
      write_timer_(Watch::Timer(loop,
                                [this] {
                                  if (files_.backlog() <= settings_.TotalBufferSize())
                                    WriteBuffers();
                                  files_.Flush();
                                })),
      rotation_timer_(Watch::Timer(loop, [this] { RotateWhenCaughtUp([] {}); })),
      reserve_timer_(Watch::Timer(loop, [this] { GrowReserves(); })) {}

void RecordingOutput::Begin(const std::vector<Record>& first_records) {
  // With its file at hand, the service can save a trace whose client has died. A flight recorder
  // would only show an empty file for weeks.
  if (settings_.output.streams || settings_.trigger_mode != TriggerMode::kSnapshot)
    files_.StartFile();
  if (settings_.output.streams) write_timer_.StartInStep(settings_.output.write_period_ms);
  RestartRotationTimer();
  GrowReserves();
  for (const Record& record : first_records) Accept(record);
  has_begun_ = true;
  EndBatch();
}

void RecordingOutput::Accept(const Record& record) {
  const RecordHeader& header = record.header;
  if (header.buffer >= buffers_.size()) return;
  const Position position = next_position_++;
  events_ += header.events;
  if (is_direct_ && (header.kind == RecordKind::kData || header.kind == RecordKind::kState))
    Write(position, record, nullptr);
  if (header.kind != RecordKind::kTime) Keep(position, record);
  time_ = std::max(time_, header.last_time);
  if (is_direct_) files_.AdvanceTo(time_);
}

void RecordingOutput::Keep(Position position, const Record& record) {
  const bool is_data = record.header.kind == RecordKind::kData;
  if (!fills_buffers_) {
    if (!is_data) state_.Apply(position, record, {.first = position});
    return state_.DropUnneeded(record.header.buffer, position);
  }
  TraceBuffer& buffer = buffers_[record.header.buffer];
  if (is_data) {
    buffer.Add(position, record);
  } else {
    const size_t cost = state_.Apply(position, record, buffer.held().stretch);
    // The first description of the machine is free, or it could fill a small buffer by itself.
    if (has_begun_) buffer.SetAside(position, cost);
  }
  state_.DropUnneeded(record.header.buffer, buffer.held().stretch.first);
  for_buffers_.ShrinkTo(RoomInBuffers());
}

uint64_t RecordingOutput::RoomInBuffers() const {
  uint64_t room = 0;
  for (const TraceBuffer& buffer : buffers_) room += buffer.room();
  return room;
}

void RecordingOutput::EndBatch() {
  if (!is_direct_) return;
  files_.WriteBorrowed();
  RotateIfNearlyFull();
}

void RecordingOutput::AcceptOwn(const WireWriter& fields) {
  const SharedPackets packet = ServicePacket(fields);
  Accept({{.size = static_cast<uint32_t>(packet->size()), .first_time = time_}, *packet});
  EndBatch();
}

void RecordingOutput::AcceptOwnState(const WireWriter& fields) {
  const SharedPackets packet = ServicePacket(fields);
  Accept({{.size = static_cast<uint32_t>(packet->size()), .kind = RecordKind::kState}, *packet});
  EndBatch();
}

void RecordingOutput::CountLoss(uint32_t cause, uint32_t cpu, LossCount count) {
  probes_losses_[{cause, cpu}].Add(count);
}

void RecordingOutput::OnProbesReplaced() {
  CountLoss(fields::Loss::Cause::kProbesRestarted, 0, {.gaps = 1});
  state_.ForgetKeyed(next_position_);
}

std::vector<StoredRecord> RecordingOutput::Gather(const std::vector<Stretch>& stretches) const {
  std::vector<StoredRecord> records = state_.Select(stretches);
  for (size_t i = 0; i < buffers_.size(); ++i) buffers_[i].AppendData(stretches[i], &records);
  // A reader takes each format and symbol to hold for the events after it.
  std::ranges::sort(records, {}, &StoredRecord::position);
  return records;
}

void RecordingOutput::Write(Position position, const Record& record, const SharedPackets& owner) {
  if (files_.WouldOverflow(record.packet.size()) && files_.CanRotate()) {
    StartFileAt(position);
    RestartRotationTimer();
  }
  files_.Append(record, owner);
}

void RecordingOutput::WriteBuffers() {
  if (is_direct_) return;
  std::vector<Stretch> stretches;
  for (const TraceBuffer& buffer : buffers_) stretches.push_back(buffer.unwritten().stretch);
  files_.SkipTo(main_buffer().unwritten().stretch.start_time);
  for (const StoredRecord& stored : Gather(stretches))
    Write(stored.position, {stored.header, *stored.packet}, stored.packet);
  files_.AdvanceTo(time_);
  files_.BreakOffAt(main_buffer().unwritten().end_time);
  for (size_t i = 0; i < buffers_.size(); ++i) {
    buffers_[i].MarkWritten(next_position_, time_);
    if (!allows_snapshots_) buffers_[i].DropWritten();
    state_.DropUnneeded(i, buffers_[i].held().stretch.first);
  }
}

void RecordingOutput::StartFileAt(Position position) {
  files_.StartFile();
  const std::vector<Stretch> stretches(buffers_.size(),
                                       {.first = position, .start_time = files_.time()});
  for (const StoredRecord& stored : state_.Select(stretches)) {
    if (stored.position < position) files_.Append({stored.header, *stored.packet}, stored.packet);
  }
}

void RecordingOutput::RotateWhenCaughtUp(Callback after_rotation) {
  if (std::exchange(is_catching_up_, true)) return;
  catch_up_([this, file = files_.files_started(), after_rotation = std::move(after_rotation)] {
    is_catching_up_ = false;
    const bool has_rotated_meanwhile = files_.files_started() != file;
    if (has_rotated_meanwhile) return;
    WriteBuffers();
    if (files_.CanRotate()) {
      StartFileAt(next_position_);
      after_rotation();
    }
    files_.Flush();
    // Otherwise a long recording would keep the heap of its busiest moment.
    malloc_trim(0);
  });
}

void RecordingOutput::RotateIfNearlyFull() {
  // The rest of the file is for what comes while the probes catch up.
  const uint64_t margin = settings_.output.rotation_size / 16;
  if (is_catching_up_ || catch_up_pause_.started() || !files_.WouldOverflow(margin)) return;
  catch_up_pause_.StartOnce(kCatchUpPauseMs);
  RotateWhenCaughtUp([this] { RestartRotationTimer(); });
}

void RecordingOutput::RestartRotationTimer() {
  if (settings_.output.rotation_period_ms != 0)
    rotation_timer_.StartEvery(settings_.output.rotation_period_ms);
}

void RecordingOutput::OnSnapshotsWritten() { GrowReserves(); }

void RecordingOutput::GrowReserves() {
  // For the compressor, for what comes while the file is written, and for the list of its packets.
  constexpr uint64_t kFixedPart = 4 << 20;
  if (!settings_.is_flight_recorder()) return;
  const bool is_complete = for_saving_.GrowTowards(kFixedPart + settings_.TotalBufferSize() / 16) &&
                           for_buffers_.GrowTowards(RoomInBuffers());
  if (!is_complete) reserve_timer_.StartOnce(1);
}

void RecordingOutput::Snapshot(TraceWriter* file) {
  reserve_timer_.Stop();
  for_saving_.ShrinkTo(0);
  std::vector<Stretch> stretches;
  LossTally losses = probes_losses_;
  for (const TraceBuffer& buffer : buffers_) {
    stretches.push_back(buffer.held().stretch);
    losses = Sum(losses, buffer.held().losses);
  }
  const TraceBuffer::View& held = main_buffer().held();
  file->Append(config_packet_);
  file->Append(BoundsPacket(held.stretch.start_time, 0));
  for (StoredRecord& stored : Gather(stretches)) file->Append(std::move(stored.packet));
  file->Append(LossPacket(losses));
  file->Append(BoundsPacket(0, std::min(time_, held.end_time)));
  file->Close();
}

void RecordingOutput::Discard() {
  buffers_ = {settings_.buffers.begin(), settings_.buffers.end()};
  if (settings_.output.streams) return;
  state_ = {};
  events_ = 0;
}

void RecordingOutput::End() {
  reserve_timer_.Stop();
  for_saving_.ShrinkTo(0);
  if (files_.files_started() == 0) files_.StartFile();
  WriteBuffers();
  files_.End();
  write_timer_.Stop();
  rotation_timer_.Stop();
}

uint64_t RecordingOutput::events() const {
  const uint64_t lost_here = CountEvents(Losses()) - CountEvents(probes_losses_);
  return events_ - std::min(events_, lost_here);
}

uint64_t RecordingOutput::bytes() const {
  uint64_t bytes = files_.written();
  if (is_direct_) return bytes;
  for (const TraceBuffer& buffer : buffers_) bytes += buffer.unwritten_size();
  return bytes;
}

LossTally RecordingOutput::UpstreamLosses() const {
  LossTally losses = probes_losses_;
  if (is_direct_) return losses;
  for (const TraceBuffer& buffer : buffers_) losses = Sum(losses, buffer.unwritten().losses);
  return losses;
}

}  // namespace tracerd
