#include "analysis/sql/percentile.h"

#include <sqlite3.h>

#include <algorithm>
#include <cmath>
#include <new>
#include <optional>
#include <vector>

namespace tracerd {
namespace {

constexpr double kMedianPercent = 50;

struct Sample {
  double percent;
  std::vector<double> values;
};

// SQLite keeps one pointer for each group, which is null at first.
Sample** SlotOf(sqlite3_context* context) {
  return static_cast<Sample**>(sqlite3_aggregate_context(context, sizeof(void*)));
}

std::optional<double> NumberOf(sqlite3_value* value) {
  const int type = sqlite3_value_numeric_type(value);
  if (type != SQLITE_INTEGER && type != SQLITE_FLOAT) return std::nullopt;
  return sqlite3_value_double(value);
}

void AddRow(sqlite3_context* context, int argument_count, sqlite3_value** arguments) {
  const auto fail = [&](const char* message) { sqlite3_result_error(context, message, -1); };
  const std::optional<double> percent =
      argument_count == 1 ? kMedianPercent : NumberOf(arguments[1]);
  if (!percent || *percent < 0 || *percent > 100)
    return fail("percentile() takes a percentage from 0 to 100 as its second argument");
  if (sqlite3_value_type(arguments[0]) == SQLITE_NULL) return;
  const std::optional<double> value = NumberOf(arguments[0]);
  if (!value) return fail("median() and percentile() take numbers, and a value is not one");

  Sample** const sample = SlotOf(context);
  if (sample == nullptr) return sqlite3_result_error_nomem(context);
  try {
    if (*sample == nullptr) *sample = new Sample{*percent};
    if ((*sample)->percent != *percent)
      return fail("percentile() takes the same percentage for every row");
    (*sample)->values.push_back(*value);
  } catch (const std::bad_alloc&) {
    sqlite3_result_error_nomem(context);
  }
}

// A row has left the window.
void RemoveRow(sqlite3_context* context, int /*argument_count*/, sqlite3_value** arguments) {
  const std::optional<double> value = NumberOf(arguments[0]);
  Sample** const sample = SlotOf(context);
  if (!value || sample == nullptr || *sample == nullptr) return;
  std::vector<double>& values = (*sample)->values;
  if (const auto found = std::ranges::find(values, *value); found != values.end())
    values.erase(found);
}

void GiveValue(sqlite3_context* context) {
  Sample** const sample = SlotOf(context);
  if (sample == nullptr || *sample == nullptr || (*sample)->values.empty()) return;
  std::vector<double>& values = (*sample)->values;
  const double rank = (*sample)->percent * static_cast<double>(values.size() - 1) / 100;
  const auto below = values.begin() + static_cast<ptrdiff_t>(rank);
  std::ranges::nth_element(values, below);
  const double fraction = rank - std::floor(rank);
  if (fraction == 0) return sqlite3_result_double(context, *below);
  const double above = *std::min_element(below + 1, values.end());
  sqlite3_result_double(context, std::lerp(*below, above, fraction));
}

void Finish(sqlite3_context* context) {
  GiveValue(context);
  if (Sample** const sample = SlotOf(context)) delete *sample;
}

}  // namespace

void AddPercentileFunctions(sqlite3* database) {
  for (const auto& [name, argument_count] : {std::pair("median", 1), {"percentile", 2}})
    sqlite3_create_window_function(database, name, argument_count,
                                   SQLITE_UTF8 | SQLITE_DETERMINISTIC, nullptr, AddRow, Finish,
                                   GiveValue, RemoveRow, nullptr);
}

}  // namespace tracerd
