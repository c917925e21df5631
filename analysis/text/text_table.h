// Fits a table to a width, and loses nothing of it.
//
// A table that is too wide first has its headings and its long texts continued on further lines.
// Numbers and short texts always stay whole. If that is not enough, it is split into parts that
// stand below each other, each with all the rows, the first column, and as many others as fit.

#ifndef TRACERD_ANALYSIS_TEXT_TEXT_TABLE_H_
#define TRACERD_ANALYSIS_TEXT_TEXT_TABLE_H_

#include <string>
#include <vector>

namespace tracerd {

// Its texts must be Printable.
struct TextColumn {
  // If no column has one, the table has no line for them.
  std::string heading;
  // As many in each column.
  std::vector<std::string> cells;
  // Those are aligned to the right, and text to the left.
  bool has_numbers = false;
};

struct TextTable {
  std::vector<TextColumn> columns;
  int indent = 2;
  // A line of dashes below the headings.
  bool has_rule = false;
};

// The parts that FormatTable makes of it. There is one if it fits.
std::vector<TextTable> SplitTable(const TextTable& table, int width);

std::string FormatTable(const TextTable& table, int width);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_TEXT_TEXT_TABLE_H_
