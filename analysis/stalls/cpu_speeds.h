// How fast each CPU ran, and which CPUs are of one kind.

#ifndef TRACERD_ANALYSIS_STALLS_CPU_SPEEDS_H_
#define TRACERD_ANALYSIS_STALLS_CPU_SPEEDS_H_

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "analysis/model/trace_model.h"
#include "analysis/stalls/cpu_history.h"

namespace tracerd {

// Neighbours that change their speed together.
struct CpuCluster {
  int first_cpu = 0;
  int last_cpu = 0;
  // Only a phone's are called so.
  bool is_small = false;
};

// A mean speed, as it is being added up.
struct SpeedSum {
  std::optional<int64_t> mean_khz() const {
    return dur == 0 ? std::nullopt : std::optional(static_cast<int64_t>(khz_by_dur / dur));
  }

  double khz_by_dur = 0;
  double dur = 0;
};

class CpuSpeeds {
 public:
  explicit CpuSpeeds(const TraceModel& trace);

  // Null if the trace does not tell of that CPU's speed.
  const CpuCluster* FindCluster(int cpu) const;
  // Adds the part of the range for which the speed is known.
  void Add(int cpu, TimeRange range, SpeedSum* sum) const;

 private:
  struct Step {
    int64_t ts;
    double khz;
  };

  // By CPU.
  std::map<int, std::vector<Step>> steps_;
  std::vector<CpuCluster> clusters_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_STALLS_CPU_SPEEDS_H_
