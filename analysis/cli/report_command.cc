// `report` and `diff`.

#include <filesystem>

#include "analysis/cli/commands.h"
#include "analysis/cli/terminal.h"
#include "analysis/report/memory/diff.h"
#include "analysis/report/memory/memory_report.h"
#include "analysis/report/report_json.h"
#include "analysis/report/report_page.h"
#include "analysis/report/report_text.h"
#include "base/files.h"
#include "base/strings.h"

namespace tracerd {

Status PrintReport(const TraceModel& trace, const QueryOptions& options) {
  if (std::error_code absent; std::filesystem::equivalent(options.trace, options.output, absent))
    return Error("{} is the trace itself: give the page another name", options.output);
  ASSIGN_OR_RETURN(const Report report, BuildMemoryReport(trace));
  if (options.output == "-") {
    WriteOut(FormatReportPage(report, trace));
    return {};
  }
  if (!options.output.empty())
    RETURN_IF_ERROR(WriteFile(options.output, FormatReportPage(report, trace)));
  WriteOut(options.format == ResultFormat::kJson ? FormatReportJson(report) : FormatReport(report));
  return {};
}

Status PrintDiff(const TraceModel& before, const QueryOptions& options) {
  ASSIGN_OR_RETURN(const std::unique_ptr<TraceModel> after,
                   LoadForCommand(options.second_trace, options));
  ASSIGN_OR_RETURN(const std::vector<ResultRow> rows, CompareTraces(before, *after));
  if (options.format == ResultFormat::kJson) {
    WriteOut(FormatRowsJson(rows));
  } else {
    WriteOut(rows.empty() ? "No process's memory differs.\n" : FormatRows(rows));
  }
  if (rows.empty() || !options.allowed_growth) return {};
  const int64_t rise = LargestRise(rows[0]);
  if (rise <= 0 || static_cast<uint64_t>(rise) <= *options.allowed_growth) return {};
  return Error("{} grew by {}, which is more than {}", rows[0].Text("process"), FormatBytes(rise),
               FormatBytes(*options.allowed_growth));
}

}  // namespace tracerd
