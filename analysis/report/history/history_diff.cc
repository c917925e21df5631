#include "analysis/report/history/history_diff.h"

#include <algorithm>
#include <set>

#include "analysis/report/row_text.h"
#include "base/strings.h"

namespace tracerd::history {
namespace {

int64_t MeasurePeak(const Course& course, const SeriesKey& key) {
  const Point* const peak = course.PeakOf(key);
  return peak == nullptr ? 0 : peak->reading.highest;
}

ResultRow StartRow(const SeriesKey& holder) {
  const bool has_cgroup = !holder.cgroup.empty() && holder.cgroup != "/";
  return {
      .cells = {{"holder", holder.name}, {"cgroup", has_cgroup ? Value(holder.cgroup) : Value()}}};
}

// Caches come and go, and would hide the rest.
std::set<SeriesKey> ListLasting(const Course& one, const Course& other) {
  std::set<SeriesKey> holders;
  for (const Course* const course : {&one, &other}) {
    for (const SeriesKey& holder : course->ListHolders()) {
      if (holder.topic != Topic::kCache) holders.insert(holder);
    }
  }
  return holders;
}

// Empty if it has not grown.
std::string DescribeRise(const ResultRow& row) {
  constexpr std::pair<std::string_view, std::string_view> kWhens[] = {
      {"change_bytes", ""},
      {"peak_change_bytes", " at its peak"},
      {"end_change_bytes", " at the end"}};
  for (const auto& [column, value] : row.cells) {
    for (const auto& [change, when] : kWhens) {
      if (column != change || row.Number(column) < kMebibyte) continue;
      return fmt::format("{} held {} more{}.", row.Text("holder"),
                         ShowExactSize(row.Number(column)), when);
    }
  }
  return "";
}

}  // namespace

std::vector<ResultRow> CompareEnds(const Course& course) {
  std::vector<ResultRow> rows;
  for (const SeriesKey& holder : ListLasting(course, course)) {
    const int64_t change = course.GrowthOf(holder);
    if (std::abs(change) < kMebibyte) continue;
    const auto size_at = [&](int64_t time) {
      const int64_t size = course.ValueAt(holder, time).value_or(0);
      return size == 0 ? Value() : Value(size);
    };
    auto& cells = rows.emplace_back(StartRow(holder)).cells;
    cells.insert(cells.end(), {{"before_bytes", size_at(course.start_time())},
                               {"after_bytes", size_at(course.end_time())},
                               {"change_bytes", change}});
  }
  std::ranges::stable_sort(rows, std::greater(),
                           [](const ResultRow& row) { return row.Number("change_bytes"); });
  return rows;
}

std::vector<ResultRow> CompareCourses(const Course& before, const Course& after) {
  std::vector<ResultRow> rows;
  for (const SeriesKey& holder : ListLasting(before, after)) {
    const int64_t old_peak = MeasurePeak(before, holder);
    const int64_t new_peak = MeasurePeak(after, holder);
    const int64_t end_change =
        after.ValueAtEnd(holder).value_or(0) - before.ValueAtEnd(holder).value_or(0);
    if (std::max(std::abs(new_peak - old_peak), std::abs(end_change)) < kMebibyte) continue;
    auto& cells = rows.emplace_back(StartRow(holder)).cells;
    cells.insert(cells.end(), {{"peak_before_bytes", old_peak},
                               {"peak_after_bytes", new_peak},
                               {"peak_change_bytes", new_peak - old_peak},
                               {"end_change_bytes", end_change}});
  }
  std::ranges::stable_sort(rows, std::greater(), [](const ResultRow& row) {
    return std::max(row.Number("peak_change_bytes"), row.Number("end_change_bytes"));
  });
  return rows;
}

Report BuildDiffReport(std::vector<ResultRow> rows) {
  constexpr size_t kMostTold = 3;
  Report report = {.title = "Memory before and after", .command = "diff"};
  for (const ResultRow& row : rows) {
    const std::string sentence = DescribeRise(row);
    if (report.observations.size() < kMostTold && !sentence.empty())
      report.observations.push_back({.sentence = Printable(sentence)});
  }
  if (report.observations.empty())
    report.observations.push_back({.sentence = "No holder has grown."});
  if (rows.empty()) return report;
  report.sections.push_back({.id = "holders",
                             .title = "Holders, the largest rise first",
                             .explanation = "Caches, and changes of less than 1 MiB, are left out.",
                             .result = {.rows = std::move(rows)}});
  return report;
}

}  // namespace tracerd::history
