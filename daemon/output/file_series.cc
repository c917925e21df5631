#include "daemon/output/file_series.h"

#include <algorithm>

#include "protos/field_numbers.h"
#include "transport/shared_ring.h"

namespace tracerd {
namespace {

namespace cause = fields::Loss::Cause;

// For the last markers, the losses and the bounds.
constexpr uint64_t kTrailerRoom = 1024;
// Each holds a descriptor and a backlog.
constexpr size_t kMaxClosingFiles = 64;

}  // namespace

FileSeries::FileSeries(const RecordingSettings& settings, SharedPackets config_packet, Hooks hooks)
    : settings_(settings), config_packet_(std::move(config_packet)), hooks_(std::move(hooks)) {}

void FileSeries::StartFile() {
  const bool is_first = !file_;
  if (!is_first) {
    End();
    closing_.push_back(file_);
  }
  file_ = hooks_.open_file();
  ++files_started_;
  data_in_file_ = 0;
  file_->Append(config_packet_);
  const LossTally reported = is_first ? LossTally() : Losses();
  written_losses_ = LossPacket(reported);
  file_->Append(EarlierLossPacket(reported));
  if (!is_first) file_->Append(BoundsPacket(time_, 0));
}

void FileSeries::End() {
  file_->Append(LossPacket(Losses()));
  file_->Append(BoundsPacket(0, std::min(time_, broken_off_at_)));
  file_->Close();
}

void FileSeries::SkipTo(uint64_t time) {
  if (is_full_) return;
  broken_off_at_ = UINT64_MAX;
  if (data_in_file_ == 0 && time > time_) file_->Append(BoundsPacket(time, 0));
  AdvanceTo(time);
}

void FileSeries::Append(const Record& record, const SharedPackets& owner) {
  const bool is_data = record.header.kind == RecordKind::kData;
  if (!HasRoomFor(record.packet.size())) {
    if (!is_data) return;
    BreakOffAt(record.header.first_time);
    return dropped_[{cause::kFileFull, 0}].Add(LossOf(record.header));
  }
  if (!owner && IsTooFarBehind(is_data)) {
    if (is_data) dropped_[{cause::kServiceTooSlow, 0}].Add(LossOf(record.header));
    return;
  }
  if (is_data) {
    data_in_file_ += record.packet.size();
    AdvanceTo(record.header.last_time);
  }
  if (owner) return file_->Append(owner);
  file_->AppendBorrowed(record.packet);
}

bool FileSeries::HasRoomFor(uint64_t bytes) {
  const uint64_t limit = settings_.output.max_file_size;
  if (limit == 0 || is_full_) return !is_full_;
  const uint64_t in_earlier_files = written() + backlog() - file_->written() - file_->backlog();
  is_full_ = !file_->Fits(in_earlier_files + bytes + kTrailerRoom, limit);
  return !is_full_;
}

bool FileSeries::IsTooFarBehind(bool is_data) const {
  const uint64_t limit = std::max<uint64_t>(settings_.TotalBufferSize(), 2 * SharedRing::kCapacity);
  // State may go further, since all later data needs it.
  return backlog() > (is_data ? limit : 2 * limit);
}

void FileSeries::Flush() {
  SharedPackets losses = LossPacket(Losses());
  if (*losses != *written_losses_ && !is_full_ && file_->backlog() < SharedRing::kCapacity) {
    written_losses_ = std::move(losses);
    file_->Append(written_losses_);
  }
  file_->Flush();
}

bool FileSeries::WouldOverflow(uint64_t bytes) {
  const uint64_t limit = settings_.output.rotation_size;
  // A file that its state alone nearly fills must still get some data.
  if (limit == 0 || data_in_file_ < limit / 4) return false;
  return !file_->Fits(bytes + kTrailerRoom, limit);
}

bool FileSeries::CanRotate() {
  ForgetClosedFiles();
  return !is_full_ && closing_.size() < kMaxClosingFiles;
}

void FileSeries::ForgetClosedFiles() {
  std::erase_if(closing_, [&](const std::shared_ptr<TraceWriter>& file) {
    if (file->is_done()) bytes_in_closed_files_ += file->written();
    return file->is_done();
  });
}

uint64_t FileSeries::written() const {
  uint64_t bytes = bytes_in_closed_files_ + (file_ ? file_->written() : 0);
  for (const auto& file : closing_) bytes += file->written();
  return bytes;
}

uint64_t FileSeries::backlog() const {
  uint64_t bytes = file_->backlog();
  for (const auto& file : closing_) bytes += file->backlog();
  return bytes;
}

}  // namespace tracerd
