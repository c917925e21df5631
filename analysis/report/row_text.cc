#include "analysis/report/row_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/clock.h"
#include "base/strings.h"

namespace tracerd {
namespace {

// One unit whatever the size, so that sizes compare at a glance.
std::string FormatMebibytes(int64_t bytes) {
  const double mebibytes = static_cast<double>(bytes) / (1 << 20);
  // A small loss would print as -0.0.
  return fmt::format("{:.1f} MiB", mebibytes > -0.05 ? std::abs(mebibytes) : mebibytes);
}

bool IsForReaders(std::string_view column) {
  return !column.ends_with("upid") && !column.ends_with("_id") && !column.starts_with("is_") &&
         !column.starts_with("has_");
}

std::string FormatNumber(std::string_view column, int64_t number) {
  if (column.ends_with(kBytesSuffix)) return FormatMebibytes(number);
  if (column.ends_with(kDurationSuffix)) return FormatDuration(std::max<int64_t>(number, 0));
  if (column.ends_with(kTimeSuffix)) return ShowMoment(number);
  const bool is_count = number >= 0 && !column.ends_with("pid") && column != "tid";
  return is_count ? FormatCount(number) : std::to_string(number);
}

std::string FormatValue(std::string_view column, const Value& value) {
  if (const auto* const number = std::get_if<int64_t>(&value)) return FormatNumber(column, *number);
  if (const auto* const text = std::get_if<std::string>(&value)) return Printable(*text);
  return "-";
}

std::string HeadingOf(std::string column) {
  for (const std::string_view suffix : {kBytesSuffix, kDurationSuffix, kTimeSuffix}) {
    if (!column.ends_with(suffix)) continue;
    column.resize(column.size() - suffix.size());
    break;
  }
  std::ranges::replace(column, '_', ' ');
  return column;
}

}  // namespace

std::string ShowValue(const ResultRow& row, std::string_view column) {
  if (column.ends_with(kBytesSuffix) && !row.IsNull(column)) return ShowSize(row.Number(column));
  return FormatValue(column, row.Find(column));
}

std::string ShowSize(int64_t bytes) {
  const double gibibytes = static_cast<double>(bytes) / (1 << 30);
  return std::abs(gibibytes) < 10 ? FormatMebibytes(bytes) : fmt::format("{:.2f} GiB", gibibytes);
}

std::string ShowExactSize(int64_t bytes) {
  constexpr uint64_t kGibibyte = 1 << 30;
  if (bytes == 0) return "0";
  const char* const sign = bytes < 0 ? "-" : "";
  const uint64_t size = bytes < 0 ? -static_cast<uint64_t>(bytes) : bytes;
  if (size < kGibibyte) return sign + FormatBytes(size);
  const int64_t tenths = std::llrint(static_cast<double>(size) / (1 << 20) * 10);
  return fmt::format("{}{}.{} MiB", sign, FormatCount(tenths / 10), tenths % 10);
}

std::string ShowMoment(int64_t time) {
  return fmt::format("{:.3f} s", static_cast<double>(time) / kNanosPerSecond);
}

std::string ShowProcess(const ResultRow& row, std::string_view name_column,
                        std::string_view pid_column) {
  const std::string name = row.Text(name_column);
  return fmt::format("{} (pid {})", name.empty() ? "an unnamed process" : name,
                     row.Number(pid_column));
}

std::vector<ShownCell> ShowRow(const ResultRow& row) {
  std::vector<ShownCell> shown;
  for (const auto& [column, value] : row.cells) {
    if (!IsForReaders(column)) continue;
    ShownCell cell{.heading = HeadingOf(column),
                   .text = FormatValue(column, value),
                   .is_null = std::holds_alternative<std::monostate>(value),
                   .is_number = !std::holds_alternative<std::string>(value)};
    if (const int64_t* const number = std::get_if<int64_t>(&value)) cell.number = *number;
    const bool is_size = cell.number && column.ends_with(kBytesSuffix);
    cell.short_text = is_size ? ShowExactSize(*cell.number) : cell.text;
    shown.push_back(std::move(cell));
  }
  return shown;
}

std::vector<std::vector<ShownCell>> ShowRowsWithoutEmptyColumns(
    const std::vector<ResultRow>& rows) {
  std::vector<std::vector<ShownCell>> lines;
  lines.reserve(rows.size());
  for (const ResultRow& row : rows) lines.push_back(ShowRow(row));
  for (auto column = lines.empty() ? 0 : std::ssize(lines.front()); column-- > 0;) {
    if (!std::ranges::all_of(lines, [&](const auto& line) { return line[column].is_null; }))
      continue;
    for (std::vector<ShownCell>& line : lines) line.erase(line.begin() + column);
  }
  return lines;
}

}  // namespace tracerd
