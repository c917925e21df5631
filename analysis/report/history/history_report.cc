#include "analysis/report/history/history_report.h"

#include <algorithm>
#include <set>

#include "analysis/history/tiers.h"
#include "analysis/report/history/history_findings.h"
#include "analysis/report/history/history_text.h"
#include "analysis/report/report_builder.h"
#include "base/dates.h"
#include "base/strings.h"

namespace tracerd::history {
namespace {

// The count starts anew with each recorder.
int64_t CountLost(const Course& course, Figure figure) {
  int64_t lost = 0;
  std::optional<int64_t> earlier;
  for (const Point& point : course.PointsOf({.figure = figure})) {
    if (!point.is_known()) continue;
    const int64_t count = point.reading.value;
    if (earlier) lost += count >= *earlier ? count - *earlier : count;
    earlier = count;
  }
  return lost;
}

std::vector<std::string> ListBlindSpots(const HistoryView& view) {
  constexpr size_t kMostGapsTold = 3;
  const Course& course = view.course;
  std::vector<std::string> spots;
  if (view.late_start)
    spots.push_back(fmt::format("The history begins at {}. Nothing is known before.",
                                FormatDate(*view.late_start)));
  if (view.early_end)
    spots.push_back(fmt::format("The history ends at {}. Nothing is known since.",
                                FormatDate(*view.early_end)));
  std::vector<Gap> gaps = course.gaps;
  // Those are findings.
  std::erase_if(gaps, [](const Gap& gap) { return gap.cause == Gap::Cause::kReset; });
  std::ranges::stable_sort(gaps, std::greater(),
                           [](const Gap& gap) { return gap.time - gap.from_time; });
  for (const Gap& gap : std::span(gaps).first(std::min(gaps.size(), kMostGapsTold)))
    spots.push_back(DescribeGap(gap));
  if (gaps.size() > kMostGapsTold)
    spots.push_back(fmt::format("Nothing is known in {} either.",
                                FormatCount(gaps.size() - kMostGapsTold, "shorter gap")));
  const int64_t events = CountLost(course, Figure::kLostEvents);
  const int64_t stretches = CountLost(course, Figure::kLostStretches);
  if (events + stretches > 0)
    spots.push_back(fmt::format(
        "The recorder lost {} and {}, so a kill may be missing.", FormatCount(events, "event"),
        FormatCount(stretches, "stretch of events", "stretches of events")));
  std::string steps = fmt::format("Sizes were read every {}: a shorter peak may be missing.",
                                  FormatSpan(kTiers[0].step));
  if (course.step > kTiers[0].step)
    steps += fmt::format(" Here, curves and the times of peaks are in steps of {}.",
                         FormatSpan(course.step));
  spots.push_back(steps);
  spots.emplace_back(
      "Files and the kernel's objects were measured only every few minutes. Until then, what they "
      "gained is in a holder such as \"other shared memory\".");
  return spots;
}

// Each reaches from the last step before it to the first after it, however coarse the steps are.
std::vector<ChartGap> ListChartGaps(const Course& course) {
  std::set<int64_t> moments_in_gaps;
  for (const auto& [key, points] : course.series) {
    for (const Point& point : points) {
      if (point.state == Point::State::kInGap) moments_in_gaps.insert(point.time);
    }
  }
  std::vector<ChartGap> gaps;
  for (const int64_t time : moments_in_gaps) {
    const auto next = std::ranges::lower_bound(course.times, time);
    gaps.push_back({next[-1], next == course.times.end() ? kLatest : *next});
  }
  return gaps;
}

std::string DescribeFocus(const HistoryView& view) {
  std::string chosen = Join(view.programs, ", ");
  if (!view.cgroup.empty())
    chosen += fmt::format("{}the cgroup {}", chosen.empty() ? "" : " in ",
                          NameCgroups(view).NameOrPath(view.cgroup));
  return chosen.empty() ? "" : Printable(fmt::format("Only {}.", chosen));
}

}  // namespace

Report BuildHistoryReport(const HistoryView& view, Database* database) {
  ReportPlan plan{
      .title = "Memory history", .command = "report", .findings = ListIncidentFindings(view)};
  std::ranges::move(ListCourseFindings(view), std::back_inserter(plan.findings));
  Report report = BuildReport(plan, database);
  report.subject = DescribeView(view);
  report.source = view.directory;
  report.focus = DescribeFocus(view);
  report.gaps = ListChartGaps(view.course);
  report.polls = view.course.times;
  report.has_dates_on_axis = true;
  report.blind_spots = ListBlindSpots(view);
  return report;
}

std::string DescribeView(const HistoryView& view) {
  const Course& course = view.course;
  return Printable(fmt::format("{}, Linux {}, on {}, from {} to {}",
                               FormatSpan(course.end_time() - course.start_time()),
                               course.machine.kernel, course.machine.host,
                               FormatDate(course.start_time()), FormatDate(course.end_time())));
}

}  // namespace tracerd::history
