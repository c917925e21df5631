// A query's rows, kept. The end of a column's name gives its unit:
//
//   _bytes   a size
//   _dur     a duration in nanoseconds
//   _time    a moment, in nanoseconds since the trace's start

#ifndef TRACERD_ANALYSIS_REPORT_QUERY_RESULT_H_
#define TRACERD_ANALYSIS_REPORT_QUERY_RESULT_H_

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "analysis/sql/database.h"

namespace tracerd {

inline constexpr std::string_view kBytesSuffix = "_bytes";
inline constexpr std::string_view kDurationSuffix = "_dur";
inline constexpr std::string_view kTimeSuffix = "_time";

// NULL, a number or text.
using Value = std::variant<std::monostate, int64_t, std::string>;

// One row, read by the names of its columns. To ask for a column that it lacks is a bug, and
// throws.
class ResultRow {
 public:
  const Value& Find(std::string_view column) const;
  bool IsNull(std::string_view column) const;
  // Zero or empty for NULL.
  int64_t Number(std::string_view column) const;
  std::string Text(std::string_view column) const;

  std::vector<std::pair<std::string, Value>> cells;
  // The rows of a second query that belong to this one.
  std::vector<ResultRow> details;
  // The same, of a query that only rules read.
  std::vector<ResultRow> evidence;
};

struct QueryResult {
  std::string sql;
  std::vector<ResultRow> rows;
};

// Reals are rounded. A moment outside the trace's bounds becomes its start or its end, and a
// negative duration becomes zero.
Result<QueryResult> RunAndKeep(Database* database, std::string sql);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_QUERY_RESULT_H_
