// The report on many recordings. It leads with groups of findings that share a headline, and then
// ranks all the findings. It is a Report like any other, so it has the same three formats.

#ifndef TRACERD_ANALYSIS_REPORT_FLEET_FLEET_REPORT_H_
#define TRACERD_ANALYSIS_REPORT_FLEET_FLEET_REPORT_H_

#include <string>
#include <vector>

#include "analysis/report/fleet/digest.h"
#include "analysis/report/report.h"

namespace tracerd {

// A script gets every row, a page the first thousand, and a terminal fewer columns.
enum class Audience { kTerminal, kPage, kScript };

// There is at least one digest. `skipped` says why each of the files that have none was left out.
Report BuildFleetReport(const std::vector<Digest>& digests, const std::vector<std::string>& skipped,
                        Audience audience);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_FLEET_FLEET_REPORT_H_
