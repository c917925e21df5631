#include "analysis/cli/query_table.h"

#include <unistd.h>

#include <utility>

#include "analysis/cli/terminal.h"
#include "analysis/text/text_table.h"
#include "base/strings.h"

namespace tracerd {
namespace {

class FittedTableWriter : public ResultSink {
 public:
  void Begin(const std::vector<std::string>& columns) override {
    table_.columns.clear();
    for (const std::string& name : columns)
      table_.columns.push_back({.heading = Printable(name), .has_numbers = true});
  }

  void Row(std::span<const Cell> cells) override {
    // Widths are settled this many rows at a time.
    constexpr size_t kMostWaiting = 10'000;
    if (CountWaiting() == kMostWaiting) End();
    for (size_t i = 0; i < cells.size(); ++i) {
      TextColumn& column = table_.columns[i];
      if (!cells[i].is_number() && !cells[i].is_null()) column.has_numbers = false;
      column.cells.push_back(cells[i].is_null() ? "NULL" : Printable(cells[i].ToString()));
    }
  }

  void End() override {
    // The parts of a split table are of use only while they are near each other.
    constexpr size_t kRowsOfSplitTable = 20;
    if (table_.columns.empty()) return;
    const int width = OutputWidth();
    const size_t count = CountWaiting();
    const size_t step = SplitTable(table_, width).size() == 1 ? count : kRowsOfSplitTable;
    size_t first = 0;
    do {
      if (std::exchange(has_written_, true)) WriteOut("\n");
      WriteOut(FormatTable(Slice(first, std::min(first + step, count)), width));
      first += step;
    } while (first < count);
    for (TextColumn& column : table_.columns) column.cells.clear();
  }

 private:
  size_t CountWaiting() const { return table_.columns.front().cells.size(); }

  TextTable Slice(size_t first, size_t end) const {
    TextTable slice{.indent = 0, .has_rule = true};
    for (const TextColumn& column : table_.columns) {
      const auto cells = std::span(column.cells).subspan(first, end - first);
      slice.columns.push_back({column.heading, {cells.begin(), cells.end()}, column.has_numbers});
    }
    return slice;
  }

  TextTable table_{.indent = 0};
  bool has_written_ = false;
};

}  // namespace

std::unique_ptr<ResultSink> MakeQueryOutput(ResultFormat format) {
  if (format == ResultFormat::kTable && isatty(STDOUT_FILENO) != 0)
    return std::make_unique<FittedTableWriter>();
  return MakeResultWriter(format, WriteOut);
}

}  // namespace tracerd
