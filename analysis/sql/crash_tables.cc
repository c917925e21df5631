#include "analysis/crash/last_moments.h"
#include "analysis/sql/tables.h"

namespace tracerd {
namespace {

Table MakeBootEndTable(const TraceModel& trace) {
  const auto list = [&trace] {
    const std::optional<BootEnding> ending = FindBootEnding(trace);
    return ending ? std::vector{*ending} : std::vector<BootEnding>();
  };
  return LazyTable("boot_end", trace, list)
      .Time()
      .Text("kind", &BootEnding::kind_name)
      .Integer("is_crash", &BootEnding::is_crash)
      .Text("message", &BootEnding::message)
      .Id("cpu", [](const BootEnding& ending) { return ending.cpu.value_or(kNone); })
      .Id("utid", &BootEnding::utid)
      .Text("oops", &BootEnding::oops)
      .Text("function", &BootEnding::function)
      .Build();
}

Table MakeLastActivityTable(const TraceModel& trace) {
  return LazyTable("cpu_last_activity", trace, [&trace] { return ListLastActivities(trace); })
      .Id("cpu", &LastActivity::cpu)
      .Id("utid", &LastActivity::utid)
      .Integer("since_ts", &LastActivity::since_ts)
      .Id("event_id", &LastActivity::event)
      .Build();
}

}  // namespace

std::vector<Table> MakeCrashTables(const TraceModel& trace) {
  return {MakeBootEndTable(trace), MakeLastActivityTable(trace)};
}

}  // namespace tracerd
