#include "analysis/reader/perfetto/bundle_decoder.h"

#include <algorithm>
#include <array>
#include <optional>
#include <span>

#include "analysis/model/trace_model.h"
#include "protos/field_numbers.h"
#include "protos/message_view.h"
#include "protos/trace_format.h"

namespace tracerd {
namespace {

namespace in = fields::FtraceEventBundle::CompactSched;

// Reads packed varints. Past the end it gives zeros.
class PackedColumn {
 public:
  PackedColumn(MessageView columns, uint32_t number) : PackedColumn(columns.Text(number)) {}

  bool has_more() const { return next_ != end_; }

  uint64_t Next() {
    uint64_t value = 0;
    const char* const after = GetVarint(next_, end_, &value);
    next_ = after == nullptr ? end_ : after;
    return value;
  }
  int32_t NextInt() { return static_cast<int32_t>(Next()); }

 private:
  explicit PackedColumn(std::string_view bytes)
      : next_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  const char* next_;
  const char* end_;
};

class BundleDecoder {
 public:
  BundleDecoder(const IndexedBundle& bundle, DecodedBundle* out) : bundle_(bundle), out_(*out) {}

  void Decode();

 private:
  using Form = EventLayout::Form;

  uint32_t AddKind(const EventKind& kind);
  uint32_t KindOf(const EventEnvelope& event);
  void AddEvent(const char* at_size, std::string_view bytes);
  void AddSwitches(MessageView columns);
  void AddWakings(MessageView columns);
  int32_t Name(uint64_t index);
  void AddCompact(uint32_t kind, uint64_t time, const CompactRecord& record,
                  std::optional<int32_t> pid);
  // The events that were added since the last call join the ones before them.
  void Merge();

  const IndexedBundle& bundle_;
  DecodedBundle& out_;
  size_t merged_ = 0;
  // Field numbers and their kinds.
  std::array<std::pair<uint32_t, uint32_t>, 64> recent_kinds_{};
};

[[gnu::flatten]] void BundleDecoder::Decode() {
  MessageView columns({});
  WireReader reader(bundle_.bytes);
  const char* start = bundle_.bytes.data();
  for (WireField field; reader.Next(&field); start = reader.rest().data()) {
    if (field.number == fields::FtraceEventBundle::kEvent && field.type == WireType::kBytes) {
      while ((*start++ & 0x80) != 0) continue;
      AddEvent(start, field.bytes);
    } else if (field.number == fields::FtraceEventBundle::kCompactSched) {
      columns = MessageView(field.bytes);
    }
  }
  Merge();
  if (columns.bytes().empty()) return;
  columns.ForEachMessage(in::kInternTable,
                         [&](MessageView name) { out_.names.push_back(name.bytes()); });
  AddWakings(columns);
  Merge();
  AddSwitches(columns);
  Merge();
}

[[gnu::noinline]] void BundleDecoder::Merge() {
  std::vector<BundledEvent>& events = out_.events;
  const std::span added = std::span(events).subspan(merged_);
  if (!std::ranges::is_sorted(added, {}, &BundledEvent::ts))
    std::ranges::stable_sort(added, {}, &BundledEvent::ts);
  std::ranges::inplace_merge(std::span(events), added.begin(), {}, &BundledEvent::ts);
  merged_ = events.size();
}

uint32_t BundleDecoder::AddKind(const EventKind& kind) {
  out_.kinds.push_back(kind);
  return static_cast<uint32_t>(out_.kinds.size() - 1);
}

uint32_t BundleDecoder::KindOf(const EventEnvelope& event) {
  if (event.number == fields::FtraceEvent::kGeneric)
    return AddKind({Form::kByName, event.number, event.payload});
  auto& [number, kind] = recent_kinds_[event.number % recent_kinds_.size()];
  if (number != event.number) kind = AddKind({Form::kByNumber, number = event.number});
  return kind;
}

void BundleDecoder::AddEvent(const char* at_size, std::string_view bytes) {
  EventEnvelope event;
  if (!event.Parse(bytes) || event.timestamp >= kMaxTimestamp) {
    ++out_.malformed;
    return;
  }
  // In place: a copy would stall on the narrow stores before it.
  BundledEvent& added = out_.events.emplace_back();
  added.ts = static_cast<int64_t>(event.timestamp) + bundle_.clock_offset;
  added.encoded = at_size;
  added.payload_offset = static_cast<uint32_t>(event.payload.data() - at_size);
  added.payload_size = static_cast<uint32_t>(event.payload.size());
  added.kind = KindOf(event);
  added.pid = static_cast<int32_t>(event.pid);
  added.flags = static_cast<uint8_t>(event.common_flags);
}

int32_t BundleDecoder::Name(uint64_t index) {
  if (index < out_.names.size()) return static_cast<int32_t>(index + 1);
  ++out_.malformed;
  return 0;
}

void BundleDecoder::AddCompact(uint32_t kind, uint64_t time, const CompactRecord& record,
                               std::optional<int32_t> pid) {
  if (time >= kMaxTimestamp) {
    ++out_.malformed;
    return;
  }
  BundledEvent& added = out_.events.emplace_back();
  added.ts = static_cast<int64_t>(time) + bundle_.clock_offset;
  added.compact_record = static_cast<uint32_t>(out_.compact_records.size());
  added.kind = kind;
  added.pid = pid.value_or(0);
  added.lacks_thread = !pid;
  out_.compact_records.push_back(record);
}

[[gnu::flatten]] void BundleDecoder::AddSwitches(MessageView columns) {
  PackedColumn deltas(columns, in::kSwitchTimestamp), states(columns, in::kSwitchPrevState),
      pids(columns, in::kSwitchNextPid), priorities(columns, in::kSwitchNextPrio),
      names(columns, in::kSwitchNextCommIndex), origins(columns, in::kSwitchOrigin);
  if (!deltas.has_more()) return;
  const uint32_t kind = AddKind({Form::kCompact, kSchedSwitchNumber});
  const auto next_listed_row = [&] { return origins.has_more() ? origins.Next() : UINT64_MAX; };
  CompactRecord record;
  std::array<int32_t, 7>& values = record.values;
  std::optional<int32_t> pid;
  for (uint64_t row = 0, time = 0, listed_row = next_listed_row(); deltas.has_more(); ++row) {
    time += deltas.Next();
    if (!states.has_more() || !pids.has_more() || !priorities.has_more() || !names.has_more()) {
      ++out_.malformed;
      continue;
    }
    if (row == listed_row) {
      pid = origins.NextInt();
      record.flags = static_cast<uint8_t>(origins.Next());
      record.preempt_count = static_cast<uint8_t>(origins.Next());
      values[CompactRecord::kPrevPid] = origins.NextInt();
      values[CompactRecord::kPrevPrio] = origins.NextInt();
      values[CompactRecord::kPrevComm] = Name(origins.Next());
      listed_row = next_listed_row();
    } else if (pid) {
      pid = values[CompactRecord::kPrevPid] = values[CompactRecord::kNextPid];
      values[CompactRecord::kPrevPrio] = values[CompactRecord::kNextPrio];
      values[CompactRecord::kPrevComm] = values[CompactRecord::kNextComm];
    }
    values[CompactRecord::kPrevState] = states.NextInt();
    values[CompactRecord::kNextPid] = pids.NextInt();
    values[CompactRecord::kNextPrio] = priorities.NextInt();
    values[CompactRecord::kNextComm] = Name(names.Next());
    AddCompact(kind, time, record, pid);
  }
}

[[gnu::flatten]] void BundleDecoder::AddWakings(MessageView columns) {
  PackedColumn deltas(columns, in::kWakingTimestamp), pids(columns, in::kWakingPid),
      cpus(columns, in::kWakingTargetCpu), priorities(columns, in::kWakingPrio),
      names(columns, in::kWakingCommIndex), flags(columns, in::kWakingCommonFlags),
      wakers(columns, in::kWakingCommonPid), counts(columns, in::kWakingCommonPreemptCount),
      successes(columns, in::kWakingSuccess);
  if (!deltas.has_more()) return;
  const uint32_t kind = AddKind({Form::kCompact, kSchedWakingNumber});
  for (uint64_t time = 0; deltas.has_more();) {
    time += deltas.Next();
    if (!pids.has_more() || !cpus.has_more() || !priorities.has_more() || !names.has_more()) {
      ++out_.malformed;
      continue;
    }
    const uint8_t missing = successes.has_more() ? 0 : 1 << CompactRecord::kSuccess;
    const CompactRecord record{{Name(names.Next()), pids.NextInt(), priorities.NextInt(),
                                cpus.NextInt(), successes.NextInt()},
                               static_cast<uint8_t>(flags.Next()),
                               static_cast<uint8_t>(counts.Next()),
                               missing};
    AddCompact(kind, time, record,
               wakers.has_more() ? std::optional(wakers.NextInt()) : std::nullopt);
  }
}

}  // namespace

void DecodeBundle(const IndexedBundle& bundle, DecodedBundle* out) {
  out->events.clear();
  out->events.reserve(bundle.event_count);
  out->kinds.clear();
  out->compact_records.clear();
  out->names.clear();
  out->malformed = 0;
  BundleDecoder(bundle, out).Decode();
}

}  // namespace tracerd
