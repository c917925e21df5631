#include "analysis/report/query_result.h"

#include <algorithm>
#include <cmath>

#include "analysis/report/time_axis.h"

namespace tracerd {
namespace {

class RowKeeper : public ResultSink {
 public:
  RowKeeper(TimeAxis axis, std::vector<ResultRow>* rows) : axis_(axis), rows_(rows) {}

  void Begin(const std::vector<std::string>& columns) override { columns_ = columns; }

  void Row(std::span<const Cell> cells) override {
    ResultRow& row = rows_->emplace_back();
    for (size_t i = 0; i < cells.size(); ++i)
      row.cells.emplace_back(columns_[i], ToValue(columns_[i], cells[i]));
  }

 private:
  Value ToValue(std::string_view column, const Cell& cell) const {
    if (cell.is_null()) return {};
    if (cell.type == Cell::Type::kInteger) return KeepInRange(column, cell.integer);
    if (cell.type == Cell::Type::kReal) return KeepInRange(column, std::llround(cell.real));
    return cell.ToString();
  }

  int64_t KeepInRange(std::string_view column, int64_t number) const {
    if (column.ends_with(kTimeSuffix)) return axis_.ClampTime(number);
    if (column.ends_with(kDurationSuffix)) return std::max<int64_t>(number, 0);
    return number;
  }

  const TimeAxis axis_;
  std::vector<ResultRow>* const rows_;
  std::vector<std::string> columns_;
};

}  // namespace

const Value& ResultRow::Find(std::string_view column) const {
  const auto found = std::ranges::find(
      cells, column, [](const auto& cell) -> std::string_view { return cell.first; });
  return cells.at(found - cells.begin()).second;
}

bool ResultRow::IsNull(std::string_view column) const {
  return std::holds_alternative<std::monostate>(Find(column));
}

int64_t ResultRow::Number(std::string_view column) const {
  const int64_t* const number = std::get_if<int64_t>(&Find(column));
  return number == nullptr ? 0 : *number;
}

std::string ResultRow::Text(std::string_view column) const {
  const std::string* const text = std::get_if<std::string>(&Find(column));
  return text == nullptr ? "" : *text;
}

Result<QueryResult> RunAndKeep(Database* database, std::string sql) {
  QueryResult result{std::move(sql)};
  RowKeeper keeper(TimeAxis(database->trace(), database->window()), &result.rows);
  RETURN_IF_ERROR(database->Run(result.sql, &keeper));
  return result;
}

}  // namespace tracerd
