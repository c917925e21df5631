// A query's rows on standard output.

#ifndef TRACERD_ANALYSIS_CLI_QUERY_TABLE_H_
#define TRACERD_ANALYSIS_CLI_QUERY_TABLE_H_

#include <memory>

#include "analysis/sql/result_writers.h"

namespace tracerd {

// A table fits the terminal. Anywhere else a script may read it, so each row stays on one line.
std::unique_ptr<ResultSink> MakeQueryOutput(ResultFormat format);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_CLI_QUERY_TABLE_H_
