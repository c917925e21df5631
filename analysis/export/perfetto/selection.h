// Which part of a trace an export keeps: a stretch of time, and maybe only some processes.

#ifndef TRACERD_ANALYSIS_EXPORT_PERFETTO_SELECTION_H_
#define TRACERD_ANALYSIS_EXPORT_PERFETTO_SELECTION_H_

#include <cstdint>
#include <unordered_set>
#include <vector>

#include "analysis/model/trace_model.h"
#include "analysis/model/window.h"

namespace tracerd {

class Selection {
 public:
  // By the trace's window_. The trace must outlive this.
  Selection(const TraceModel* trace, const Window& window, bool cuts_processes);

  bool cuts_time() const { return window_.has_start() || window_.has_end(); }
  bool cuts_processes() const { return !pids_.empty(); }
  bool HasTime(int64_t ts) const { return window_.HasTime(ts); }
  bool HasPid(int64_t pid) const { return pids_.empty() || pids_.contains(pid); }
  bool HasEvent(int64_t ts, uint32_t cpu, int32_t tid) const;

  // Empty if all processes are kept.
  const std::unordered_set<int64_t>& pids() const { return pids_; }

 private:
  bool HasThread(uint32_t utid) const;
  void ChooseEvents();

  const TraceModel* const trace_;
  const Window& window_;
  std::unordered_set<int64_t> pids_;
  // By event. Empty if all processes are kept.
  std::vector<bool> is_chosen_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_EXPORT_PERFETTO_SELECTION_H_
