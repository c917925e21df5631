// `diff` for histories. Each result has a row for each holder that differs by a MiB, the largest
// rise first. Caches are left out.

#ifndef TRACERD_ANALYSIS_REPORT_HISTORY_HISTORY_DIFF_H_
#define TRACERD_ANALYSIS_REPORT_HISTORY_HISTORY_DIFF_H_

#include <vector>

#include "analysis/history/course.h"
#include "analysis/report/report.h"

namespace tracerd::history {

// A course's first moment with its last.
std::vector<ResultRow> CompareEnds(const Course& course);
// The peaks and the last moments of two.
std::vector<ResultRow> CompareCourses(const Course& before, const Course& after);

// Either result as a report, for a page. It has no subject and no source yet.
Report BuildDiffReport(std::vector<ResultRow> rows);

}  // namespace tracerd::history

#endif  // TRACERD_ANALYSIS_REPORT_HISTORY_HISTORY_DIFF_H_
