// Where each thread's time went. docs/stalls.md describes the tables.

#ifndef TRACERD_ANALYSIS_SQL_STALL_TABLES_H_
#define TRACERD_ANALYSIS_SQL_STALL_TABLES_H_

#include <vector>

#include "analysis/sql/table.h"

namespace tracerd {

// The trace must outlive them.
std::vector<Table> MakeStallTables(const TraceModel& trace);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_SQL_STALL_TABLES_H_
