// median(x) and percentile(x, percent), as aggregates and over windows. Both leave NULLs out, and
// interpolate between the two nearest values.

#ifndef TRACERD_ANALYSIS_SQL_PERCENTILE_H_
#define TRACERD_ANALYSIS_SQL_PERCENTILE_H_

struct sqlite3;

namespace tracerd {

void AddPercentileFunctions(sqlite3* database);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_SQL_PERCENTILE_H_
