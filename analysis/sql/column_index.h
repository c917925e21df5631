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

// One form for all the values that SQLite takes as the same: 2.0 becomes 2, and NaN becomes NULL.
Cell ToKey(const Cell& value);

class ColumnIndex {
 public:
  ColumnIndex(const Column& column, uint32_t size);

  // The rows that have this key, which may be NULL, in ascending order.
  std::span<const uint32_t> Find(const Cell& key) const;

  // Every row. That is in the order of the values, unless some are fractions.
  std::span<const uint32_t> rows() const { return {rows_.begin(), rows_.end()}; }

  // Whether it holds text that SQLite might turn into a number, to compare it with one.
  bool has_numeric_text() const { return has_numeric_text_; }

 private:
  static constexpr uint32_t kNullGroup = 0;

  struct Group {
    uint32_t start = 0;
    uint32_t size = 0;
  };

  uint32_t GroupOf(const Cell& key);
  std::span<const uint32_t> RowsOf(uint32_t group) const;

  std::vector<Group> groups_{1};
  std::unordered_map<int64_t, uint32_t> by_integer_;
  std::unordered_map<double, uint32_t> by_real_;
  std::unordered_map<std::string_view, uint32_t> by_text_;
  StringPool texts_;
  bool has_numeric_text_ = false;
  Rows<uint32_t> rows_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_SQL_COLUMN_INDEX_H_
