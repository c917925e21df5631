// The distribution of stalls by their length: whether the time went on a few long ones, or on many.

#include <fmt/format.h>

#include "analysis/report/row_text.h"
#include "analysis/report/stalls/findings.h"
#include "analysis/report/stalls/stall_text.h"
#include "base/strings.h"

namespace tracerd {
namespace {

constexpr std::string_view kSql = R"(
select kind,
  sum(dur) as total_dur,
  sum(turns * (least_dur = 0)) as "under_0.1_ms",
  sum(turns * (least_dur = 1e5)) as under_1_ms,
  sum(turns * (least_dur = 1e6)) as under_10_ms,
  sum(turns * (least_dur = 1e7)) as under_100_ms,
  sum(turns * (least_dur = 1e8)) as under_1_s,
  sum(turns * (least_dur = 1e9)) as longer
from stall_bucket
group by kind
order by total_dur desc
)";

constexpr std::string_view kBucketsSql = "select kind, least_dur, turns, dur from stall_bucket";

constexpr std::pair<int64_t, const char*> kBucketLabels[] = {
    {0, "< 0.1 ms"},          {100'000, "< 1 ms"},    {1'000'000, "< 10 ms"},
    {10'000'000, "< 100 ms"}, {100'000'000, "< 1 s"}, {1'000'000'000, "longer"}};

std::vector<Histogram> DrawHistograms(const std::vector<ResultRow>& rows) {
  std::vector<Histogram> histograms;
  for (const ResultRow& row : rows) {
    Histogram& histogram = histograms.emplace_back();
    histogram.title =
        fmt::format("{}: {}", KindInWords(row.Text("kind")), ShowValue(row, "total_dur"));
    for (const auto& [least_dur, label] : kBucketLabels) {
      Histogram::Bar& bar = histogram.bars.emplace_back(Histogram::Bar{.label = label});
      for (const ResultRow& bucket : row.evidence) {
        if (bucket.Number("least_dur") != least_dur) continue;
        bar.height = bucket.Number("dur");
        bar.caption = FormatCount(bucket.Number("turns"));
      }
    }
  }
  return histograms;
}

}  // namespace

Finding StallLengthsFinding() {
  return {.id = "lengths",
          .title = "Stalls by their length",
          .explanation = "The numbers count stalls. A bar's height is the time that they took.",
          .sql = kSql,
          .evidence_sql = kBucketsSql,
          .histograms = DrawHistograms};
}

}  // namespace tracerd
