#include "analysis/sql/tables.h"

namespace tracerd {
namespace {

std::optional<int64_t> UnlessNegative(int64_t value) {
  return value < 0 ? std::nullopt : std::optional(value);
}

Table MakeProcessTable(const TraceModel& trace, const Window& window) {
  return TableBuilder("process", trace, trace.processes)
      .Add(IdColumn("id"))
      .Add(IdColumn("upid"))
      .Integer("pid", &ProcessRow::pid)
      .Name("name", &ProcessRow::name)
      .Integer("start_ts", &ProcessRow::start_ts)
      .Integer("end_ts", [&](const ProcessRow& row) { return EndWithin(window, row.end_ts); })
      .Id("parent_upid", &ProcessRow::parent_upid)
      .Integer("uid", &ProcessRow::uid)
      .Integer("android_appid",
               [](const ProcessRow& row) {
                 constexpr int64_t kUidsPerUser = 100'000;
                 return row.uid ? std::optional(*row.uid % kUidsPerUser) : std::nullopt;
               })
      .Name("cmdline", &ProcessRow::cmdline)
      .Add(EmptyColumn("arg_set_id"))
      .Add(EmptyColumn("machine_id"))
      .Name("program", &ProcessRow::program)
      .Name("display_name", &ProcessRow::display_name)
      .Integer("exec_ts", &ProcessRow::exec_ts)
      .Id("cgroup_id", &ProcessRow::cgroup)
      .Name("package", &ProcessRow::package)
      .Name("importance", &ProcessRow::importance)
      .Build();
}

Table MakeCgroupTable(const TraceModel& trace) {
  return TableBuilder("cgroup", trace, trace.cgroups)
      .Add(IdColumn("id"))
      .Name("path", &CgroupRow::path)
      .Id("parent_id", &CgroupRow::parent)
      .Name("container", &CgroupRow::container)
      .Build();
}

Table MakeThreadTable(const TraceModel& trace, const Window& window) {
  return TableBuilder("thread", trace, trace.threads)
      .Add(IdColumn("id"))
      .Add(IdColumn("utid"))
      .Integer("tid", &ThreadRow::tid)
      .Name("name", &ThreadRow::name)
      .Integer("start_ts", &ThreadRow::start_ts)
      .Integer("end_ts", [&](const ThreadRow& row) { return EndWithin(window, row.end_ts); })
      .Id("upid", &ThreadRow::upid)
      .Integer("is_main_thread",
               [&trace](const ThreadRow& row) {
                 return row.upid == kNone
                            ? std::nullopt
                            : std::optional<int64_t>(trace.processes[row.upid].pid == row.tid);
               })
      .Add({"is_idle", Column::Type::kInteger,
            [](uint32_t utid) { return Cell::Integer(utid == kIdle); }})
      .Add(EmptyColumn("machine_id"))
      .Build();
}

Table MakeSchedTable(const char* name, const TraceModel& trace) {
  return TableBuilder(name, trace, trace.sched)
      .Add(IdColumn("id"))
      .Span(&SchedRow::dur, [](const SchedRow& row) -> uint32_t { return row.cpu; })
      .Integer("dur", &SchedRow::dur)
      .Integer("cpu", &SchedRow::cpu)
      .Id("utid", &SchedRow::utid)
      .Name("end_state", &SchedRow::end_state)
      .Integer("priority", &SchedRow::priority)
      .Integer("ucpu", &SchedRow::cpu)
      .Integer("ts_end", [](const SchedRow& row) { return row.ts + row.dur; })
      .Build();
}

Table MakeThreadStateTable(const TraceModel& trace) {
  const auto cpu = [](const ThreadStateRow& row) { return UnlessNegative(row.cpu); };
  return TableBuilder("thread_state", trace, trace.thread_states)
      .Add(IdColumn("id"))
      .Span(&ThreadStateRow::dur, &ThreadStateRow::utid)
      .Integer("dur", &ThreadStateRow::dur)
      .Integer("cpu", cpu)
      .Id("utid", &ThreadStateRow::utid)
      .Name("state", &ThreadStateRow::state)
      .Integer("io_wait", [](const ThreadStateRow& row) { return UnlessNegative(row.io_wait); })
      .Name("blocked_function", &ThreadStateRow::blocked_function)
      .Id("waker_utid", &ThreadStateRow::waker_utid)
      .Id("waker_id", &ThreadStateRow::waker_state)
      .Integer("irq_context",
               [](const ThreadStateRow& row) { return UnlessNegative(row.irq_context); })
      .Integer("ucpu", cpu)
      .Build();
}

}  // namespace

std::vector<Table> MakeTaskTables(const TraceModel& trace, const Window& window) {
  return {MakeProcessTable(trace, window), MakeThreadTable(trace, window),
          MakeSchedTable("sched", trace),  MakeSchedTable("sched_slice", trace),
          MakeThreadStateTable(trace),     MakeCgroupTable(trace)};
}

}  // namespace tracerd
