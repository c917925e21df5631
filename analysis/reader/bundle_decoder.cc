#include "analysis/reader/bundle_decoder.h"

#include <algorithm>

#include "protos/field_numbers.h"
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

bool IsEarlier(const BundledEvent& a, const BundledEvent& b) { return a.row.ts < b.row.ts; }

}  // namespace

BundleDecoder::BundleDecoder(TraceModel* trace, EventCatalog* catalog)
    : trace_(trace),
      catalog_(catalog),
      malformed_(trace->stats.Counter("malformed_events", Stats::Severity::kError,
                                      "damaged events skipped")),
      unknown_(trace->stats.Counter("unknown_events", Stats::Severity::kError,
                                    "events of a type that the trace does not describe")) {}

void BundleDecoder::Decode(const IndexedBundle& bundle, std::vector<BundledEvent>* events) {
  bundle_ = &bundle;
  events_ = events;
  events->clear();
  merged_ = 0;
  recent_layouts_ = {};
  MessageView columns({});
  WireReader reader(bundle.bytes);
  const char* start = bundle.bytes.data();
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
  names_.clear();
  columns.ForEachMessage(in::kInternTable, [&](MessageView name) {
    names_.push_back(trace_->strings.Intern(name.bytes()));
  });
  AddWakings(columns);
  Merge();
  AddSwitches(columns);
  Merge();
}

void BundleDecoder::Merge() {
  const auto middle = events_->begin() + static_cast<ptrdiff_t>(merged_);
  if (!std::is_sorted(middle, events_->end(), IsEarlier))
    std::stable_sort(middle, events_->end(), IsEarlier);
  if (merged_ != 0 && middle != events_->end()) {
    scratch_.resize(events_->size());
    std::merge(events_->begin(), middle, middle, events_->end(), scratch_.begin(), IsEarlier);
    events_->swap(scratch_);
  }
  merged_ = events_->size();
}

uint16_t BundleDecoder::LayoutOf(const EventEnvelope& event) {
  if (event.number == fields::FtraceEvent::kGeneric)
    return catalog_->ByName(event.payload, bundle_->position);
  auto& [number, layout] = recent_layouts_[event.number % recent_layouts_.size()];
  if (number != event.number) layout = catalog_->ByNumber(number = event.number, bundle_->position);
  return layout;
}

[[gnu::flatten]] void BundleDecoder::AddEvent(const char* at_size, std::string_view bytes) {
  EventEnvelope event;
  if (!event.Parse(bytes) || event.timestamp >= kMaxTimestamp) {
    ++malformed_;
  } else if (const uint16_t layout = LayoutOf(event); layout == EventCatalog::kUnknown) {
    ++unknown_;
  } else {
    // In place: a copy would stall on the narrow stores before it.
    BundledEvent& added = events_->emplace_back();
    added.row.ts = static_cast<int64_t>(event.timestamp) + bundle_->clock_offset;
    added.row.encoded = at_size;
    added.row.layout = layout;
    added.row.cpu = bundle_->cpu;
    added.payload = {event.payload.data(), event.payload.size()};
    added.pid = static_cast<int32_t>(event.pid);
    added.flags = static_cast<uint8_t>(event.common_flags);
  }
}

int32_t BundleDecoder::Name(uint64_t index) {
  if (index < names_.size()) return static_cast<int32_t>(names_[index]);
  ++malformed_;
  return static_cast<int32_t>(StringId::kNull);
}

void BundleDecoder::AddCompact(uint16_t layout, uint64_t time, const CompactRecord& record,
                               std::optional<int32_t> pid) {
  if (layout == EventCatalog::kUnknown || time >= kMaxTimestamp) {
    ++malformed_;
    return;
  }
  EventRow row{static_cast<int64_t>(time) + bundle_->clock_offset, {}, kNone, layout, bundle_->cpu};
  row.compact_record = trace_->compact_records.Add(record);
  events_->push_back({row, {}, pid.value_or(0), 0, !pid});
}

void BundleDecoder::AddSwitches(MessageView columns) {
  PackedColumn deltas(columns, in::kSwitchTimestamp), states(columns, in::kSwitchPrevState),
      pids(columns, in::kSwitchNextPid), priorities(columns, in::kSwitchNextPrio),
      names(columns, in::kSwitchNextCommIndex), origins(columns, in::kSwitchOrigin);
  if (!deltas.has_more()) return;
  const uint16_t layout = catalog_->Compact(kSchedSwitchNumber, bundle_->position);
  const auto next_listed_row = [&] { return origins.has_more() ? origins.Next() : UINT64_MAX; };
  CompactRecord record;
  std::array<int32_t, 7>& values = record.values;
  std::optional<int32_t> pid;
  for (uint64_t row = 0, time = 0, listed_row = next_listed_row(); deltas.has_more(); ++row) {
    time += deltas.Next();
    if (!states.has_more() || !pids.has_more() || !priorities.has_more() || !names.has_more()) {
      ++malformed_;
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
    AddCompact(layout, time, record, pid);
  }
}

void BundleDecoder::AddWakings(MessageView columns) {
  PackedColumn deltas(columns, in::kWakingTimestamp), pids(columns, in::kWakingPid),
      cpus(columns, in::kWakingTargetCpu), priorities(columns, in::kWakingPrio),
      names(columns, in::kWakingCommIndex), flags(columns, in::kWakingCommonFlags),
      wakers(columns, in::kWakingCommonPid), counts(columns, in::kWakingCommonPreemptCount),
      successes(columns, in::kWakingSuccess);
  if (!deltas.has_more()) return;
  const uint16_t layout = catalog_->Compact(kSchedWakingNumber, bundle_->position);
  for (uint64_t time = 0; deltas.has_more();) {
    time += deltas.Next();
    if (!pids.has_more() || !cpus.has_more() || !priorities.has_more() || !names.has_more()) {
      ++malformed_;
      continue;
    }
    const uint8_t missing = successes.has_more() ? 0 : 1 << CompactRecord::kSuccess;
    const CompactRecord record{{Name(names.Next()), pids.NextInt(), priorities.NextInt(),
                                cpus.NextInt(), successes.NextInt()},
                               static_cast<uint8_t>(flags.Next()),
                               static_cast<uint8_t>(counts.Next()),
                               missing};
    AddCompact(layout, time, record,
               wakers.has_more() ? std::optional(wakers.NextInt()) : std::nullopt);
  }
}

}  // namespace tracerd
