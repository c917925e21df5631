// Follows the curve of each living process in the window, and judges whether it leaks.

#ifndef TRACERD_ANALYSIS_MEMORY_TRENDS_LEAKS_H_
#define TRACERD_ANALYSIS_MEMORY_TRENDS_LEAKS_H_

#include <cstdint>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "analysis/memory/account/ledger.h"
#include "analysis/memory/trends/curve.h"

namespace tracerd {

// Whether this program is a tracer. Its buffers fill as it records, which looks just like a leak.
bool IsRecorder(std::string_view program);

class ProcessTrends {
 public:
  ProcessTrends(const TraceModel& trace, const Window& window) : trace_(trace), window_(window) {}

  void Change(int64_t ts, uint32_t upid, const Holding& holding);
  // It has left the window's cgroup, or has begun its teardown after the window's end.
  void Stop(int64_t ts, uint32_t upid);
  void Poll(const LedgerSample& machine);

  // Empty if it has no curve. It is then forgotten, but as an example of its program's runs.
  std::optional<ProcessMemory> End(int64_t ts, uint32_t upid, Fate fate);
  // Takes back its rise if it is like the runs that have finished by now.
  void Reconsider(ProcessMemory* process) const;
  // Of those that have not ended, in the order of their upids.
  std::vector<ProcessMemory> SummarizeLiving(const std::function<Fate(uint32_t)>& fate_of) const;

 private:
  struct MachineShmem {
    int64_t ts = 0;
    int64_t size = 0;
  };

  ProcessMemory Judge(const MemoryCurve& curve, Fate fate, std::optional<int64_t> end_ts) const;
  bool MakesNewShmem(const MemoryCurve& curve, const ProcessMemory& process) const;
  void RememberRun(const MemoryCurve& curve, const ProcessMemory& process);
  bool IsLikeFinishedRuns(const ProcessMemory& process) const;

  const TraceModel& trace_;
  const Window& window_;
  // By upid.
  std::map<uint32_t, MemoryCurve> curves_;
  Outline<MachineShmem> machine_shmem_;
  // By program, the weightiest that were born in the trace and finished.
  std::unordered_map<StringId, std::vector<ProcessMemory>> finished_runs_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MEMORY_TRENDS_LEAKS_H_
