#include "analysis/live/live_recording.h"

#include <algorithm>

#include "protos/field_numbers.h"
#include "protos/message_view.h"

namespace tracerd {
namespace {

using history::Figure;
using history::Reading;

// Even in a lull, the machine is polled more often. Older figures are not passed off as new.
constexpr int64_t kStaleAfter = 10 * kSecond;

}  // namespace

void LiveRecording::Take(std::string_view bytes, int64_t now) {
  unfinished_ += bytes;
  std::string_view rest = unfinished_;
  WireReader reader(rest);
  for (WireField packet; reader.Next(&packet); rest = reader.rest())
    AddPacket(rest.substr(0, rest.size() - reader.rest().size()), now);
  unfinished_ = std::string(rest);
}

void LiveRecording::AddPacket(std::string_view framed, int64_t now) {
  namespace own_field = fields::TracerdPacket;
  const MessageView own =
      MessageView(framed).Message(fields::Trace::kPacket).Message(fields::TracePacket::kTracerd);
  if (files_.empty() || own.Has(own_field::kFormatVersion)) files_.emplace_back(now);
  files_.back().AddPacket(framed);
  if (!own.Has(own_field::kLoss)) return;
  // They are totals since the recording began.
  lost_events_ = lost_stretches_ = 0;
  own.ForEachMessage(own_field::kLoss, [this](MessageView loss) {
    lost_events_ += loss.Integer(fields::Loss::kEvents);
    lost_stretches_ += loss.Integer(fields::Loss::kGaps);
  });
}

std::optional<history::Readings> LiveRecording::Measure(int64_t now) {
  const int64_t present = now - LiveFile::kLag;
  std::optional<history::Readings> readings;
  for (auto file = files_.begin(); file != files_.end(); ++file) {
    if (!file->has_model()) continue;
    // Until then, it may have only a part of the state that it begins with.
    if (file->start_ts() >= present) break;
    file->Follow(now);
    NoteKills(&*file);
    if (auto measured = file->Measure(present - kStaleAfter)) {
      readings = std::move(measured);
      machine_ = file->DescribeMachine();
      age_of_poll_ = present - file->poll_ts();
    }
    // A model goes before the next is built. Side by side, each would be scattered over the other's
    // pages, and the heap would keep the size of both.
    const auto next = std::next(file);
    if (next != files_.end() && next->start_ts() < present) EndModel(&*file);
  }
  DropOldFiles(std::exchange(last_present_, present));
  if (readings) Complete(now, &*readings);
  return readings;
}

std::optional<history::Readings> LiveRecording::MeasureEnd(int64_t now) {
  std::optional<history::Readings> readings;
  for (LiveFile& file : files_) {
    if (!file.has_model()) continue;
    file.FollowToEnd();
    if (auto measured = file.Measure(now - kStaleAfter)) {
      readings = std::move(measured);
      machine_ = file.DescribeMachine();
    }
    EndModel(&file);
  }
  // No time has passed, so it has no rates.
  if (readings) Complete(stall_totals_ts_, &*readings);
  return readings;
}

void LiveRecording::DropOldFiles(int64_t told_ts) {
  // A storm of forks or signals fills that in seconds. A kill then has a shorter past.
  constexpr size_t kMostKept = 3 << 20;
  constexpr int64_t kLeastPast = 2 * kSecond;
  size_t size = 0;
  for (const LiveFile& file : files_) size += file.size();
  for (; files_.size() > 1; files_.pop_front()) {
    const int64_t end_ts = std::next(files_.begin())->start_ts();
    if (end_ts >= told_ts - (size > kMostKept ? kLeastPast : kRecent)) break;
    if (files_.front().has_model()) EndModel(&files_.front());
    size -= files_.front().size();
  }
}

void LiveRecording::NoteKills(LiveFile* file) {
  last_kill_ts_ = std::max(last_kill_ts_, file->TakeLastKillTime());
}

void LiveRecording::EndModel(LiveFile* file) {
  file->FollowToEnd();
  NoteKills(file);
  on_file_end_(file->TakeModel().get());
}

void LiveRecording::Complete(int64_t now, history::Readings* readings) {
  constexpr int64_t kAllOfTheTime = 1000;
  // A tick may come sooner, and still has a whole poll's stalls.
  constexpr int64_t kPollPeriodMs = 5000;
  const int64_t passed_ms = (now - std::exchange(stall_totals_ts_, now)) / kMillisecond;
  const std::map<history::SeriesKey, int64_t> earlier_totals = std::exchange(stall_totals_, {});
  for (const auto& [key, reading] : *readings) {
    if (IsStall(key.figure)) stall_totals_[key] = reading.value;
  }
  for (const auto& [key, total_us] : stall_totals_) {
    const auto earlier = earlier_totals.find(key);
    if (earlier == earlier_totals.end() || earlier->second > total_us || passed_ms <= 0) {
      readings->erase(key);
    } else {
      (*readings)[key] = Reading::Of(std::min(
          (total_us - earlier->second) / std::max(passed_ms, kPollPeriodMs), kAllOfTheTime));
    }
  }
  (*readings)[{.figure = Figure::kLostEvents}] = Reading::Of(lost_events_);
  (*readings)[{.figure = Figure::kLostStretches}] = Reading::Of(lost_stretches_);
}

Result<std::unique_ptr<TraceModel>> LiveRecording::LoadRecent() const {
  std::vector<TraceBytes::Piece> pieces;
  for (const LiveFile& file : files_) {
    const std::shared_ptr<TraceBytes> bytes = file.CopyBytes();
    pieces.push_back({bytes->bytes(), bytes});
  }
  return LoadTrace(TraceBytes::Join(std::move(pieces)), "the recording");
}

}  // namespace tracerd
