// Leaks and gaps in words.

#ifndef TRACERD_ANALYSIS_REPORT_HISTORY_HISTORY_TEXT_H_
#define TRACERD_ANALYSIS_REPORT_HISTORY_HISTORY_TEXT_H_

#include <string>

#include "analysis/history/slow_leaks.h"

namespace tracerd::history {

Incident DescribeLeak(const Leak& leak);

// "The machine was rebooted", with no full stop.
std::string DescribeCause(const Gap& gap);
// A sentence with that, and the time that is missing.
std::string DescribeGap(const Gap& gap);

// Adds the leaks that go on at the view's end, or brings their incidents up to date. The watch may
// not have seen them yet.
Status AddPresentLeaks(const HistoryReader& reader, int64_t time, std::vector<Incident>* incidents);

}  // namespace tracerd::history

#endif  // TRACERD_ANALYSIS_REPORT_HISTORY_HISTORY_TEXT_H_
