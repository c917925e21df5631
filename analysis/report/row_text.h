// A row's values as people read them, in a table or in a sentence.

#ifndef TRACERD_ANALYSIS_REPORT_ROW_TEXT_H_
#define TRACERD_ANALYSIS_REPORT_ROW_TEXT_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/report/query_result.h"

namespace tracerd {

// A column's value in the unit that its name gives: "12.0 MiB", "850 ms", "3.250 s" or "1,234".
// NULL is "-". It is safe for a terminal.
std::string ShowValue(const ResultRow& row, std::string_view column);

// "12.0 MiB", and from 10 GiB on "10.50 GiB".
std::string ShowSize(int64_t bytes);

// For a size that is read beside another: "12.0 KiB", and never a unit above "1,234.5 MiB", which
// would round their difference away.
std::string ShowExactSize(int64_t bytes);

// "3.250 s", from nanoseconds since the trace's start.
std::string ShowMoment(int64_t time);

// "NAME (pid 12)", from two of the row's columns.
std::string ShowProcess(const ResultRow& row, std::string_view name_column = "process",
                        std::string_view pid_column = "pid");

// One cell of a table.
struct ShownCell {
  // The column's name in words, without its unit.
  std::string heading;
  std::string text;
  // A size in the unit that suits it.
  std::string short_text;
  std::optional<int64_t> number;
  bool is_null = false;
  // True for NULL too, so that a column of numbers with gaps is still aligned as numbers.
  bool is_number = false;
};

// It leaves out the columns that are there for scripts, rules and further queries: those that end
// in `upid` or `_id`, and those that begin with `is_` or `has_`.
std::vector<ShownCell> ShowRow(const ResultRow& row);
std::vector<std::vector<ShownCell>> ShowRowsWithoutEmptyColumns(const std::vector<ResultRow>& rows);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_ROW_TEXT_H_
