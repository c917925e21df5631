#include "analysis/cli/time_flags.h"

#include <cstring>
#include <ctime>

#include "analysis/sql/virtual_table.h"
#include "base/clock.h"
#include "base/strings.h"

namespace tracerd {
namespace {

// Takes what matches off the front of `rest`.
bool Take(const char* format, const char** rest, tm* time) {
  const char* const after = strptime(*rest, format, time);
  if (after != nullptr) *rest = after;
  return after != nullptr;
}

int64_t TakeFraction(const char** rest) {
  if (**rest != '.') return 0;
  std::string digits(*rest + 1, std::strspn(*rest + 1, "0123456789"));
  *rest += 1 + digits.size();
  digits.resize(9, '0');
  return *ParseNumber<int64_t>(digits);
}

// A condition on the row `this`, which has no end. If it has a successor, its end was lost.
std::string IsStillOpen(std::string_view table, int64_t ts) {
  const bool is_of_cpu = table == "sched" || table == "sched_slice";
  if (!is_of_cpu && table != "thread_state") return "1";
  return fmt::format(
      "not exists (select 1 from main.{0} where {1} = this.{1} and ts > this.ts and ts <= {2})",
      table, is_of_cpu ? "cpu" : "utid", ts);
}

constexpr std::string_view kUnfocusedTablesSql = R"(
select t.name, max(c.name = 'dur')
from pragma_table_list t, pragma_table_info(t.name, 'main') c
where t.schema = 'main' and t.name not in (select name from temp.sqlite_schema)
group by t.name having max(c.name = 'ts'))";

}  // namespace

std::optional<int64_t> ParseWallTime(const std::string& text) {
  // Later times would overflow a sum of nanoseconds.
  constexpr time_t kLatest = time_t{1} << 32;
  tm time{.tm_isdst = -1};
  const char* rest = text.c_str();
  if (!Take("%Y-%m-%d", &rest, &time)) return std::nullopt;
  int64_t nanos = 0;
  const bool has_time = Take("T%H:%M", &rest, &time) || Take(" %H:%M", &rest, &time);
  if (has_time && Take(":%S", &rest, &time)) nanos = TakeFraction(&rest);
  const bool has_zone = Take("%z", &rest, &time);
  const int day = time.tm_mday;
  const int64_t zone = time.tm_gmtoff;
  const time_t seconds = has_zone ? timegm(&time) - zone : mktime(&time);
  // The 30th of February has become a day in March.
  if (*rest != '\0' || time.tm_mday != day || seconds < 0 || seconds > kLatest) return std::nullopt;
  return seconds * int64_t{kNanosPerSecond} + nanos;
}

Result<std::unique_ptr<Database>> OpenInFocus(const TraceModel& trace) {
  ASSIGN_OR_RETURN(std::unique_ptr<Database> database, Database::Open(&trace));
  const Focus& focus = trace.focus;
  if (!focus.has_start() && !focus.has_end()) return database;
  std::string views;
  RETURN_IF_ERROR(database->ForEachRow(kUnfocusedTablesSql, [&](std::span<const Cell> row) {
    // What began earlier and still lasts is within the stretch too.
    const std::string lasts = fmt::format("ts + dur > {} or (dur < 0 and {})", focus.from_ts,
                                          IsStillOpen(row[0].text, focus.from_ts));
    const bool is_event = row[0].text.find('/') != std::string_view::npos;
    views += fmt::format(
        "create temp view {0} as select * from main.{0} this where ts <= {1} and (ts >= {2} or "
        "{3});",
        QuoteIdentifier(row[0].text), focus.to_ts, focus.from_ts,
        row[1].integer != 0 && !is_event ? lasts : "0");
  }));
  RETURN_IF_ERROR(database->ForEachRow(views, [](std::span<const Cell>) {}));
  return database;
}

}  // namespace tracerd
