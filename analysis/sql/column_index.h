// The rows of a table, grouped by their value in one column.

#ifndef TRACERD_ANALYSIS_SQL_COLUMN_INDEX_H_
#define TRACERD_ANALYSIS_SQL_COLUMN_INDEX_H_

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "analysis/model/region.h"
#include "analysis/sql/table.h"

namespace tracerd {

class ColumnIndex {
 public:
  // The column holds integers or text, and NULLs.
  ColumnIndex(const Column& column, uint32_t size);

  // In ascending order.
  std::span<const uint32_t> Find(const Cell& value) const;

  // Every row, in the order of the values.
  std::span<const uint32_t> rows() const { return {rows_.begin(), rows_.end()}; }

 private:
  struct Group {
    uint32_t start = 0;
    uint32_t size = 0;
  };

  uint32_t GroupOf(const Cell& value);

  // The first is for NULL.
  std::vector<Group> groups_{1};
  std::unordered_map<int64_t, uint32_t> by_integer_;
  std::unordered_map<std::string_view, uint32_t> by_text_;
  StringPool texts_;
  Rows<uint32_t> rows_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_SQL_COLUMN_INDEX_H_
