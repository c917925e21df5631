// A query's rows, kept. The end of a column's name gives its unit: `_bytes`, `_dur` in
// nanoseconds, or `_time` in nanoseconds since the trace's start.

#ifndef TRACERD_ANALYSIS_REPORT_QUERY_RESULT_H_
#define TRACERD_ANALYSIS_REPORT_QUERY_RESULT_H_

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "analysis/sql/database.h"

namespace tracerd {

using Value = std::variant<std::monostate, int64_t, std::string>;

class ResultRow {
 public:
  // Zero or empty for NULL.
  int64_t Number(std::string_view column) const;
  std::string Text(std::string_view column) const;

  std::vector<std::pair<std::string, Value>> cells;

 private:
  const Value& Find(std::string_view column) const;
};

struct QueryResult {
  std::string sql;
  std::vector<ResultRow> rows;
};

// Reals are rounded.
Result<QueryResult> RunAndKeep(Database* database, std::string sql);

// A row as people read it: each column's heading and value. It leaves out `upid`.
struct ShownCell {
  std::string heading;
  std::string text;
  bool is_number = false;
};
std::vector<ShownCell> Show(const ResultRow& row);

// "12.0 MiB", whatever the size, so that sizes compare at a glance.
std::string FormatMebibytes(int64_t bytes);
// "3.250 s".
std::string FormatMoment(int64_t nanos);

// Aligned, indented and safe for a terminal.
std::string FormatRows(const std::vector<ResultRow>& rows);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_QUERY_RESULT_H_
