// What a watch knows, in Prometheus's text format. docs/monitoring.md lists the metrics.

#ifndef TRACERD_ANALYSIS_LIVE_METRICS_H_
#define TRACERD_ANALYSIS_LIVE_METRICS_H_

#include <map>
#include <string>

#include "analysis/history/moment.h"
#include "analysis/history/slow_leaks.h"

namespace tracerd {

class Metrics {
 public:
  static constexpr size_t kMostHolders = 20;
  static constexpr size_t kMostKilledPrograms = 100;

  void SetPresent(history::Moment moment, std::vector<history::Leak> leaks);
  // Old sizes would pass for the present. The moment's time stays.
  void DropSizesBefore(int64_t time);
  void CountKill(const history::Victim& victim);
  void CountFailure() { ++failures_; }

  std::string Format() const;

 private:
  struct Kills {
    int64_t count = 0;
    int64_t last_time = 0;
  };

  history::Moment moment_;
  std::vector<history::Leak> leaks_;
  std::map<std::string, int64_t, std::less<>> kills_by_cause_;
  // By their labels. They stay when their cgroup goes, until newer ones push them out.
  std::map<std::string, Kills> kills_by_program_;
  int64_t failures_ = 0;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_LIVE_METRICS_H_
