#include "analysis/report/page_table_data.h"

#include <algorithm>
#include <cstdlib>
#include <span>

#include "analysis/report/row_text.h"

namespace tracerd {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view kPartColumn = "trace";

// A row in the shape of `parts`, with `figures` in their columns and `label` in the first of text.
ResultRow MakeFooterRow(const std::vector<ResultRow>& parts, std::string_view label,
                        const ResultRow& figures) {
  ResultRow row;
  for (const auto& cell : parts.front().cells) {
    const std::string& column = cell.first;
    const auto has_text = [&](const ResultRow& part) { return !part.Text(column).empty(); };
    Value value;
    if (!label.empty() && std::ranges::any_of(parts, has_text))
      value = std::string(std::exchange(label, ""));
    for (const auto& [name, figure] : figures.cells) {
      if (name == column) value = figure;
    }
    row.cells.emplace_back(column, std::move(value));
  }
  return row;
}

// What the parts leave of the totals, and then the totals, so that the reader can add them up.
std::vector<ResultRow> MakeFooter(const std::vector<ResultRow>& parts, const ResultRow& totals) {
  constexpr int64_t kPartsTooSmallToTell = 2000;
  if (totals.cells.empty()) return {};
  const std::string& main_column = totals.cells.front().first;
  ResultRow rest = totals;
  bool has_rest = false;
  for (auto& [column, value] : rest.cells) {
    int64_t left = totals.Number(column);
    for (const ResultRow& part : parts) left -= part.Number(column);
    value = left;
    has_rest |= std::abs(left) > totals.Number(main_column) / kPartsTooSmallToTell;
  }
  std::vector<ResultRow> footer;
  if (has_rest) {
    const bool is_excess = rest.Number(main_column) < 0;
    footer.push_back(MakeFooterRow(parts, is_excess ? "(overestimated)" : "(others)", rest));
  }
  if (has_rest || parts.size() > 1) footer.push_back(MakeFooterRow(parts, "in all", totals));
  return footer;
}

class TableData {
 public:
  TableData(const Section& section, const std::set<std::string>& part_names)
      : section_(section), part_names_(part_names) {}

  Json Make() const {
    const std::vector<ResultRow>& rows = section_.result.rows;
    Json table = MakeTable(rows, {});
    for (size_t row = 0; row < rows.size(); ++row) {
      std::vector<ResultRow> details = rows[row].details;
      if (details.empty()) continue;
      // The first column only says whose they are.
      for (ResultRow& detail : details) detail.cells.erase(detail.cells.begin());
      const std::vector<ResultRow>& totals = section_.totals_of_details;
      table["rows"][row]["details"] =
          MakeTable(details, MakeFooter(details, totals.empty() ? ResultRow() : totals[row]));
    }
    return table;
  }

 private:
  Json MakeCell(const ShownCell& cell, bool is_in_footer) const {
    Json data = {{"text", cell.is_null && is_in_footer ? "" : cell.short_text},
                 {"isNumber", cell.is_number},
                 {"number", cell.number ? Json(*cell.number) : Json()}};
    if (cell.is_null) data["isNull"] = true;
    if (cell.heading == kPartColumn && part_names_.contains(cell.text)) data["isPart"] = true;
    const std::vector<std::string>& ranked = section_.ranked_words;
    if (const auto word = std::ranges::find(ranked, cell.text); word != ranked.end())
      data["rank"] = word - ranked.begin();
    return data;
  }

  Json MakeTable(std::vector<ResultRow> rows, const std::vector<ResultRow>& footer) const {
    const size_t body_size = rows.size();
    rows.insert(rows.end(), footer.begin(), footer.end());
    const std::vector<std::vector<ShownCell>> lines = ShowRowsWithoutEmptyColumns(rows);
    Json table = {{"headings", Json::array()}, {"rows", Json::array()}};
    for (size_t row = 0; row < lines.size(); ++row) {
      const bool is_in_footer = row >= body_size;
      Json cells = Json::array();
      for (const ShownCell& cell : lines[row]) {
        if (row == 0) table["headings"].push_back(cell.heading);
        cells.push_back(MakeCell(cell, is_in_footer));
      }
      table[is_in_footer ? "footer" : "rows"].push_back({{"cells", cells}});
    }
    return table;
  }

  const Section& section_;
  const std::set<std::string>& part_names_;
};

}  // namespace

Json MakeTableData(const Section& section, const std::set<std::string>& part_names) {
  return TableData(section, part_names).Make();
}

}  // namespace tracerd
