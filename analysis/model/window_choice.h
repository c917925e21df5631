// Works out a Window, from what was recorded on purpose and from what the user asks.

#ifndef TRACERD_ANALYSIS_MODEL_WINDOW_CHOICE_H_
#define TRACERD_ANALYSIS_MODEL_WINDOW_CHOICE_H_

#include <optional>
#include <string>
#include <vector>

#include "analysis/model/trace_model.h"
#include "analysis/model/window.h"
#include "base/status.h"

namespace tracerd {

// All times and all processes.
Window WholeWindow(const TraceModel& trace);

struct WindowRequest {
  // Each is a name or a process ID.
  std::vector<std::string> processes;
  // A path, or the name of a unit or a container.
  std::string cgroup;
  // Nanoseconds since the trace's start.
  std::optional<int64_t> from_time;
  std::optional<int64_t> to_time;
  std::string slice_pattern;
};

// If no process is asked for, a trace of some processes' or one cgroup's events is narrowed to
// them. It fails if nothing matches. The message follows the file's name.
Result<Window> ChooseWindow(const WindowRequest& request, const TraceModel& trace);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MODEL_WINDOW_CHOICE_H_
