// Any bytes as a trace, through to its tables, its text and its report.
//
// Setting up SQLite and preparing the queries takes many times as long as reading a small trace,
// whatever is in it. So trace_reader explores the file format, and this starts from what it found.

#include "analysis/model/window_choice.h"
#include "analysis/reader/trace_loader.h"
#include "analysis/report/memory/memory_report.h"
#include "analysis/report/report_text.h"
#include "analysis/report/stalls/stall_report.h"
#include "analysis/sql/database.h"

namespace tracerd {
namespace {

void Fuzz(std::string_view bytes) {
  const Result<std::unique_ptr<TraceModel>> trace = LoadTrace(TraceBytes::CopyOf(bytes), "input");
  if (!trace.ok()) return;
  const Result<std::unique_ptr<Database>> database =
      Database::Open(trace->get(), WholeWindow(**trace));
  if (!database.ok()) std::abort();
  const Status queried = (*database)->ForEachRow(
      "select to_ftrace(id) from ftrace_event; select * from args; select * from slice; "
      "select * from counters; select * from thread_state; select * from dmabuf; "
      "select stack_str(callsite_id) from live_memory",
      [](std::span<const Cell>) {});
  const Result<Report> report = BuildMemoryReport(database->get());
  if (!queried.ok() || !report.ok() || !report->faults.empty()) std::abort();
  FormatReport(*report, {.width = 40});
  FormatReport(*report, {.width = 40, .shows_all = true});
  if (const Result<Report> stalls = BuildStallReport(database->get()); stalls.ok())
    FormatReport(*stalls, {.width = 40, .shows_all = true});
}

}  // namespace
}  // namespace tracerd

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  tracerd::Fuzz({data, size});
  return 0;
}
