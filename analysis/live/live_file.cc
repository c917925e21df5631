#include "analysis/live/live_file.h"

#include <algorithm>

#include "analysis/live/present_readings.h"
#include "protos/field_numbers.h"
#include "protos/message_view.h"
#include "protos/wire_writer.h"

namespace tracerd {

void LiveFile::AddPacket(std::string_view framed) {
  size_ += framed.size();
  const std::string_view kept = bytes_.Keep(framed);
  packets_.Add(kept);
  loader_->AddPacket(MessageView(kept).Text(fields::Trace::kPacket));
}

void LiveFile::Follow(int64_t now) {
  if (ImportBefore(now - kDelivery)) feed_->Follow(now - kDelivery);
}

void LiveFile::FollowToEnd() {
  if (ImportBefore(INT64_MAX)) feed_->Finish();
}

bool LiveFile::ImportBefore(int64_t ts) {
  loader_->ImportBefore(ts);
  NoteStalls();
  if (!account_ && trace_->start_ts != 0) {
    account_.emplace(*trace_, Window(), static_cast<AccountListener*>(this), kLiveLookAhead);
    feed_.emplace(*trace_, &*account_);
  }
  return account_.has_value();
}

void LiveFile::NoteStalls() {
  for (; next_counter_ < trace_->counters.size(); ++next_counter_) {
    const CounterRow row = trace_->counters[next_counter_];
    const TrackRow& track = trace_->tracks[row.track];
    if (track.owner.kind != Owner::Kind::kNobody) continue;
    const std::string_view name = trace_->strings[track.name];
    const auto micros = static_cast<int64_t>(row.value / 1000);
    if (name == "psi.mem.some") stalled_us_[history::Figure::kSomeStall] = micros;
    if (name == "psi.mem.full") stalled_us_[history::Figure::kFullStall] = micros;
  }
}

std::optional<history::Readings> LiveFile::Measure(int64_t least_ts) const {
  if (!account_ || !ledger_.is_closed() || ledger_.ts < least_ts) return std::nullopt;
  history::Readings readings = TakeReadings(*trace_, ledger_, account_->DescribePresent());
  for (const auto& [figure, total] : stalled_us_)
    readings[{.figure = figure}] = history::Reading::Of(total);
  return readings;
}

history::Machine LiveFile::DescribeMachine() const {
  return {std::string(trace_->FindMetadata("system_hostname")),
          std::string(trace_->FindMetadata("system_release")),
          std::string(trace_->FindMetadata("boot_id"))};
}

std::optional<int64_t> LiveFile::TakeLastKillTime() {
  if (account_) last_kill_ts_ = std::max(last_kill_ts_, account_->TakePossibleKillTime());
  return std::exchange(last_kill_ts_, std::nullopt);
}

std::unique_ptr<TraceModel> LiveFile::TakeModel() {
  feed_.reset();
  account_.reset();
  std::unique_ptr<TraceModel> model = loader_->Finish();
  loader_.reset();
  return model;
}

std::shared_ptr<TraceBytes> LiveFile::CopyBytes() const {
  // Without it, a file that is still being written would pass for one that was cut off.
  WireWriter end;
  end.Message(fields::Trace::kPacket, [&] {
    end.Message(fields::TracePacket::kTracerd,
                [&] { end.Integer(fields::TracerdPacket::kEndOfFile, true); });
  });
  auto region = std::make_unique<Region>();
  region->Grow(size_ + end.bytes().size());
  char* next = region->data();
  for (const std::string_view packet : packets_) next = std::ranges::copy(packet, next).out;
  std::ranges::copy(end.bytes(), next);
  return TraceBytes::Adopt(std::move(region), size_ + end.bytes().size());
}

}  // namespace tracerd
