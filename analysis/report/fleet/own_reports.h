// The recordings' own reports, for the page on all of them to link to. They are inside that page,
// so that one file is all there is to send. When they outgrow what a mail takes, the least grave
// go.

#ifndef TRACERD_ANALYSIS_REPORT_FLEET_OWN_REPORTS_H_
#define TRACERD_ANALYSIS_REPORT_FLEET_OWN_REPORTS_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/report/fleet/digest.h"
#include "analysis/report/report_page.h"

namespace tracerd {

class OwnReports {
 public:
  explicit OwnReports(size_t most_bytes = 16 << 20) : most_bytes_(most_bytes) {}

  void Add(const Digest& digest, PagePart part);

  std::vector<PagePart> List() const;
  // A sentence on those that had to go, if any did.
  std::optional<std::string> DescribeOmission(std::string_view command) const;

 private:
  const size_t most_bytes_;
  // By the rank of their gravest finding.
  std::multimap<int, PagePart> kept_;
  size_t bytes_ = 0;
  size_t added_ = 0;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_FLEET_OWN_REPORTS_H_
