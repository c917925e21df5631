#include "analysis/report/report_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "analysis/report/row_text.h"

namespace tracerd {
namespace {

using Line = std::vector<ShownCell>;

struct ColumnShape {
  size_t width = 0;
  bool has_only_numbers = true;
};

std::vector<ColumnShape> MeasureColumns(const std::vector<Line>& lines) {
  std::vector<ColumnShape> shapes(lines.front().size());
  for (const Line& line : lines) {
    for (size_t column = 0; column < shapes.size(); ++column) {
      shapes[column].width = std::max(shapes[column].width, line[column].text.size());
      if (!line[column].is_number) shapes[column].has_only_numbers = false;
    }
  }
  return shapes;
}

// Numbers are aligned to the right, and text to the left.
std::string FormatLine(const Line& line, const std::vector<ColumnShape>& shapes) {
  std::string text;
  for (size_t column = 0; column < shapes.size(); ++column) {
    const ColumnShape& shape = shapes[column];
    text += shape.has_only_numbers ? fmt::format("  {:>{}}", line[column].text, shape.width)
                                   : fmt::format("  {:<{}}", line[column].text, shape.width);
  }
  text.erase(text.find_last_not_of(' ') + 1);
  return text + "\n";
}

std::string FormatTable(std::vector<Line> lines) {
  if (lines.empty()) return "";
  Line headings = lines.front();
  for (ShownCell& cell : headings) cell.text = cell.heading;
  lines.insert(lines.begin(), headings);

  const std::vector<ColumnShape> shapes = MeasureColumns(lines);
  std::string text;
  for (const Line& line : lines) text += FormatLine(line, shapes);
  return text;
}

// The first few of each row's that are notable, as one table. The page and the JSON have them all.
std::string FormatDetails(const Section& section) {
  constexpr size_t kShownOfEach = 3;
  std::vector<ResultRow> shown;
  for (const ResultRow& row : section.result.rows) {
    for (const ResultRow& detail :
         std::span(row.details).first(std::min(row.details.size(), kShownOfEach))) {
      if (detail.Number("is_notable") != 0) shown.push_back(detail);
    }
  }
  if (shown.empty()) return "";
  return fmt::format("\n{}\n{}", section.details_title,
                     FormatTable(ShowRowsWithoutEmptyColumns(shown)));
}

}  // namespace

std::string FormatRows(const std::vector<ResultRow>& rows) {
  std::vector<Line> lines;
  lines.reserve(rows.size());
  for (const ResultRow& row : rows) lines.push_back(ShowRow(row));
  return FormatTable(std::move(lines));
}

std::string FormatReport(const Report& report) {
  std::string text = fmt::format("{}: {}\n", report.title, report.subject);
  if (!report.focus.empty()) text += report.focus + "\n";
  text += "\nFindings\n";
  for (const Observation& observation : report.observations)
    text += fmt::format("  - {}\n", observation.sentence);
  if (report.observations.empty()) text += "  None.\n";

  for (const Section& section : report.sections) {
    std::vector<ResultRow> rows = section.result.rows;
    rows.resize(std::min(rows.size(), section.rows_in_text));
    text += fmt::format("\n{}\n{}{}", section.title, FormatTable(ShowRowsWithoutEmptyColumns(rows)),
                        FormatDetails(section));
  }

  if (!report.blind_spots.empty()) text += "\nWhat this report can't know\n";
  for (const std::string& spot : report.blind_spots) text += fmt::format("  - {}\n", spot);
  return text;
}

}  // namespace tracerd
