#include "analysis/memory/kills/incidents.h"

#include "analysis/memory/thresholds.h"
#include "base/cgroup_path.h"

namespace tracerd {

void Incidents::Add(Kill* kill) {
  // Each of lmkd's victims has a reason and an importance of its own.
  if (kill->scope == Kill::Scope::kUnknown || kill->mark.killer == Killer::kLowMemory) {
    kill->incident = ++count_;
    return;
  }
  Latest& of_limit = by_limit_[{kill->mark.killer, kill->scope, kill->cgroup}];
  const bool is_eviction = kill->mark.killer == Killer::kKubelet;
  const int64_t group_duration = is_eviction ? kEvictionDuration : kGroupKillDuration;
  kill->is_of_group = of_limit.incident != 0 && kill->ts - of_limit.ts < group_duration;
  if (!kill->is_of_group && is_eviction) {
    // An evicted pod is not restarted.
    of_limit = {kill->ts, ++count_, 1};
  } else if (!kill->is_of_group) {
    const StringId program = trace_.processes[kill->mark.upid].program;
    const CgroupRow cgroup = kill->cgroup != kNone ? trace_.cgroups[kill->cgroup] : CgroupRow();
    const std::string_view path = trace_.strings[cgroup.path];
    const bool is_container = PreferCgroupName(path, trace_.strings[cgroup.container]) != path;
    Latest& of_program =
        by_program_[{kill->mark.killer, kill->scope, is_container ? cgroup.parent : kill->cgroup,
                     kill->limit_size.value_or(0), program}];
    const int64_t period =
        kill->scope == Kill::Scope::kCgroup ? kCrashLoopPeriod : kCrashLoopPeriodOfMachine;
    const bool is_restart = of_program.cgroup == kill->cgroup ||
                            trace_.processes[kill->mark.upid].start_ts >= of_program.ts;
    const bool goes_on = is_restart && of_program.incident != 0 && program != StringId::kNull &&
                         kill->ts - of_program.ts < period;
    of_program = goes_on ? Latest{kill->ts, of_program.incident, of_program.round + 1}
                         : Latest{kill->ts, ++count_, 1};
    of_program.cgroup = kill->cgroup;
    of_limit = of_program;
  }
  of_limit.ts = kill->ts;
  kill->incident = of_limit.incident;
  kill->round = of_limit.round;
}

}  // namespace tracerd
