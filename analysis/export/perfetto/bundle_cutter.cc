#include "analysis/export/perfetto/bundle_cutter.h"

#include <algorithm>
#include <span>
#include <vector>

#include "analysis/export/perfetto/copy_field.h"
#include "protos/field_numbers.h"

namespace tracerd {
namespace {

namespace bundle_field = fields::FtraceEventBundle;
namespace column = bundle_field::CompactSched;

using Values = std::vector<uint64_t>;

void Pack(uint32_t number, std::span<const uint64_t> values, WireWriter* out) {
  if (values.empty()) return;
  out->Message(number, [&] {
    char encoded[kMaxVarintSize];
    for (const uint64_t value : values) out->Append({encoded, PutVarint(encoded, value)});
  });
}

struct RowRange {
  bool empty() const { return first == end; }

  size_t first = 0;
  size_t end = 0;
};

// Writes the selected rows of one kind of event. The first column has the times, each but the first
// as the distance from the one before.
RowRange CutRows(MessageView columns, std::initializer_list<uint32_t> numbers,
                 const Selection& selection, int64_t clock_offset, WireWriter* out) {
  const uint32_t time_column = *numbers.begin();
  const Values deltas = Unpack(columns.Text(time_column));
  RowRange rows;
  uint64_t first_time = 0;
  for (uint64_t row = 0, time = 0; row < deltas.size(); ++row) {
    time += deltas[row];
    if (!selection.HasTime(static_cast<int64_t>(time + clock_offset))) continue;
    if (rows.empty()) {
      rows.first = row;
      first_time = time;
    }
    rows.end = row + 1;
  }
  if (rows.empty()) return rows;
  for (const uint32_t number : numbers) {
    Values values = Unpack(columns.Text(number));
    if (values.size() < rows.end) continue;
    if (number == time_column) values[rows.first] = first_time;
    Pack(number, std::span(values).subspan(rows.first, rows.end - rows.first), out);
  }
  return rows;
}

// A switch that follows from the one before it has no origin listed. The new first one needs one.
void CutOrigins(MessageView columns, RowRange rows, WireWriter* out) {
  enum Part { kRow, kPid, kFlags, kPreemptCount, kPrevPid, kPrevPrio, kPrevComm, kPartCount };
  const Values origins = Unpack(columns.Text(column::kSwitchOrigin));
  if (origins.size() < kPartCount) return;
  const auto from_row_before = [&](uint32_t number) {
    const Values values = Unpack(columns.Text(number));
    return rows.first > 0 && rows.first <= values.size() ? values[rows.first - 1] : 0;
  };
  Values kept(kPartCount);
  kept[kPid] = kept[kPrevPid] = from_row_before(column::kSwitchNextPid);
  kept[kPrevPrio] = from_row_before(column::kSwitchNextPrio);
  kept[kPrevComm] = from_row_before(column::kSwitchNextCommIndex);
  for (size_t at = 0; at + kPartCount <= origins.size() && origins[at + kRow] < rows.end;
       at += kPartCount) {
    const std::span origin = std::span(origins).subspan(at, kPartCount);
    if (origin[kRow] < rows.first) {
      kept[kFlags] = origin[kFlags];
      kept[kPreemptCount] = origin[kPreemptCount];
      continue;
    }
    if (origin[kRow] == rows.first) kept.clear();
    kept.push_back(origin[kRow] - rows.first);
    kept.insert(kept.end(), origin.begin() + 1, origin.end());
  }
  Pack(column::kSwitchOrigin, kept, out);
}

// Scheduling is kept for all processes, so only the time counts here.
void CutCompactSched(MessageView columns, const Selection& selection, int64_t clock_offset,
                     WireWriter* out) {
  WireWriter kept;
  const RowRange switches =
      CutRows(columns,
              {column::kSwitchTimestamp, column::kSwitchPrevState, column::kSwitchNextPid,
               column::kSwitchNextPrio, column::kSwitchNextCommIndex},
              selection, clock_offset, &kept);
  if (!switches.empty()) CutOrigins(columns, switches, &kept);
  CutRows(columns,
          {column::kWakingTimestamp, column::kWakingPid, column::kWakingTargetCpu,
           column::kWakingPrio, column::kWakingCommIndex, column::kWakingCommonFlags,
           column::kWakingCommonPid, column::kWakingCommonPreemptCount, column::kWakingSuccess},
          selection, clock_offset, &kept);
  if (kept.empty()) return;
  columns.ForEachMessage(column::kInternTable,
                         [&](MessageView name) { kept.Bytes(column::kInternTable, name.bytes()); });
  out->Bytes(bundle_field::kCompactSched, kept.bytes());
}

int64_t ClockOffsetOf(MessageView bundle, int64_t raw_clock_offset) {
  if (bundle.Has(bundle_field::kBootTimestamp))
    return static_cast<int64_t>(bundle.Find(bundle_field::kBootTimestamp).value -
                                bundle.Find(bundle_field::kFtraceTimestamp).value);
  return bundle.Integer(bundle_field::kFtraceClock) == fields::FtraceClock::kFtraceClockMonoRaw
             ? raw_clock_offset
             : 0;
}

}  // namespace

WireWriter BundleCutter::Cut(MessageView bundle, int64_t raw_clock_offset) {
  const int64_t clock_offset = ClockOffsetOf(bundle, raw_clock_offset);
  const auto cpu = static_cast<uint32_t>(bundle.Integer(bundle_field::kCpu));
  WireWriter header;
  WireWriter events;
  bool has_new_descriptor = false;
  bundle.ForEach([&](const WireField& field) {
    switch (field.number) {
      case bundle_field::kEvent:
        if (EventEnvelope event;
            event.Parse(field.bytes) &&
            selection_->HasEvent(static_cast<int64_t>(event.timestamp + clock_offset), cpu,
                                 static_cast<int32_t>(event.pid)))
          CopyField(field, &events);
        return;
      case bundle_field::kCompactSched:
        return CutCompactSched(MessageView(field.bytes), *selection_, clock_offset, &events);
      // Perfetto would take the first of these on a CPU for the time when its data begins.
      case bundle_field::kLastReadEventTimestamp:
      case bundle_field::kPreviousBundleEndTimestamp:
        return;
      case bundle_field::kGenericEventDescriptors:
        has_new_descriptor |= descriptors_.insert(field.bytes).second;
        return CopyField(field, &header);
      default:
        return CopyField(field, &header);
    }
  });
  if (events.empty() && !has_new_descriptor) return {};
  header.Append(events.bytes());
  return header;
}

}  // namespace tracerd
