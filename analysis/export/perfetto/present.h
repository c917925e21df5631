// What held when a cut begins or ends, told from the loaded trace in place of the packets that are
// cut off.

#ifndef TRACERD_ANALYSIS_EXPORT_PERFETTO_PRESENT_H_
#define TRACERD_ANALYSIS_EXPORT_PERFETTO_PRESENT_H_

#include <cstdint>
#include <optional>

#include "analysis/export/perfetto/selection.h"
#include "analysis/model/trace_model.h"
#include "protos/wire_writer.h"

namespace tracerd {

// Both return the fields of a packet.

// The processes and threads that live at `ts`, without those that already lived at `told_ts`.
WireWriter DescribeTasks(const TraceModel& trace, int64_t ts, std::optional<int64_t> told_ts);
// The last sizes before `ts` of the selected processes that live then.
WireWriter DescribeSizes(const TraceModel& trace, const Selection& selection, int64_t ts);

// Whether a ProcessRow or a ThreadRow lives at `ts`, as far as the trace tells.
template <typename Task>
bool LivesAt(const Task& task, int64_t ts) {
  return task.start_ts.value_or(ts) <= ts && task.end_ts.value_or(ts) >= ts;
}

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_EXPORT_PERFETTO_PRESENT_H_
