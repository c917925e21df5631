#include "analysis/report/report_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "analysis/report/row_text.h"
#include "analysis/text/text_table.h"
#include "base/strings.h"

namespace tracerd {
namespace {

// What a screenful has at most.
constexpr size_t kMostFindings = 6;
constexpr size_t kMostRowsBelowFindings = 5;
constexpr size_t kMostRowsAlone = 10;
constexpr size_t kMostBlindSpots = 8;
constexpr int kWidestCell = 100;

TextTable ToTable(const std::vector<std::vector<ShownCell>>& lines) {
  TextTable table;
  for (size_t i = 0; !lines.empty() && i < lines.front().size(); ++i) {
    TextColumn column{.heading = lines.front()[i].heading, .has_numbers = true};
    for (const std::vector<ShownCell>& line : lines) {
      column.cells.push_back(line[i].text);
      if (!line[i].is_number) column.has_numbers = false;
    }
    table.columns.push_back(std::move(column));
  }
  return table;
}

std::string FormatTitle(std::string_view title, int width) {
  return "\n" + FormatParagraph("", title, width);
}

std::string FormatList(std::string_view title, const std::vector<std::string>& items, size_t most,
                       TextLayout layout) {
  // To say that one is left out takes about as much room as to show it.
  const size_t shown = layout.shows_all || items.size() <= most + 1 ? items.size() : most;
  std::string text = FormatTitle(title, layout.width);
  for (const std::string& item : std::span(items).first(shown))
    text += FormatParagraph("  - ", item, layout.width);
  if (shown < items.size())
    text += FormatOmission(FormatCount(items.size() - shown) + " more", layout.width);
  return text;
}

// The first few of each row's that are notable, as one table.
std::string FormatDetails(const Section& section, int width) {
  constexpr size_t kShownOfEach = 3;
  std::vector<ResultRow> shown;
  size_t count = 0;
  for (const ResultRow& row : section.result.rows) {
    count += row.details.size();
    for (const ResultRow& detail :
         std::span(row.details).first(std::min(row.details.size(), kShownOfEach))) {
      if (detail.Number("is_notable") != 0) shown.push_back(detail);
    }
  }
  if (shown.empty()) return "";
  std::string text = FormatTitle(section.details_title, width) +
                     FormatTable(ToTable(ShowRowsWithoutEmptyColumns(shown)), width);
  if (shown.size() == count) return text;
  const std::string rest = FormatCount(count - shown.size(), "lesser row");
  return text + FormatParagraph("  ", fmt::format("({}: --format json)", rest), width);
}

// Its first rows, and as many columns as fit beside each other.
std::string FormatTopOfTable(const Section& section, int width) {
  const std::vector<ResultRow>& rows = section.result.rows;
  const size_t shown = std::min(rows.size(), kMostRowsBelowFindings);
  TextTable table = ToTable(ShowRowsWithoutEmptyColumns({rows.begin(), rows.begin() + shown}));
  for (TextColumn& column : table.columns) {
    for (std::string& cell : column.cells) cell = Shorten(cell, kWidestCell, kWidestCell / 2);
  }
  const TextTable first_part = SplitTable(table, width).at(0);
  std::vector<std::string> rest;
  if (shown < rows.size()) rest.push_back(FormatCount(rows.size() - shown, "more row"));
  if (const size_t columns = table.columns.size() - first_part.columns.size(); columns != 0)
    rest.push_back(FormatCount(columns, "more column"));
  return FormatTitle(section.title, width) + FormatTable(first_part, width) +
         (rest.empty() ? "" : FormatOmission(Join(rest, " and "), width));
}

// Titles without their asides, as words of a sentence.
std::string FormatOtherTables(const std::vector<Section>& sections, const Section* shown,
                              int width) {
  std::vector<std::string> titles;
  for (const Section& section : sections) {
    if (&section != shown)
      titles.emplace_back(Trim(section.title.substr(0, section.title.find_first_of("(,"))));
  }
  if (titles.empty()) return "";
  return FormatTitle(
      fmt::format("--all adds {}: {}.", FormatCount(titles.size(), "table"), Join(titles, "; ")),
      width);
}

std::string FormatSections(const std::vector<Section>& sections, int width) {
  std::string text;
  for (const Section& section : sections) {
    text += FormatTitle(section.title, width) +
            FormatTable(ToTable(ShowRowsWithoutEmptyColumns(section.result.rows)), width) +
            FormatDetails(section, width);
  }
  return text;
}

}  // namespace

std::string FormatRows(std::vector<ResultRow> rows, TextLayout layout, size_t totals) {
  const size_t count = rows.size();
  if (!layout.shows_all && count > kMostRowsAlone + totals)
    rows.erase(rows.begin() + kMostRowsAlone, rows.end() - static_cast<ptrdiff_t>(totals));
  std::vector<std::vector<ShownCell>> lines;
  lines.reserve(rows.size());
  for (const ResultRow& row : rows) lines.push_back(ShowRow(row));
  std::string text = FormatTable(ToTable(lines), layout.width);
  if (rows.size() == count) return text;
  return text + FormatOmission(FormatCount(count - rows.size(), "more row"), layout.width);
}

std::string FormatOmission(std::string_view what, int width) {
  return FormatParagraph("  ", fmt::format("({}: --all)", what), width);
}

std::string FormatReport(const Report& report, TextLayout layout) {
  const int width = layout.width;
  std::string text = FormatParagraph("", report.title + ": " + report.subject, width) +
                     FormatParagraph("", report.focus, width);
  std::vector<std::string> findings;
  findings.reserve(report.observations.size());
  for (const Observation& observation : report.observations)
    findings.push_back(observation.sentence);
  text += FormatList("Findings", findings, kMostFindings, layout);
  if (findings.empty()) text += "  None.\n";

  const auto found = std::ranges::find_if(report.sections, &Section::is_main);
  const Section* const main = found == report.sections.end() ? nullptr : &*found;
  if (layout.shows_all) {
    text += FormatSections(report.sections, width);
  } else if (main != nullptr) {
    text += FormatTopOfTable(*main, width);
  }
  if (!report.blind_spots.empty())
    text += FormatList("What this report can't know", report.blind_spots, kMostBlindSpots, layout);
  return layout.shows_all ? text : text + FormatOtherTables(report.sections, main, width);
}

}  // namespace tracerd
