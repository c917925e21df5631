#include "analysis/sql/result_writers.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "analysis/text/display_text.h"
#include "base/strings.h"

namespace tracerd {
namespace {

class TableWriter : public ResultSink {
 public:
  explicit TableWriter(WriteText write) : write_(std::move(write)) {}

  void Begin(const std::vector<std::string>& columns) override {
    if (!widths_.empty()) write_("\n");
    widths_.assign(columns.size(), 0);
    is_text_.assign(columns.size(), false);
    has_rule_ = false;
    for (const std::string& name : columns) Add(name);
  }

  void Row(std::span<const Cell> cells) override {
    // Widths are settled this many cells at a time.
    constexpr size_t kMaxWaiting = 100'000;
    for (size_t i = 0; i < cells.size(); ++i) {
      if (!cells[i].is_number() && !cells[i].is_null()) is_text_[i] = true;
      Add(cells[i].is_null() ? "NULL" : cells[i].ToString());
    }
    if (waiting_.size() >= kMaxWaiting) End();
  }

  void End() override {
    for (size_t start = 0; start < waiting_.size(); start += widths_.size()) {
      WriteLine({&waiting_[start], widths_.size()});
      if (std::exchange(has_rule_, true)) continue;
      std::vector<std::string> rule(widths_.size());
      for (size_t i = 0; i < rule.size(); ++i) rule[i].assign(widths_[i], '-');
      WriteLine(rule);
    }
    waiting_.clear();
  }

 private:
  static size_t WidthOf(std::string_view text) { return DisplayWidth(text); }

  void Add(std::string_view text) {
    // One huge value must not pad all the others.
    constexpr size_t kMaxWidth = 200;
    size_t& width = widths_[waiting_.size() % widths_.size()];
    width = std::max(width, std::min(WidthOf(waiting_.emplace_back(Printable(text))), kMaxWidth));
  }

  void WriteLine(std::span<const std::string> cells) {
    std::string line;
    for (size_t i = 0; i < cells.size(); ++i) {
      const size_t padding = widths_[i] - std::min(widths_[i], WidthOf(cells[i]));
      const bool is_last = i + 1 == cells.size();
      line.append(is_text_[i] ? 0 : padding, ' ').append(cells[i]);
      if (!is_last) line.append((is_text_[i] ? padding : 0) + 2, ' ');
    }
    write_(line += '\n');
  }

  const WriteText write_;
  std::vector<size_t> widths_;
  std::vector<bool> is_text_;
  std::vector<std::string> waiting_;
  bool has_rule_ = false;
};

class CsvWriter : public ResultSink {
 public:
  explicit CsvWriter(WriteText write) : write_(std::move(write)) {}

  void Begin(const std::vector<std::string>& columns) override {
    std::vector<Cell> cells(columns.size());
    std::ranges::transform(columns, cells.begin(), Cell::Text);
    Row(cells);
  }

  void Row(std::span<const Cell> cells) override {
    line_.clear();
    for (const Cell& cell : cells) {
      line_ += cell.type == Cell::Type::kText ? Quoted(cell.text) : cell.ToString();
      line_ += ',';
    }
    // Readers skip an empty line.
    if (line_.size() == 1) line_ = "\"\",";
    line_.back() = '\n';
    write_(line_);
  }

 private:
  // A spreadsheet would run it.
  static bool IsFormula(std::string_view text) {
    const std::string_view start = Trim(text);
    return !start.empty() && std::string_view("=+-@").find(start[0]) != std::string_view::npos &&
           !ParseNumber<int64_t>(text);
  }

  static std::string Quoted(std::string_view text) {
    std::string safe = (IsFormula(text) ? "'" : "") + Printable(text, "\n\t");
    if (!safe.empty() && safe.find_first_of("\",\n") == std::string::npos) return safe;
    std::string quoted = "\"";
    for (const char byte : safe) quoted.append(byte == '"' ? 2 : 1, byte);
    return quoted + '"';
  }

  const WriteText write_;
  std::string line_;
};

// An array with an object for each row, written as the rows come.
class JsonWriter : public ResultSink {
 public:
  explicit JsonWriter(WriteText write) : write_(std::move(write)) {}

  void Begin(const std::vector<std::string>& columns) override {
    keys_.clear();
    std::set<std::string> taken;
    for (std::string key : columns) {
      while (!taken.insert(key).second) key += '_';
      keys_.push_back(std::move(key));
    }
    is_first_ = true;
    write_("[");
  }

  void Row(std::span<const Cell> cells) override {
    nlohmann::ordered_json row;
    for (size_t i = 0; i < cells.size(); ++i) row[keys_[i]] = ToJson(cells[i]);
    write_(std::exchange(is_first_, false) ? "\n" : ",\n");
    write_(row.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace));
  }

  void End() override { write_(is_first_ ? "]\n" : "\n]\n"); }

 private:
  static nlohmann::ordered_json ToJson(const Cell& cell) {
    if (cell.is_null()) return nullptr;
    if (cell.type == Cell::Type::kInteger) return cell.integer;
    if (cell.type != Cell::Type::kReal) return cell.ToString();
    if (const std::optional<int64_t> whole = AsWholeNumber(cell.real)) return *whole;
    return cell.real;
  }

  const WriteText write_;
  std::vector<std::string> keys_;
  bool is_first_ = true;
};

}  // namespace

std::unique_ptr<ResultSink> MakeResultWriter(ResultFormat format, WriteText write) {
  if (format == ResultFormat::kCsv) return std::make_unique<CsvWriter>(std::move(write));
  if (format == ResultFormat::kJson) return std::make_unique<JsonWriter>(std::move(write));
  return std::make_unique<TableWriter>(std::move(write));
}

}  // namespace tracerd
