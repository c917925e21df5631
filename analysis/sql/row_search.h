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
  // kIs differs from kEquals in that NULL is NULL.
  enum class Test : uint8_t { kEquals, kIs, kAtLeast, kAbove, kAtMost, kBelow };

  static bool IsEquality(Test test) { return test == Test::kEquals || test == Test::kIs; }

  uint32_t column = 0;
  Test test = Test::kEquals;
  Cell value;
};

// An equality that is tested on each row, which is quicker here than in SQLite.
struct Sieve {
  bool Passes(uint32_t row) const {
    const Cell key = ToKey(column->get(row));
    return key.type == type && key.integer == integer && key.real == real && key.text == text;
  }

  const Column* column;
  Cell::Type type;
  int64_t integer;
  double real;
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
  explicit RowSearch(Table table);

  const Table& table() const { return table_; }
  uint32_t size();

  // The rowid is searched as one more column, after the table's own.
  uint32_t rowid_column() const { return table_.columns.size(); }
  const Column& ColumnAt(uint32_t column) const {
    return column == rowid_column() ? rowid_ : table_.columns[column];
  }

  bool CanUse(uint32_t column, Condition::Test test) const;
  bool CanGroupBy(uint32_t column) const;

  // In the table's order. A column is sieved when it is first searched, and then gets an index.
  Candidates Find(std::span<const Condition> conditions);
  // All rows, in the ascending order of a column for which CanGroupBy() holds.
  Candidates GroupBy(uint32_t column);

 private:
  struct LazyIndex {
    bool was_wanted = false;
    std::unique_ptr<ColumnIndex> index;
  };

  uint32_t LowerBound(const Column& column, int64_t value);
  void Narrow(const Condition& condition, Candidates* range);
  std::optional<Candidates> FindEqual(const Condition& condition, const Candidates& range);
  const ColumnIndex& IndexOf(uint32_t column);

  const Table table_;
  Column rowid_;
  std::optional<uint32_t> size_;
  std::vector<LazyIndex> indices_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_SQL_ROW_SEARCH_H_
