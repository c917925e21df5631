// How a report or a comparison leaves tracerq: its page, its text, and last a gate's verdict.

#ifndef TRACERD_ANALYSIS_CLI_RESULT_OUTPUT_H_
#define TRACERD_ANALYSIS_CLI_RESULT_OUTPUT_H_

#include <functional>
#include <string>

#include "analysis/cli/options.h"
#include "analysis/report/memory/gate.h"
#include "analysis/report/report_page.h"
#include "base/status.h"

namespace tracerd {

// Writes the page if -o asks for one, and prints the text unless the page has taken its place.
// Each is made only if it is wanted.
Status WriteResult(const std::function<Page()>& make_page,
                   const std::function<std::string()>& make_text, const QueryOptions& options);

// Call it after the result, so that the verdict is the last thing in a log.
Status Announce(const Verdict& verdict, const QueryOptions& options);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_CLI_RESULT_OUTPUT_H_
