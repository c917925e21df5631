// The tables of a trace. All that they are given must outlive them. docs/sql.md describes each.

#ifndef TRACERD_ANALYSIS_SQL_TABLES_H_
#define TRACERD_ANALYSIS_SQL_TABLES_H_

#include <functional>
#include <vector>

#include "analysis/model/event_text.h"
#include "analysis/sql/table.h"

namespace tracerd {

class MemoryResults;
// The account is kept when it is first asked for.
using GetMemory = std::function<const MemoryResults&()>;

// ftrace_event, raw, args, page_allocation, and one for each type of event.
std::vector<Table> MakeEventTables(const TraceModel& trace, const Window& window);
Table MakeArgsTable(const TraceModel& trace);
// Processes, threads, cgroups and scheduling.
std::vector<Table> MakeTaskTables(const TraceModel& trace, const Window& window);
// Tracks, and the counters, slices and instants on them.
std::vector<Table> MakeTrackTables(const TraceModel& trace);
// Processes' and programs' memory, kills and fatal signals.
std::vector<Table> MakeProcessMemoryTables(const TraceModel& trace, const GetMemory& memory);
// The ledger, its owners, and cgroups.
std::vector<Table> MakeLedgerTables(const TraceModel& trace, const Window& window,
                                    const GetMemory& memory);
// Call stacks, their samples, and the memory that they hold.
std::vector<Table> MakeStackTables(const TraceModel& trace, const Window& window);
// Where threads' time went.
std::vector<Table> MakeStallTables(const TraceModel& trace, const Window& window);
// How a recovered boot ended.
std::vector<Table> MakeCrashTables(const TraceModel& trace);
// Buffers, metadata, statistics and bounds.
std::vector<Table> MakeSummaryTables(const TraceModel& trace, const Window& window,
                                     EventText* text);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_SQL_TABLES_H_
