#include "analysis/report/query_result.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/sql/result_writers.h"
#include "base/clock.h"
#include "base/strings.h"

namespace tracerd {
namespace {

class RowKeeper : public ResultSink {
 public:
  explicit RowKeeper(std::vector<ResultRow>* rows) : rows_(rows) {}

  void Begin(const std::vector<std::string>& columns) override { columns_ = columns; }

  void Row(std::span<const Cell> cells) override {
    ResultRow& row = rows_->emplace_back();
    for (size_t i = 0; i < cells.size(); ++i)
      row.cells.emplace_back(columns_[i], ToValue(cells[i]));
  }

 private:
  static Value ToValue(const Cell& cell) {
    if (cell.is_null()) return {};
    if (cell.type == Cell::Type::kInteger) return cell.integer;
    if (cell.type == Cell::Type::kReal) return static_cast<int64_t>(std::llround(cell.real));
    return cell.ToString();
  }

  std::vector<ResultRow>* const rows_;
  std::vector<std::string> columns_;
};

ShownCell ShowCell(std::string column, const Value& value) {
  const int64_t* const number = std::get_if<int64_t>(&value);
  const auto take_unit = [&](std::string_view suffix) {
    if (!column.ends_with(suffix)) return false;
    column.resize(column.size() - suffix.size());
    return number != nullptr;
  };
  std::string text = "-";
  if (take_unit("_bytes")) {
    text = FormatMebibytes(*number);
  } else if (take_unit("_dur")) {
    text = FormatDuration(std::max<int64_t>(*number, 0));
  } else if (take_unit("_time")) {
    text = FormatMoment(*number);
  } else if (number != nullptr) {
    text = column.ends_with("pid") || *number < 0 ? std::to_string(*number) : FormatCount(*number);
  } else if (const std::string* const words = std::get_if<std::string>(&value)) {
    text = Printable(*words);
  }
  std::ranges::replace(column, '_', ' ');
  return {std::move(column), std::move(text), !std::holds_alternative<std::string>(value)};
}

}  // namespace

const Value& ResultRow::Find(std::string_view column) const {
  const auto found = std::ranges::find(
      cells, column, [](const auto& cell) -> std::string_view { return cell.first; });
  return cells.at(found - cells.begin()).second;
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
  RowKeeper keeper(&result.rows);
  RETURN_IF_ERROR(database->Run(result.sql, &keeper));
  return result;
}

std::vector<ShownCell> Show(const ResultRow& row) {
  std::vector<ShownCell> shown;
  for (const auto& [column, value] : row.cells) {
    if (column != "upid") shown.push_back(ShowCell(column, value));
  }
  return shown;
}

std::string FormatMebibytes(int64_t bytes) {
  const double mebibytes = static_cast<double>(bytes) / (1 << 20);
  // A small loss would print as -0.0.
  return fmt::format("{:.1f} MiB", mebibytes > -0.05 ? std::abs(mebibytes) : mebibytes);
}

std::string FormatMoment(int64_t nanos) {
  return fmt::format("{:.3f} s", static_cast<double>(nanos) / kNanosPerSecond);
}

std::string FormatRows(const std::vector<ResultRow>& rows) {
  if (rows.empty()) return "";
  std::vector<std::vector<ShownCell>> lines = {Show(rows[0])};
  for (const ResultRow& row : rows) lines.push_back(Show(row));
  for (ShownCell& cell : lines[0]) cell.text = cell.heading;
  std::vector<std::string> texts(lines.size());
  for (size_t column = 0; column < lines[0].size(); ++column) {
    size_t width = 0;
    bool is_number = true;
    for (const auto& line : lines) {
      width = std::max(width, line[column].text.size());
      is_number = is_number && line[column].is_number;
    }
    for (size_t i = 0; i < lines.size(); ++i)
      texts[i] += fmt::format(fmt::runtime(is_number ? "  {:>{}}" : "  {:<{}}"),
                              lines[i][column].text, width);
  }
  for (std::string& text : texts) text.erase(text.find_last_not_of(' ') + 1);
  return Join(texts, "\n") + "\n";
}

}  // namespace tracerd
