#include "analysis/text/text_table.h"

#include <algorithm>

#include "analysis/text/display_text.h"
#include "base/strings.h"

namespace tracerd {
namespace {

constexpr int kGap = 2;
// A date with its time takes as much, and a text that is broken more often is hard to read.
constexpr int kLeastTextWidth = 24;

struct WidthRange {
  int least = 0;
  // With this, nothing in the column is broken.
  int most = 0;
};

WidthRange Measure(const TextColumn& column, int room) {
  // There must be room for the first column and one other.
  const int least_text_width = std::clamp((room - kGap) / 2, 1, kLeastTextWidth);
  int of_cells = 0;
  for (const std::string& cell : column.cells) of_cells = std::max(of_cells, DisplayWidth(cell));
  const int least = std::max(column.has_numbers ? of_cells : std::min(of_cells, least_text_width),
                             std::min(WidthOfWidestWord(column.heading), least_text_width));
  return {least, std::max(of_cells, DisplayWidth(column.heading))};
}

// Spare room goes to the narrowest of the columns that can use it, so the widest texts give way.
std::vector<int> ChooseWidths(const TextTable& table, int room) {
  std::vector<int> widths;
  std::vector<int> wanted;
  int spare = room + kGap;
  for (const TextColumn& column : table.columns) {
    const WidthRange range = Measure(column, room);
    widths.push_back(range.least);
    wanted.push_back(range.most);
    spare -= range.least + kGap;
  }
  for (; spare > 0; --spare) {
    int* narrowest = nullptr;
    for (size_t i = 0; i < widths.size(); ++i) {
      if (widths[i] < wanted[i] && (narrowest == nullptr || widths[i] < *narrowest))
        narrowest = &widths[i];
    }
    if (narrowest == nullptr) break;
    ++*narrowest;
  }
  return widths;
}

// A table that is narrow enough, with the width that each column has got.
class TableFormatter {
 public:
  TableFormatter(const TextTable& table, int width)
      : table_(table), widths_(ChooseWidths(table, width - table.indent)) {}

  std::string Format() const {
    std::string text = FormatRow([&](size_t i) { return table_.columns[i].heading; });
    if (table_.has_rule) text += FormatRow([&](size_t i) { return std::string(widths_[i], '-'); });
    for (size_t row = 0; row < table_.columns.front().cells.size(); ++row) {
      const std::string lines = FormatRow([&](size_t i) { return table_.columns[i].cells[row]; });
      text += lines.empty() ? "\n" : lines;
    }
    return text;
  }

 private:
  template <typename CellOfColumn>
  std::string FormatRow(const CellOfColumn& cell_of) const {
    std::vector<std::vector<std::string>> cells;
    size_t height = 0;
    for (size_t i = 0; i < widths_.size(); ++i) {
      cells.push_back(WrapText(cell_of(i), widths_[i]));
      height = std::max(height, cells.back().size());
    }
    std::string text;
    for (size_t line_number = 0; line_number < height; ++line_number) {
      std::string line(table_.indent, ' ');
      for (size_t i = 0; i < cells.size(); ++i)
        line += Pad(line_number < cells[i].size() ? cells[i][line_number] : "", i);
      text += line.erase(line.find_last_not_of(' ') + 1) + "\n";
    }
    return text;
  }

  std::string Pad(const std::string& text, size_t column) const {
    const std::string padding(std::max(widths_[column] - DisplayWidth(text), 0), ' ');
    return (table_.columns[column].has_numbers ? padding + text : text + padding).append(kGap, ' ');
  }

  const TextTable& table_;
  const std::vector<int> widths_;
};

}  // namespace

std::vector<TextTable> SplitTable(const TextTable& table, int width) {
  if (table.columns.empty()) return {};
  const int room = width - table.indent;
  const TextTable of_first_column{{table.columns.front()}, table.indent, table.has_rule};
  const int room_beside_first = room - Measure(table.columns.front(), room).least;
  std::vector<TextTable> parts = {of_first_column};
  int left = room_beside_first;
  for (size_t i = 1; i < table.columns.size(); ++i) {
    const int needed = kGap + Measure(table.columns[i], room).least;
    if (needed > left && parts.back().columns.size() > 1) {
      parts.push_back(of_first_column);
      left = room_beside_first;
    }
    parts.back().columns.push_back(table.columns[i]);
    left -= needed;
  }
  return parts;
}

std::string FormatTable(const TextTable& table, int width) {
  std::vector<std::string> texts;
  for (const TextTable& part : SplitTable(table, width))
    texts.push_back(TableFormatter(part, width).Format());
  return Join(texts, "\n");
}

}  // namespace tracerd
