// Which kills are one piece of news: those of a whole group at once, and a program's again and
// again.

#ifndef TRACERD_ANALYSIS_MEMORY_KILLS_INCIDENTS_H_
#define TRACERD_ANALYSIS_MEMORY_KILLS_INCIDENTS_H_

#include <cstdint>
#include <map>
#include <tuple>

#include "analysis/memory/kills/kill.h"

namespace tracerd {

class Incidents {
 public:
  explicit Incidents(const TraceModel& trace) : trace_(trace) {}

  // In the order of time. Its limit must be known. It sets `incident`, `round` and `is_of_group`.
  void Add(Kill* kill);

 private:
  struct Latest {
    int64_t ts = 0;
    int64_t incident = 0;
    int64_t round = 0;
    uint32_t cgroup = kNone;
  };

  const TraceModel& trace_;
  int64_t count_ = 0;
  // By killer, scope and cgroup.
  std::map<std::tuple<Killer, Kill::Scope, uint32_t>, Latest> by_limit_;
  // By those too, the limit's size and the victim's program. But a container that is restarted has
  // a new cgroup, so here it is the one above.
  std::map<std::tuple<Killer, Kill::Scope, uint32_t, int64_t, StringId>, Latest> by_program_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MEMORY_KILLS_INCIDENTS_H_
