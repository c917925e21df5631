#include "analysis/sql/focus_views.h"

#include <fmt/format.h>

#include <string>
#include <vector>

#include "analysis/sql/virtual_table.h"
#include "base/strings.h"

namespace tracerd {
namespace {

// In the conditions, {0} and {1} are the first and the last timestamp in focus. A + keeps SQLite
// from searching by the column, so a query's plan is the same with and without a focus.
struct View {
  const char* table;
  const char* in_time = "1";
  const char* of_process = "1";
  // The time of an end, which is NULL if that is yet to come.
  std::string_view end_column;
};

constexpr const char* kInTime = "+ts between {0} and {1}";
constexpr const char* kOfProcess = "+upid in focus_process";
constexpr const char* kOfThread = "+utid in focus_thread";

// Summaries such as process_memory are in focus already. Tasks all stay, so that the sender of a
// signal has a name.
constexpr View kViews[] = {
    {.table = "process", .end_column = "end_ts"},
    {.table = "thread", .end_column = "end_ts"},
    {.table = "process_counter_track", .of_process = kOfProcess},
    {.table = "thread_track", .of_process = kOfThread},
    {.table = "thread_activity", .of_process = kOfThread},
    {.table = "counter", .in_time = "(+ts between {0} and {1} or +id in focus_first_sample)"},
    {.table = "slice", .in_time = kInTime},
    {.table = "ftrace_event", .in_time = kInTime},
    {.table = "perf_sample", .in_time = kInTime, .of_process = kOfThread},
    {.table = "kill", .in_time = kInTime, .of_process = kOfProcess},
    {.table = "memory_owner", .of_process = kOfProcess},
    {.table = "cgroup_counter_track", .of_process = "+cgroup_id in focus_cgroup"},
    {.table = "instants",
     .in_time = kInTime,
     .of_process = "iif(ref_type = 'utid', ref in focus_thread, ref in focus_process)"},
    {.table = "dmabuf",
     .in_time = "coalesce(ts, 0) <= {1}",
     .of_process = "(+utid in focus_thread or +id in (select dmabuf_id from main.dmabuf_holder "
                   "where upid in focus_process))",
     .end_column = "free_ts"},
};

Status Execute(Database* database, const std::string& sql) {
  return database->ForEachRow(sql, [](std::span<const Cell>) {});
}

// A counter keeps its value until its next sample, so the last one before the focus belongs to it.
Status AddLists(Database* database) {
  const Focus& focus = database->trace().focus;
  std::vector<uint32_t> upids;
  for (uint32_t upid = 0; upid < focus.processes.size(); ++upid) {
    if (focus.processes[upid]) upids.push_back(upid);
  }
  const TraceModel& trace = database->trace();
  std::vector<uint32_t> cgroups;
  for (uint32_t id = 0; id < trace.cgroups.size() && focus.cgroup != kNone; ++id) {
    if (trace.IsInCgroup(id, focus.cgroup)) cgroups.push_back(id);
  }
  return Execute(database,
                 fmt::format(R"(
    create temp table focus_cgroup(id integer primary key);
    create temp table focus_process(upid integer primary key);
    create temp table focus_thread(utid integer primary key);
    create temp table focus_first_sample(id integer primary key);
    insert into focus_process select upid from main.process where upid in ({});
    insert into focus_thread select utid from main.thread where upid in focus_process;
    insert into focus_cgroup select id from main.cgroup
      where id in ({}) or id in (select cgroup_id from main.process where upid in focus_process);
    insert into focus_first_sample select max(id) from main.counter where ts < {} group by track_id;
  )",
                             fmt::join(upids, ", "), fmt::join(cgroups, ", "), focus.from_ts));
}

Status AddView(Database* database, const View& view) {
  const Focus& focus = database->trace().focus;
  std::vector<std::string> columns;
  RETURN_IF_ERROR(database->ForEachRow(
      fmt::format("select name from pragma_table_info('{}', 'main')", view.table),
      [&](std::span<const Cell> row) {
        const std::string name = QuoteIdentifier(row[0].text);
        columns.push_back(row[0].text == view.end_column
                              ? fmt::format("iif({0} <= {1}, {0}, null) as {0}", name, focus.to_ts)
                              : name);
      }));
  const bool has_time = focus.has_start() || focus.has_end();
  return Execute(
      database,
      fmt::format(
          "create temp view {0} as select {1} from main.{0} where {2} and {3}", view.table,
          Join(columns, ", "),
          has_time ? fmt::format(fmt::runtime(view.in_time), focus.from_ts, focus.to_ts) : "1",
          focus.processes.empty() ? "1" : view.of_process));
}

}  // namespace

Status AddFocusViews(Database* database) {
  const Focus& focus = database->trace().focus;
  if (focus.processes.empty() && !focus.has_start() && !focus.has_end()) return {};
  RETURN_IF_ERROR(AddLists(database));
  for (const View& view : kViews) RETURN_IF_ERROR(AddView(database, view));
  return {};
}

}  // namespace tracerd
