// The frames that were late, the slices that the user chose, and the longest others: where their
// time went.

#include <fmt/format.h>

#include "analysis/report/row_text.h"
#include "analysis/report/stalls/findings.h"
#include "analysis/report/stalls/stall_text.h"
#include "analysis/stalls/slow_slices.h"
#include "base/strings.h"

namespace tracerd {
namespace {

constexpr std::string_view kSql = R"(
select slow_slice.id as series_id,
  thread.upid,
  thread,
  slow_slice.name as slice,
  reason,
  slices,
  slow_slices as counted,
  dur as total_dur,
  longest_dur,
  longest_ts - trace_start() as start_time,
  display_period / 1000 as period_us
from slow_slice join thread using (utid)
order by slow_slice.id
)";

constexpr std::string_view kPartsSql = R"(
select series_id, substr(slow_slice.name, 1, 30) as slice, kind, part.dur as total_dur, cpu, detail, culprit, culprit_dur as blamed_dur,
  inner_slice, cpus, are_small, khz / 1000 as mhz,
  part.dur * 10 >= slow_slice.dur as is_notable
from slow_slice_time part join slow_slice on slow_slice.id = series_id
order by series_id, part.dur desc
)";

// " on the small cores (CPUs 0-3) at 1,805 MHz".
std::string DescribeCores(const ResultRow& part) {
  if (part.IsNull("cpus")) return "";
  const std::string cpus = part.Text("cpus");
  std::string text = (cpus.find('-') == std::string::npos ? "CPU " : "CPUs ") + cpus;
  if (part.Number("are_small") != 0) text = fmt::format("the small cores ({})", text);
  const std::string speed =
      part.IsNull("mhz") ? "" : fmt::format(" at {} MHz", FormatCount(part.Number("mhz")));
  return " on " + text + speed;
}

std::string DescribePart(const ResultRow& part) {
  std::string text = DescribeActivity(part) + DescribeCores(part);
  if (!part.IsNull("inner_slice")) text += ", mostly in " + part.Text("inner_slice");
  const bool has_main_culprit = part.Number("blamed_dur") * 2 > part.Number("total_dur");
  return has_main_culprit ? text + DescribeCulprit(part) : text;
}

std::string DescribeTime(const ResultRow& series) {
  constexpr size_t kMostParts = 3;
  std::vector<std::string> parts;
  for (const ResultRow& part : series.details) {
    if (part.Number("is_notable") != 0 && parts.size() < kMostParts)
      parts.push_back(DescribePart(part));
  }
  if (parts.empty()) return " The trace does not tell what it did meanwhile.";
  return fmt::format(" In {} {}, it {}.", series.Number("counted") == 1 ? "its" : "their",
                     ShowValue(series, "total_dur"), Join(parts, "; it "));
}

std::string DescribeLongest(const ResultRow& series) {
  return fmt::format(" {} took {}, from {}.", series.Number("counted") == 1 ? "It" : "The longest",
                     ShowValue(series, "longest_dur"), ShowValue(series, "start_time"));
}

int64_t PeriodOf(const ResultRow& series) {
  return series.IsNull("period_us") ? kUsualDisplayPeriod : series.Number("period_us") * 1000;
}

std::string DescribeLateFrames(const ResultRow& series) {
  const bool knows_period = !series.IsNull("period_us");
  return fmt::format("{} had {} of {} ({}) take longer than {} {:.1f} ms.", series.Text("thread"),
                     FormatCount(series.Number("counted")),
                     FormatCount(series.Number("slices"), "frame"), series.Text("slice"),
                     knows_period ? "the display's" : "a 60 Hz display's",
                     static_cast<double>(PeriodOf(series)) / 1e6) +
         DescribeLongest(series) + DescribeTime(series);
}

std::string DescribeChosen(const ResultRow& series) {
  return fmt::format("{} had {} named {}.", series.Text("thread"),
                     FormatCount(series.Number("slices"), "slice"), series.Text("slice")) +
         DescribeLongest(series) + DescribeTime(series);
}

// A render thread that the display paces is often barely late.
bool HasLateFrames(const ResultRow& series) {
  if (series.Text("reason") != NameOf(SlowSeries::Reason::kLateFrames)) return false;
  const int64_t late = series.Number("counted");
  const int64_t period = PeriodOf(series);
  return series.Number("longest_dur") > period + period / 2 ||
         (late > 1 && series.Number("total_dur") / late > period + period / 5);
}

bool IsChosen(const ResultRow& series) {
  return series.Text("reason") == NameOf(SlowSeries::Reason::kChosen);
}

FindingRule RuleFor(std::string kind, bool (*applies)(const ResultRow&),
                    std::string (*sentence)(const ResultRow&)) {
  return {.kind = std::move(kind),
          .gravity = Gravity::kSerious,
          .limit = 4,
          .applies = applies,
          .sentence = sentence,
          .weight = [](const ResultRow& row) { return row.Number("total_dur"); }};
}

}  // namespace

Finding SlowSlicesFinding() {
  return {.id = "slices",
          .title = "Late frames and long slices",
          .explanation =
              "Of a thread's frames, those are counted that took longer than the display's period. "
              "Of slices that were chosen, all are. Of others, the longest is.",
          .sql = kSql,
          .details = {"Where their time went", kPartsSql},
          .rules = {RuleFor("late_frames", HasLateFrames, DescribeLateFrames),
                    RuleFor("slice", IsChosen, DescribeChosen)}};
}

}  // namespace tracerd
