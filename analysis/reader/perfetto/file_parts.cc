#include "analysis/reader/perfetto/file_parts.h"

#include <algorithm>
#include <functional>

#include "analysis/reader/limits.h"
#include "protos/field_numbers.h"

namespace tracerd {
namespace {

void ReadLosses(MessageView message, uint32_t field, LossTally* totals) {
  // Larger counts are damage, and would overflow a sum.
  constexpr uint64_t kMaxCount = uint64_t{1} << 48;
  message.ForEachMessage(field, [&](MessageView loss) {
    // An export of overlapping files can have a later total before an earlier one.
    LossCount& total =
        (*totals)[{loss.Integer(fields::Loss::kCause), loss.Integer(fields::Loss::kCpu)}];
    total = {std::clamp(loss.Find(fields::Loss::kEvents).value, total.events, kMaxCount),
             std::clamp(loss.Find(fields::Loss::kGaps).value, total.gaps, kMaxCount)};
  });
}

void ReadTime(MessageView bounds, uint32_t field, std::optional<int64_t>* time) {
  if (bounds.Has(field) && bounds.Find(field).value < kMaxTimestamp) *time = bounds.Integer(field);
}

LossCount CountOf(const LossTally& tally, const LossTally::key_type& key) {
  const auto found = tally.find(key);
  return found == tally.end() ? LossCount() : found->second;
}

LossCount Larger(LossCount a, LossCount b) {
  return {std::max(a.events, b.events), std::max(a.gaps, b.gaps)};
}

uint64_t Excess(uint64_t total, uint64_t counted) { return total - std::min(total, counted); }

}  // namespace

std::pair<int64_t, int64_t> DeclaredBounds::Apply(int64_t first_ts, int64_t last_ts) const {
  int64_t start = start_ts.value_or(first_ts);
  int64_t end = end_ts.value_or(last_ts);
  if (is_open_at_start && first_ts != 0) start = std::min(start, first_ts);
  if (is_open_at_end) end = std::max(end, last_ts);
  // A tiny file can hold a stretch of one CPU alone.
  if (start == 0 || end <= start) return {first_ts, last_ts};
  return {start, end};
}

void FileParts::AddOwn(MessageView message) {
  namespace in = fields::TracerdPacket;
  if (message.Has(in::kFormatVersion) && std::exchange(has_header_, true)) parts_.emplace_back();
  Part& part = parts_.back();
  if (message.Has(in::kPromisesEnd)) part.lacks_its_end = true;
  if (message.Has(in::kEndOfFile)) part.lacks_its_end = false;
  ReadLosses(message, in::kEarlierLoss, &part.earlier_losses);
  ReadLosses(message, in::kLoss, &part.losses);
  ReadTime(message.Message(in::kFileBounds), fields::FileBounds::kStartTs, &part.start_ts);
  ReadTime(message.Message(in::kFileBounds), fields::FileBounds::kEndTs, &part.end_ts);
}

void FileParts::SetOverruns(uint32_t cpu, bool is_start, int64_t count) {
  OverrunCounts& counts = parts_.back().overruns[cpu];
  (is_start ? counts.at_start : counts.at_end) = count;
}

LossTally FileParts::Losses() const {
  LossTally lost;
  // By recording, the highest totals so far. A snapshot repeats those of the files beside it.
  std::map<int64_t, LossTally> highest;
  // `cat` may have joined them in any order.
  std::vector<std::reference_wrapper<const Part>> by_start(parts_.begin(), parts_.end());
  std::ranges::stable_sort(by_start, {}, &Part::start_ts);
  for (const Part& part : by_start) {
    LossTally of_no_recording;
    LossTally& counted = part.recording_start ? highest[*part.recording_start] : of_no_recording;
    for (const auto& [key, total] : part.losses) {
      const LossCount known = Larger(counted[key], CountOf(part.earlier_losses, key));
      lost[key].Add({Excess(total.events, known.events), Excess(total.gaps, known.gaps)});
      counted[key] = Larger(known, total);
    }
  }
  return lost;
}

std::map<uint32_t, int64_t> FileParts::Overruns() const {
  std::map<uint32_t, int64_t> overruns;
  for (const Part& part : parts_) {
    for (const auto& [cpu, counts] : part.overruns) {
      const LossCount earlier =
          CountOf(part.earlier_losses, {fields::Loss::Cause::kKernelOverrun, cpu});
      const uint64_t sum =
          overruns[cpu] + Excess(Excess(counts.at_end, counts.at_start), earlier.events);
      overruns[cpu] = static_cast<int64_t>(std::min<uint64_t>(sum, INT64_MAX));
    }
  }
  return overruns;
}

int64_t FileParts::CountUnfinished() const {
  return std::ranges::count_if(parts_, &Part::lacks_its_end);
}

DeclaredBounds FileParts::Bounds() const {
  DeclaredBounds bounds;
  for (const Part& part : parts_) {
    bounds.is_open_at_start |= !part.start_ts;
    bounds.is_open_at_end |= !part.end_ts;
    // A closed file that does not say where it starts is the first of its recording.
    const std::optional<int64_t> start =
        !part.start_ts && part.end_ts ? part.recording_start : part.start_ts;
    if (start) bounds.start_ts = std::min(*start, bounds.start_ts.value_or(*start));
    bounds.end_ts = std::max(bounds.end_ts, part.end_ts);
  }
  return bounds;
}

}  // namespace tracerd
