// Which code holds a process's memory, in words.

#ifndef TRACERD_ANALYSIS_REPORT_MEMORY_CODE_TEXT_H_
#define TRACERD_ANALYSIS_REPORT_MEMORY_CODE_TEXT_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/report/query_result.h"
#include "protos/runtimes.h"

namespace tracerd {

// "billing (pid 812)" or "the kernel", in a query that has joined `process`.
inline constexpr std::string_view kHolderSql =
    "iif(upid is null, 'the kernel', printf('%s (pid %d)', coalesce(display_name, 'an unnamed "
    "process'), pid))";

// The main places in the code of each process and of the kernel, the largest first. Its first
// column is `key`: `upid`, or `holder` for a name to show.
std::string CodePlacesSql(std::string_view key);

// The sizes in its rows.
inline constexpr std::string_view kGrowthColumn = "growth_bytes";
inline constexpr std::string_view kHeldColumn = "held_bytes";
inline constexpr std::string_view kPeakColumn = "at_peak_bytes";

struct CodeQuestion {
  std::string_view column;
  // What is to be explained.
  int64_t size = 0;
  int64_t pid = 0;
  bool is_past = false;
};

// By its program's name. Null if that tells of none.
const Runtime* FindRuntimeOfProcess(const TraceModel& trace, uint32_t upid);

// The next step for a process that has grown in its heap, after a space. Empty if that was taken.
std::string AdviseOnHeap(const TraceModel& trace, uint32_t upid);

// Sentences to follow one that has told of the size, each after a space. Empty if the places,
// which are rows of that query, explain too little of it.
std::string DescribeCode(const std::vector<ResultRow>& places, const CodeQuestion& question);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_MEMORY_CODE_TEXT_H_
