#include "analysis/reader/perfetto/repeat_filter.h"

#include <algorithm>

#include "analysis/reader/limits.h"
#include "protos/field_numbers.h"
#include "protos/wire_writer.h"

namespace tracerd {
namespace {

namespace packet_field = fields::TracePacket;
namespace bundle_field = fields::FtraceEventBundle;
namespace own_field = fields::TracerdPacket;

int64_t AsTime(uint64_t value) { return value < kMaxTimestamp ? static_cast<int64_t>(value) : 0; }

bool HoldsEvents(const WireField& field) {
  return field.number == bundle_field::kEvent || field.number == bundle_field::kCompactSched;
}

// A bundle up to its first events, which is enough to know it by when the rest is cut off.
struct Opening {
  std::string_view bytes;
  int64_t ts = 0;
};

std::optional<Opening> OpeningOf(std::string_view bundle) {
  WireReader reader(bundle);
  for (WireField field; reader.Next(&field);) {
    if (!HoldsEvents(field)) continue;
    const MessageView events(field.bytes);
    uint64_t ts = events.Find(fields::FtraceEvent::kTimestamp).value;
    if (field.number == bundle_field::kCompactSched) {
      const std::string_view times = events.Text(bundle_field::CompactSched::kSwitchTimestamp);
      GetVarint(times.data(), times.data() + times.size(), &ts);
    }
    return Opening{bundle.substr(0, bundle.size() - reader.rest().size()), AsTime(ts)};
  }
  return std::nullopt;
}

template <typename Predicate>
std::string Without(std::string_view message, const Predicate& is_unwanted) {
  std::string kept;
  WireReader reader(message);
  WireField field;
  for (const char* start = message.data(); reader.Next(&field); start = reader.rest().data()) {
    if (!is_unwanted(field)) kept.append(start, reader.rest().data());
  }
  return kept;
}

std::string WithField(std::string_view message, uint32_t number, std::string_view content) {
  WireWriter out;
  out.Bytes(number, content);
  out.Append(Without(message, [&](const WireField& field) { return field.number == number; }));
  return out.bytes();
}

uint64_t CountEvents(MessageView bundle) {
  namespace columns = bundle_field::CompactSched;
  const auto ends_number = [](char byte) { return (byte & 0x80) == 0; };
  uint64_t count = 0;
  bundle.ForEach([&](const WireField& field) {
    count += field.number == bundle_field::kEvent;
    if (field.number != bundle_field::kCompactSched) return;
    for (const uint32_t column : {columns::kSwitchTimestamp, columns::kWakingTimestamp})
      count += std::ranges::count_if(MessageView(field.bytes).Text(column), ends_number);
  });
  return count;
}

}  // namespace

PacketVisitor RepeatFilter::Visitor() {
  if (trace_->pieces().size() == 1) return next_;
  return {[this](std::string_view packet) { AddPacket(packet); },
          [this](std::string_view bundle) { AddCutBundle(bundle); }, next_.on_progress,
          next_.on_next_piece};
}

void RepeatFilter::AddPacket(std::string_view packet) {
  std::optional<int64_t> ts;
  bool has_sequence = false;
  bool is_baseline = false;
  WireField content;
  MessageView(packet).ForEach([&](const WireField& field) {
    has_sequence |= field.number == packet_field::kTrustedPacketSequenceId;
    if (field.type == WireType::kBytes && content.number == 0) content = field;
    if (field.number != packet_field::kTimestamp || field.value == 0) return;
    ts = AsTime(field.value);
    // The service appends the time to a baseline. Any other packet ends with its sequence.
    is_baseline = has_sequence;
  });
  const uint32_t kind = content.number;
  if (kind == packet_field::kFtraceEvents) return AddBundle(packet, content.bytes);
  if (kind == packet_field::kTracerd && !ts)
    return AddDescription(packet, MessageView(content.bytes));

  const bool is_poll = kind == packet_field::kSysStats;
  if (ts && (is_baseline || (is_poll && !std::exchange(file_.has_polls, true)))) {
    file_.some_from = std::min(file_.some_from, *ts);
    file_.all_from = std::max(file_.all_from, *ts);
  }
  if (ts && kind != packet_field::kServiceEvent) {
    if (!IsNew(MessageView(packet), *ts, is_baseline)) return;
  } else if (kind == packet_field::kClockSnapshot || kind == packet_field::kPackagesList) {
    if (CountIsRepeat(packet)) return;
  }
  next_.on_packet(packet);
}

bool RepeatFilter::IsNew(MessageView packet, int64_t ts, bool is_baseline) {
  if (is_baseline) return !IsCovered(ts);
  file_.latest_ts = std::max(file_.latest_ts, ts);
  if (CountIsRepeat(packet.bytes())) return false;
  // A snapshot's slowest buffer can reach back over any number of rotated files.
  const bool may_be_forgotten = !file_.is_successor && ts <= forgotten_until_ && IsCovered(ts);
  // News of the sampling is stamped with the time that it began.
  return !may_be_forgotten || packet.Message(packet_field::kTracerd).Has(own_field::kPageSampling);
}

void RepeatFilter::AddDescription(std::string_view packet, MessageView own) {
  if (own.Has(own_field::kFormatVersion)) EndFile();
  if (own.Has(own_field::kStackCounts) && CountIsRepeat(packet)) return;
  const MessageView bounds = own.Message(own_field::kFileBounds);
  if (const int64_t start = AsTime(bounds.Find(fields::FileBounds::kStartTs).value)) {
    file_.start = start;
    file_.is_successor |= std::ranges::count(ends_, start) != 0;
  }
  if (const int64_t end = AsTime(bounds.Find(fields::FileBounds::kEndTs).value)) file_.end = end;

  const bool has_own_ring = !file_.is_successor && !covered_.empty();
  if (has_own_ring && own.Has(own_field::kLoss))
    packet = trace_->Keep(WithField(packet, packet_field::kTracerd, CorrectLosses(own)));
  next_.on_packet(packet);
}

// What a ring has overwritten is no loss if earlier files have it.
std::string RepeatFilter::CorrectLosses(MessageView own) const {
  namespace loss_field = fields::Loss;
  WireWriter out;
  out.Append(
      Without(own.bytes(), [](const auto& each) { return each.number == own_field::kLoss; }));
  own.ForEachMessage(own_field::kLoss, [&](MessageView loss) {
    if (loss.Integer(loss_field::kCause) != loss_field::Cause::kBufferOverwritten)
      return out.Bytes(own_field::kLoss, loss.bytes());
    if (IsCovered(std::max(file_.start, file_.all_from))) return;
    const uint64_t overwritten = loss.Find(loss_field::kEvents).value;
    out.Message(own_field::kLoss, [&] {
      out.Integer(loss_field::kCause, loss_field::Cause::kBufferOverwritten);
      out.Integer(loss_field::kEvents, overwritten - std::min(overwritten, events_ - file_.events));
      out.Integer(loss_field::kGaps, loss.Find(loss_field::kGaps).value);
    });
  });
  return out.bytes();
}

void RepeatFilter::AddBundle(std::string_view packet, std::string_view bundle) {
  const std::optional<Opening> opening = OpeningOf(bundle);
  if (opening) {
    file_.latest_ts = std::max(file_.latest_ts, opening->ts);
    CountIsRepeat(opening->bytes);
  }
  const bool is_description =
      !opening && MessageView(bundle).Has(bundle_field::kGenericEventDescriptors);
  const uint64_t events = CountEvents(MessageView(bundle));
  file_.events += events;
  if (!is_description && CountIsRepeat(packet)) return;
  events_ += events;
  const auto cut = std::ranges::find_if(
      cut_bundles_, [&](const std::string& saved) { return bundle.starts_with(saved); });
  if (cut != cut_bundles_.end()) {
    const std::string rest = Without(*cut, HoldsEvents).append(bundle.substr(cut->size()));
    packet = trace_->Keep(WithField(packet, packet_field::kFtraceEvents, rest));
    cut_bundles_.erase(cut);
  }
  next_.on_packet(packet);
}

void RepeatFilter::AddCutBundle(std::string_view bundle) {
  constexpr size_t kMostCutBundles = 16;
  const std::optional<Opening> opening = OpeningOf(bundle);
  if (!opening || CountIsRepeat(opening->bytes)) return;
  if (cut_bundles_.size() == kMostCutBundles) cut_bundles_.erase(cut_bundles_.begin());
  cut_bundles_.emplace_back(bundle);
  next_.on_cut_bundle(bundle);
}

bool RepeatFilter::CountIsRepeat(std::string_view bytes) {
  Copies& copies = copies_[std::hash<std::string_view>()(bytes)];
  return ++copies.in_this_file <= copies.in_earlier_files;
}

bool RepeatFilter::IsCovered(int64_t ts) const {
  const auto span = std::ranges::lower_bound(covered_, ts, {}, &Span::end);
  return span != covered_.end() && span->start <= ts;
}

void RepeatFilter::EndFile() {
  const File file = std::exchange(file_, {});
  // Nothing came before the first header.
  if (copies_.empty() && !file.end) return;
  const int64_t end = std::max(file.start, file.end.value_or(file.latest_ts));
  Span span{std::min(file.start, file.some_from), end};
  for (; !covered_.empty() && covered_.back().end >= span.start; covered_.pop_back())
    span = {std::min(span.start, covered_.back().start), std::max(span.end, covered_.back().end)};
  covered_.push_back(span);

  const auto is_past = [&](int64_t file_end) { return file_end + kRepeatHorizon < file.start; };
  for (const int64_t earlier : ends_) {
    if (is_past(earlier)) forgotten_until_ = std::max(forgotten_until_, earlier);
  }
  std::erase_if(ends_, is_past);
  ends_.push_back(end);
  for (auto next = copies_.begin(); next != copies_.end();) {
    Copies& copies = next->second;
    if (copies.in_this_file != 0) {
      copies = {.in_earlier_files = std::max(copies.in_earlier_files, copies.in_this_file),
                .last_file_end = std::max(copies.last_file_end, end)};
    }
    next = is_past(copies.last_file_end) ? copies_.erase(next) : std::next(next);
  }
}

}  // namespace tracerd
