#include "analysis/sql/row_search.h"

#include <algorithm>
#include <cmath>

namespace tracerd {

RowSearch::RowSearch(Table table)
    : table_(std::move(table)), rowid_(IdColumn("rowid")), indices_(table_.columns.size()) {
  if (!table_.rowid) return;
  rowid_.get = [rowid = table_.rowid](uint32_t row) { return Cell::Integer(rowid(row)); };
  rowid_.lower_bound = nullptr;
}

uint32_t RowSearch::size() {
  if (!size_) size_ = table_.size();
  return *size_;
}

bool RowSearch::CanUse(uint32_t column, Condition::Test test) const {
  return ColumnAt(column).is_sorted || Condition::IsEquality(test);
}

bool RowSearch::CanGroupBy(uint32_t column) const {
  return ColumnAt(column).type != Column::Type::kReal;
}

const ColumnIndex& RowSearch::IndexOf(uint32_t column) {
  std::unique_ptr<ColumnIndex>& index = indices_[column].index;
  if (!index) index = std::make_unique<ColumnIndex>(table_.columns[column], size());
  return *index;
}

uint32_t RowSearch::LowerBound(const Column& column, int64_t value) {
  if (column.lower_bound) return std::min(column.lower_bound(value), size());
  uint32_t low = 0;
  for (uint32_t high = size(); low < high;) {
    const uint32_t middle = low + (high - low) / 2;
    if (column.get(middle).integer < value) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

void RowSearch::Narrow(const Condition& condition, Candidates* range) {
  using Test = Condition::Test;
  const Cell& value = condition.value;
  std::optional<int64_t> floor =
      value.type == Cell::Type::kInteger ? value.integer : AsWholeNumber(std::floor(value.real));
  if (!value.is_number() || !floor || *floor == INT64_MAX) return;
  const bool is_whole = value.type == Cell::Type::kInteger || std::floor(value.real) == value.real;
  const Column& column = ColumnAt(condition.column);
  if (condition.test != Test::kAtMost && condition.test != Test::kBelow)
    range->begin = std::max(
        range->begin,
        LowerBound(column, *floor + (condition.test == Test::kAbove || !is_whole ? 1 : 0)));
  if (condition.test != Test::kAtLeast && condition.test != Test::kAbove)
    range->end =
        std::min(range->end,
                 LowerBound(column, *floor + (condition.test == Test::kBelow && is_whole ? 0 : 1)));
  range->end = std::max(range->begin, range->end);
}

// Empty if only SQLite can tell which rows match.
std::optional<Candidates> RowSearch::FindEqual(const Condition& condition,
                                               const Candidates& range) {
  const Column& column = ColumnAt(condition.column);
  const Cell key = ToKey(condition.value);
  // To compare a number with text, SQLite may convert either, by rules that need the whole query.
  if (key.is_number() && column.type == Column::Type::kText) return std::nullopt;
  const bool may_convert_column = key.is_number() && column.type == Column::Type::kNull;

  const bool is_first_search = !std::exchange(indices_[condition.column].was_wanted, true);
  if (is_first_search) {
    if (may_convert_column) return std::nullopt;
    return Candidates{range.begin, range.end, nullptr,
                      Sieve{&column, key.type, key.integer, key.real, std::string(key.text)}};
  }
  const ColumnIndex& index = IndexOf(condition.column);
  if (may_convert_column && index.has_numeric_text()) return std::nullopt;
  const std::span<const uint32_t> rows = index.Find(key);
  const auto place = [&](uint32_t row) {
    return static_cast<uint32_t>(std::ranges::lower_bound(rows, row) - rows.begin());
  };
  return Candidates{place(range.begin), place(range.end), rows.data()};
}

Candidates RowSearch::Find(std::span<const Condition> conditions) {
  constexpr uint32_t kFewRows = 32;
  Candidates range{0, size()};
  for (const Condition& condition : conditions) {
    const bool is_sorted = ColumnAt(condition.column).is_sorted;
    const bool may_match_null = condition.test == Condition::Test::kIs && !is_sorted;
    if (condition.value.is_null() && !may_match_null) return {};
    if (is_sorted) Narrow(condition, &range);
  }
  Candidates best = range;
  for (const Condition& condition : conditions) {
    if (best.size() <= kFewRows || ColumnAt(condition.column).is_sorted) continue;
    std::optional<Candidates> found = FindEqual(condition, range);
    if (found && found->size() <= best.size()) best = *std::move(found);
  }
  return best;
}

Candidates RowSearch::GroupBy(uint32_t column) {
  return {0, size(), IndexOf(column).rows().data()};
}

}  // namespace tracerd
