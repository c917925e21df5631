#include "probes/ftrace/encode/transcoder.h"

#include <algorithm>
#include <cstring>

#include "formats/encode/event_encoder.h"
#include "protos/field_numbers.h"

namespace tracerd {
namespace {

namespace bundle = fields::FtraceEventBundle;

// The tags and lengths of the packet and the bundle.
constexpr size_t kOpeningSize = 2 * (1 + kPaddedLengthSize);
// The bundle's and the packet's own fields.
constexpr size_t kFrameSize = 128;

}  // namespace

Transcoder::Transcoder(PacketSink* sink, SymbolInterner* symbols, uint8_t buffer,
                       uint32_t bundle_size)
    : sink_(sink), symbols_(symbols), buffer_(buffer), bundle_size_(bundle_size) {}

Transcoder::Handler& Transcoder::HandlerOf(uint32_t event_id) {
  if (event_id >= handlers_.size()) handlers_.resize(event_id + 1);
  if (!handlers_[event_id]) handlers_[event_id] = std::make_unique<Handler>();
  return *handlers_[event_id];
}

void Transcoder::Record(EventPlan plan, bool compact_sched) {
  Handler& handler = HandlerOf(plan.format.id);
  handler.route = Route::kEvent;
  if (compact_sched && plan.name.group == "sched") {
    if (plan.name.name == "sched_switch" && compact_.AcceptSwitchFormat(plan.format))
      handler.route = Route::kSwitch;
    if (plan.name.name == "sched_waking" && compact_.AcceptWakingFormat(plan.format))
      handler.route = Route::kWaking;
    handler.compact_record_size = plan.fixed_record_size;
    for (const FieldFormat& field : plan.format.fields) {
      handler.compact_record_size =
          std::max(handler.compact_record_size, field.offset + field.size);
    }
  }
  handler.quick_route =
      handler.observers.empty() && plan.descriptor.empty() ? handler.route : Route::kSkip;
  handler.plan = std::move(plan);
  handler.stencil = {};
}

void Transcoder::Observe(uint32_t event_id, Observer observer) {
  Handler& handler = HandlerOf(event_id);
  handler.observers.push_back(std::move(observer));
  handler.quick_route = Route::kSkip;
}

const EventPlan* Transcoder::PlanOf(uint32_t event_id) const {
  const Handler* handler = event_id < handlers_.size() ? handlers_[event_id].get() : nullptr;
  return handler == nullptr || handler->route == Route::kSkip ? nullptr : &handler->plan;
}

inline void Transcoder::AddRow(Route route, uint64_t timestamp, std::string_view record) {
  if (route == Route::kSwitch) {
    compact_.AddSwitch(timestamp, record.data());
  } else {
    compact_.AddWaking(timestamp, record.data());
  }
  --rows_left_;
}

void Transcoder::SetRowsAside(uint64_t timestamp) {
  if (compact_.rows() == CompactSched::kMaxRows || !HasRoom(1)) BeginBundle(timestamp, 0);
  // The other half stays for other events.
  const size_t fitting = (limit_ - next_) / 2 / CompactSched::kMaxRowSize;
  rows_left_ = std::clamp<size_t>(fitting, 1, CompactSched::kMaxRows - compact_.rows());
  limit_ -= rows_left_ * CompactSched::kMaxRowSize;
}

[[gnu::noinline, gnu::flatten]] char* Transcoder::EncodeMisfit(Handler* handler, uint64_t timestamp,
                                                               std::string_view record) {
  char* const end = EncodeEvent(handler->plan, timestamp, record, symbols_, next_);
  handler->stencil.NoteMisfit(handler->plan, record, {next_, end});
  return end;
}

bool Transcoder::HasRoom(size_t size) {
  if (start_ == nullptr) return false;
  if (static_cast<ptrdiff_t>(size) > limit_ - next_) {
    limit_ = content_end_ - compact_.Size();
    rows_left_ = 0;
  }
  return static_cast<ptrdiff_t>(size) <= limit_ - next_;
}

[[gnu::flatten]] void Transcoder::Consume(CpuStream* stream, const RingPage& page) {
  if (stream != stream_ || page.follows_loss) EndBundle();
  stream_ = stream;
  stream->follows_loss |= page.follows_loss;

  // Stores through a char pointer could change any member, so the loop works on copies.
  const std::unique_ptr<Handler>* const handlers = handlers_.data();
  const size_t handler_count = handlers_.size();
  uint64_t time = page.timestamp;
  const bool is_whole =
      WalkRecords(page.records, &time, [&](uint64_t timestamp, std::string_view record) {
        const auto id = LoadUnaligned<uint16_t>(record.data());
        Handler* const handler = id < handler_count ? handlers[id].get() : nullptr;
        if (handler == nullptr) return;
        const EventPlan& plan = handler->plan;
        if (handler->quick_route == Route::kEvent && plan.Covers(record.size()) &&
            static_cast<ptrdiff_t>(plan.MaxEncodedSize(record.size())) <= limit_ - next_) {
          char* const end = handler->stencil.Apply(timestamp, record.data(), next_);
          next_ = end != nullptr ? end : EncodeMisfit(handler, timestamp, record);
        } else if (IsCompact(handler->quick_route) &&
                   record.size() >= handler->compact_record_size && rows_left_ != 0) {
          AddRow(handler->quick_route, timestamp, record);
        } else [[unlikely]] {
          return Handle(handler, timestamp, record);
        }
        ++events_;
        last_timestamp_ = timestamp;
      });
  if (is_whole && !page.is_corrupt) return;
  EndBundle();
  CountLoss(fields::Loss::Cause::kCorruptPage, {.gaps = 1});
}

void Transcoder::ConsumeRecord(CpuStream* stream, uint64_t timestamp, std::string_view record) {
  if (stream != stream_) EndBundle();
  stream_ = stream;
  Handle(&HandlerOf(LoadUnaligned<uint16_t>(record.data())), timestamp, record);
}

[[gnu::noinline]] void Transcoder::Handle(Handler* handler, uint64_t timestamp,
                                          std::string_view record) {
  bool is_kept = handler->route != Route::kSkip;
  for (const Observer& observer : handler->observers)
    is_kept &= observer(stream_->cpu, timestamp, record);
  if (!is_kept) return;

  const EventPlan& plan = handler->plan;
  if (IsCompact(handler->route) && record.size() >= handler->compact_record_size) {
    if (rows_left_ == 0) SetRowsAside(timestamp);
    AddRow(handler->route, timestamp, record);
  } else {
    const size_t size = plan.MaxEncodedSize(record.size()) + plan.descriptor.size();
    if (!HasRoom(size)) BeginBundle(timestamp, size);
    if (std::exchange(handler->described_in_bundle, bundles_) != bundles_)
      next_ += plan.descriptor.copy(next_, plan.descriptor.size());
    next_ = plan.Covers(record.size())
                ? EncodeEvent(plan, timestamp, record, symbols_, next_)
                : EncodeEventCarefully(plan, timestamp, record, symbols_, next_);
  }
  ++events_;
  last_timestamp_ = timestamp;
}

void Transcoder::BeginBundle(uint64_t timestamp, size_t event_size) {
  EndBundle();
  first_timestamp_ = timestamp;
  const size_t content_size = std::max<size_t>(bundle_size_, event_size);
  const size_t size = content_size + CompactSched::kOverhead + kFrameSize;
  start_ = sink_->Reserve(size);
  if (start_ == nullptr) {
    scratch_.resize(size);
    start_ = scratch_.data();
  }
  next_ = PutInteger(start_ + kOpeningSize, bundle::kCpu, stream_->cpu);
  limit_ = content_end_ = next_ + content_size;
  ++bundles_;
}

[[gnu::noinline]] void Transcoder::EndBundle() {
  if (start_ == nullptr) return;
  char* const start = std::exchange(start_, nullptr);
  char* end = compact_.Write(next_);
  next_ = limit_ = nullptr;
  rows_left_ = 0;
  const uint32_t events = std::exchange(events_, 0);

  if (stream_->follows_loss) end = PutInteger(end, bundle::kLostEvents, 1);
  end = PutInteger(end, bundle::kPreviousBundleEndTimestamp, stream_->last_timestamp);
  end += stream_->clock_fields.copy(end, stream_->clock_fields.size());
  start[1 + kPaddedLengthSize] = MakeTag(fields::TracePacket::kFtraceEvents, WireType::kBytes);
  PutPaddedLength(start + 2 + kPaddedLengthSize, end);
  end = PutInteger(end, fields::TracePacket::kTrustedPacketSequenceId, sink_->sequence_id());
  start[0] = MakeTag(fields::Trace::kPacket, WireType::kBytes);
  PutPaddedLength(start + 1, end);

  const size_t size = end - start;
  const RecordHeader header{.size = static_cast<uint32_t>(size),
                            .buffer = buffer_,
                            .events = events,
                            .first_time = first_timestamp_ + stream_->clock_offset,
                            .last_time = last_timestamp_ + stream_->clock_offset};
  if (symbols_->has_waiting()) symbols_->Update();
  bool is_placed = start != scratch_.data();
  if (symbols_->has_news()) {
    // The symbols must come first, and take the bundle's place.
    if (is_placed) scratch_.assign(start, end);
    is_placed = false;
    sink_->WritePermanentState(symbols_->TakeNews(), header.first_time);
  }
  if (!is_placed) {
    char* room = sink_->Reserve(size);
    if (room == nullptr) return CountLoss(fields::Loss::Cause::kServiceTooSlow, {.events = events});
    std::memcpy(room, scratch_.data(), size);
  }
  sink_->Commit(header);
  stream_->follows_loss = false;
  stream_->last_timestamp = last_timestamp_;
}

[[gnu::noinline]] void Transcoder::CountLoss(uint32_t cause, LossCount count) {
  sink_->losses()[{cause, stream_->cpu}].Add(count);
  stream_->follows_loss = true;
}

}  // namespace tracerd
