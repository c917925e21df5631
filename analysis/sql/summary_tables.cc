#include <set>

#include "analysis/sql/tables.h"
#include "base/strings.h"

namespace tracerd {
namespace {

Table MakeBufferTable(const TraceModel& trace, const Window& window) {
  Table table =
      TableBuilder("dmabuf", trace, trace.buffers)
          .Add(IdColumn("id"))
          .Text("kind", [](const BufferRow& row) { return row.is_ion ? "ion" : "dmabuf"; })
          .Integer("inode", [](const BufferRow& row) { return static_cast<int64_t>(row.key); })
          .Integer("size", &BufferRow::size)
          .Name("exporter", &BufferRow::exporter)
          .Id("utid", &BufferRow::utid)
          .Integer("ts", &BufferRow::ts)
          .Integer("free_ts", [&](const BufferRow& row) { return EndWithin(window, row.free_ts); })
          .Name("holders", &BufferRow::holders)
          .Integer("holders_ts", &BufferRow::listed_ts)
          .Integer("unseen_ts",
                   [&](const BufferRow& row) { return EndWithin(window, row.unseen_ts); })
          .Build();
  std::set<uint32_t> held;
  for (const BufferHolderRow& holder : trace.buffer_holders) {
    if (!window.processes.empty() && window.HasProcess(holder.upid)) held.insert(holder.buffer);
  }
  table.is_in_time = [&trace](const Window& within, uint32_t id) {
    return trace.buffers[id].ts <= within.to_ts;
  };
  table.is_of_processes = [&trace, held](const Window& within, uint32_t id) {
    const uint32_t utid = trace.buffers[id].utid;
    return held.contains(id) || (utid != kNone && within.HasProcess(trace.threads[utid].upid));
  };
  return table;
}

Table MakeHolderTable(const TraceModel& trace) {
  return TableBuilder("dmabuf_holder", trace, trace.buffer_holders)
      .Time()
      .Id("dmabuf_id", &BufferHolderRow::buffer)
      .Id("upid", &BufferHolderRow::upid)
      .Integer("descriptors", &BufferHolderRow::descriptors)
      .Integer("mappings", &BufferHolderRow::mappings)
      .Build();
}

std::vector<MetadataRow> ListMetadata(const TraceModel& trace, const Window& window) {
  std::vector<MetadataRow> rows = trace.metadata;
  if (window.cgroup != kNone)
    rows.push_back(
        {"chosen_cgroup", std::string(trace.strings[trace.cgroups[window.cgroup].path])});
  if (!window.chosen.empty()) rows.push_back({"chosen_processes", Join(window.chosen, ", ")});
  return rows;
}

Table MakeMetadataTable(const TraceModel& trace, const Window& window) {
  return LazyTable("metadata", trace, [&] { return ListMetadata(trace, window); })
      .Add(IdColumn("id"))
      .Text("name", &MetadataRow::name)
      .Text("key_type",
            [](const MetadataRow& row) {
              return row.name == "unavailable_event" || row.name == "memory_note" ||
                             row.name == "filtered_event"
                         ? "multi"
                         : "single";
            })
      .Integer("int_value", &MetadataRow::number)
      .Text("str_value", &MetadataRow::text)
      .Build();
}

struct StatsRow : Stats::Entry {
  std::string name;
  std::optional<int64_t> index;
};

int64_t CountUnprintable(const TraceModel& trace, EventText* text) {
  int64_t count = 0;
  for (size_t layout = 0; layout < trace.layouts.size(); ++layout) {
    const uint32_t events = trace.layouts[layout].event_count;
    if (events != 0 && !text->PrinterOf(layout).status().ok()) count += events;
  }
  return count;
}

std::vector<StatsRow> ListStats(const TraceModel& trace, EventText* text) {
  std::vector<StatsRow> rows;
  for (const auto& [key, entry] : trace.stats.entries())
    rows.push_back({entry, key.first, key.second});
  rows.push_back({{Stats::Severity::kInfo,
                   "events that print as name=value, for want of a format that can be evaluated",
                   CountUnprintable(trace, text)},
                  "ftrace_print_fallback"});
  return rows;
}

Table MakeStatsTable(const TraceModel& trace, EventText* text) {
  static constexpr const char* kSeverities[] = {"info", "data_loss", "error"};
  return LazyTable("stats", trace, [&trace, text] { return ListStats(trace, text); })
      .Text("name", &StatsRow::name)
      .Integer("idx", &StatsRow::index)
      .Text("severity",
            [](const StatsRow& row) { return kSeverities[static_cast<int>(row.severity)]; })
      .Text("source",
            [](const StatsRow& row) {
              return row.severity == Stats::Severity::kInfo ? "analysis" : "trace";
            })
      .Integer("value", &StatsRow::value)
      .Text("description", &StatsRow::description)
      .Build();
}

Table MakeBoundsTable(const TraceModel& trace, const Window& window) {
  return {"trace_bounds",
          [] { return 1; },
          {{"start_ts", Column::Type::kInteger,
            [&trace](uint32_t) { return Cell::Integer(trace.start_ts); }},
           {"end_ts", Column::Type::kInteger,
            [&window](uint32_t) { return Cell::Integer(window.end_ts); }}}};
}

}  // namespace

std::vector<Table> MakeSummaryTables(const TraceModel& trace, const Window& window,
                                     EventText* text) {
  return {MakeBufferTable(trace, window), MakeHolderTable(trace), MakeMetadataTable(trace, window),
          MakeStatsTable(trace, text), MakeBoundsTable(trace, window)};
}

}  // namespace tracerd
