#include "analysis/sql/row_search.h"

#include <algorithm>
#include <cmath>

namespace tracerd {

uint32_t RowSearch::size() {
  if (!size_) size_ = table_.size();
  return *size_;
}

bool RowSearch::CanUse(uint32_t column, Condition::Test test) const {
  const Column& described = table_.columns[column];
  return described.is_sorted ||
         (test == Condition::Test::kEquals && described.type != Column::Type::kReal);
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
  const Column& column = table_.columns[condition.column];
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

Candidates RowSearch::Find(std::span<const Condition> conditions) {
  constexpr uint32_t kFewRows = 32;
  Candidates range{0, size()};
  for (const Condition& condition : conditions) {
    if (condition.value.is_null()) return {};
    if (table_.columns[condition.column].is_sorted) Narrow(condition, &range);
  }
  Candidates best = range;
  for (const Condition& condition : conditions) {
    const Column& column = table_.columns[condition.column];
    if (best.size() <= kFewRows || column.is_sorted) continue;
    Cell key = condition.value;
    if (key.type == Cell::Type::kReal && column.type == Column::Type::kInteger) {
      const std::optional<int64_t> whole = AsWholeNumber(key.real);
      if (!whole) return {};
      key = Cell::Integer(*whole);
    }
    // Between other types, SQLite converts.
    const bool is_comparable = column.type == Column::Type::kNull ? key.type == Cell::Type::kText
                                                                  : key.type == column.type;
    if (!is_comparable) continue;
    if (!std::exchange(indices_[condition.column].was_wanted, true)) {
      best.sieve = {&column, key.type, key.integer, std::string(key.text)};
      continue;
    }
    const std::span<const uint32_t> rows = IndexOf(condition.column).Find(key);
    const auto place = [&](uint32_t row) {
      return static_cast<uint32_t>(std::ranges::lower_bound(rows, row) - rows.begin());
    };
    if (Candidates found{place(range.begin), place(range.end), rows.data()};
        found.size() < best.size())
      best = std::move(found);
  }
  return best;
}

Candidates RowSearch::GroupBy(uint32_t column) {
  return {0, size(), IndexOf(column).rows().data()};
}

}  // namespace tracerd
