// The tables of a trace, which must outlive them. docs/sql.md describes each.

#ifndef TRACERD_ANALYSIS_SQL_TABLES_H_
#define TRACERD_ANALYSIS_SQL_TABLES_H_

#include <vector>

#include "analysis/model/event_text.h"
#include "analysis/sql/table.h"

namespace tracerd {

// ftrace_event, raw, args, and one for each type of event.
std::vector<Table> MakeEventTables(const TraceModel& trace);
Table MakeArgsTable(const TraceModel& trace);
// Processes, threads, cgroups and scheduling.
std::vector<Table> MakeTaskTables(const TraceModel& trace);
// Tracks, and the counters, slices and instants on them.
std::vector<Table> MakeTrackTables(const TraceModel& trace);
std::vector<Table> MakeMemoryTables(const TraceModel& trace);
Table MakeProgramTable(const TraceModel& trace);
// The ledger, its owners, and kills.
std::vector<Table> MakeAccountTables(const TraceModel& trace);
// Call stacks, their samples, and the memory that they hold.
std::vector<Table> MakeStackTables(const TraceModel& trace);
// Buffers, metadata, statistics and bounds.
std::vector<Table> MakeSummaryTables(const TraceModel& trace, EventText* text);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_SQL_TABLES_H_
