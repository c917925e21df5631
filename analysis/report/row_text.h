// A row's values as people read them, in a table or in a sentence.

#ifndef TRACERD_ANALYSIS_REPORT_ROW_TEXT_H_
#define TRACERD_ANALYSIS_REPORT_ROW_TEXT_H_

#include <string>
#include <string_view>
#include <vector>

#include "analysis/report/query_result.h"

namespace tracerd {

// A column's value in the unit that its name gives: "12.0 MiB", "850 ms", "3.250 s" or "1,234".
// NULL is "-". It is safe for a terminal.
std::string ShowValue(const ResultRow& row, std::string_view column);

// "NAME (pid 12)", from two of the row's columns.
std::string ShowProcess(const ResultRow& row, std::string_view name_column = "process",
                        std::string_view pid_column = "pid");

// One cell of a table.
struct ShownCell {
  // The column's name in words, without its unit.
  std::string heading;
  std::string text;
  // True for NULL too, so that a column of numbers with gaps is still aligned as numbers.
  bool is_number = false;
};

// It leaves out `upid`, which is there for scripts and for further queries.
std::vector<ShownCell> ShowRow(const ResultRow& row);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_ROW_TEXT_H_
