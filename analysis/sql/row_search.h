// Narrows a table down to the rows that may meet a query's conditions. SQLite tests them again.

#ifndef TRACERD_ANALYSIS_SQL_ROW_SEARCH_H_
#define TRACERD_ANALYSIS_SQL_ROW_SEARCH_H_

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/sql/column_index.h"
#include "analysis/sql/table.h"

namespace tracerd {

struct Condition {
  enum class Test : uint8_t { kEquals, kAtLeast, kAbove, kAtMost, kBelow };
  uint32_t column = 0;
  Test test = Test::kEquals;
  Cell value;
};

// An equality that is tested on each row, which is quicker here than in SQLite.
struct Sieve {
  bool Passes(uint32_t row) const {
    const Cell value = column->get(row);
    return value.type == type && value.integer == integer && value.text == text;
  }

  const Column* column;
  Cell::Type type;
  int64_t integer;
  std::string text;
};

// Positions from `begin` to `end`: in `listed` or, without it, in the table.
struct Candidates {
  uint32_t size() const { return end - begin; }
  uint32_t operator[](uint32_t i) const {
    return listed == nullptr ? begin + i : listed[begin + i];
  }

  uint32_t begin = 0;
  uint32_t end = 0;
  const uint32_t* listed = nullptr;
  std::optional<Sieve> sieve;
};

class RowSearch {
 public:
  explicit RowSearch(Table table) : table_(std::move(table)), indices_(table_.columns.size()) {}

  const Table& table() const { return table_; }
  uint32_t size();

  bool CanUse(uint32_t column, Condition::Test test) const;

  // In the table's order. A column is sieved when it is first searched, and then gets an index.
  Candidates Find(std::span<const Condition> conditions);
  // All rows, in the order of a column for which kEquals can be used.
  Candidates GroupBy(uint32_t column);

 private:
  struct LazyIndex {
    bool was_wanted = false;
    std::unique_ptr<ColumnIndex> index;
  };

  uint32_t LowerBound(const Column& column, int64_t value);
  void Narrow(const Condition& condition, Candidates* range);
  const ColumnIndex& IndexOf(uint32_t column);

  const Table table_;
  std::optional<uint32_t> size_;
  std::vector<LazyIndex> indices_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_SQL_ROW_SEARCH_H_
