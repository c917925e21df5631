// Perfetto's join of two tables by time:
//
//   create virtual table t using span_join(sched partitioned cpu, speeds partitioned cpu)
//
// Each row is a stretch in which a row of one table overlaps a row of the other.

#ifndef TRACERD_ANALYSIS_SQL_SPAN_JOIN_H_
#define TRACERD_ANALYSIS_SQL_SPAN_JOIN_H_

struct sqlite3;

namespace tracerd {

// span_join, span_left_join and span_outer_join.
void AddSpanJoins(sqlite3* database);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_SQL_SPAN_JOIN_H_
