// Loads one recording as a command's flags ask: with its symbols, its window and its warnings.

#ifndef TRACERD_ANALYSIS_CLI_LOADING_H_
#define TRACERD_ANALYSIS_CLI_LOADING_H_

#include <functional>
#include <memory>
#include <string>

#include "analysis/cli/options.h"
#include "analysis/model/trace_model.h"
#include "analysis/reader/trace_loader.h"
#include "analysis/recordings/recordings.h"
#include "analysis/report/report.h"
#include "analysis/sql/database.h"
#include "base/status.h"

namespace tracerd {

struct LoadedTrace {
  Result<std::unique_ptr<Database>> OpenDatabase() const {
    return Database::Open(model.get(), window);
  }

  // The command's. Here `trace` is this recording's name, and the times in `window` count from its
  // start.
  QueryOptions options;
  std::unique_ptr<TraceModel> model;
  Window window;
  // Of a series, the times that no file covers.
  std::vector<ChartGap> gaps;
};

struct LoadHooks {
  LoadProgress on_progress = [](double) {};
  // One file of a series has gone.
  std::function<void(const Status&)> on_lost_file = [](const Status&) {};
};

// With no window and no warnings.
Result<std::unique_ptr<TraceModel>> ReadRecording(RecordingFiles recording,
                                                  const QueryOptions& options,
                                                  const LoadHooks& hooks);

Result<LoadedTrace> LoadRecording(const RecordingFiles& recording, const QueryOptions& options,
                                  const LoadHooks& hooks);

// Whether LoadRecording failed only because the recording lacks the process, the cgroup or the time
// that was asked for.
bool IsOutOfWindow(const Status& status);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_CLI_LOADING_H_
