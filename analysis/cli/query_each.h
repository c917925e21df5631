// One script of SQL on each of several recordings, with their rows as one result.

#ifndef TRACERD_ANALYSIS_CLI_QUERY_EACH_H_
#define TRACERD_ANALYSIS_CLI_QUERY_EACH_H_

#include <string_view>

#include "analysis/cli/recording_set.h"
#include "analysis/sql/result_writers.h"
#include "base/status.h"

namespace tracerd {

// Each statement's result begins with the columns `trace` and `host`.
Status QueryEach(RecordingSet* recordings, std::string_view script, ResultFormat format);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_CLI_QUERY_EACH_H_
