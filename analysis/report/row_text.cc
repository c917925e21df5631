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

std::string FormatMoment(int64_t nanos) {
  return fmt::format("{:.3f} s", static_cast<double>(nanos) / kNanosPerSecond);
}

std::string FormatNumber(std::string_view column, int64_t number) {
  if (column.ends_with(kBytesSuffix)) return FormatMebibytes(number);
  if (column.ends_with(kDurationSuffix)) return FormatDuration(std::max<int64_t>(number, 0));
  if (column.ends_with(kTimeSuffix)) return FormatMoment(number);
  const bool is_count = number >= 0 && !column.ends_with("pid");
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
  return FormatValue(column, row.Find(column));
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
    if (column == "upid") continue;
    shown.push_back({.heading = HeadingOf(column),
                     .text = FormatValue(column, value),
                     .is_number = !std::holds_alternative<std::string>(value)});
  }
  return shown;
}

}  // namespace tracerd
