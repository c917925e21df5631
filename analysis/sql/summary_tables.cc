#include <memory>

#include "analysis/sql/tables.h"

namespace tracerd {
namespace {

Table MakeBufferTable(const TraceModel& trace) {
  return TableBuilder("dmabuf", trace, trace.buffers)
      .Add(IdColumn("id"))
      .Text("kind", [](const BufferRow& row) { return row.is_ion ? "ion" : "dmabuf"; })
      .Integer("inode", [](const BufferRow& row) { return static_cast<int64_t>(row.key); })
      .Integer("size", &BufferRow::size)
      .Name("exporter", &BufferRow::exporter)
      .Id("utid", &BufferRow::utid)
      .Integer("ts", &BufferRow::ts)
      .Integer("free_ts", &BufferRow::free_ts)
      .Name("holders", &BufferRow::holders)
      .Integer("holders_ts", &BufferRow::listed_ts)
      .Integer("unseen_ts", &BufferRow::unseen_ts)
      .Build();
}

Table MakeHolderTable(const TraceModel& trace) {
  return TableBuilder("dmabuf_holder", trace, trace.buffer_holders)
      .Sorted("ts", &BufferHolderRow::ts)
      .Id("dmabuf_id", &BufferHolderRow::buffer)
      .Id("upid", &BufferHolderRow::upid)
      .Integer("descriptors", &BufferHolderRow::descriptors)
      .Integer("mappings", &BufferHolderRow::mappings)
      .Build();
}

Table MakeMetadataTable(const TraceModel& trace) {
  return TableBuilder("metadata", trace, trace.metadata)
      .Add(IdColumn("id"))
      .Text("name", &MetadataRow::name)
      .Text("key_type",
            [](const MetadataRow& row) {
              return row.name == "unavailable_event" || row.name == "memory_note" ? "multi"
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

Table MakeStatsTable(const TraceModel& trace, EventText* text) {
  static constexpr const char* kSeverities[] = {"info", "data_loss", "error"};
  const auto rows = std::make_shared<std::vector<StatsRow>>();
  Table table =
      TableBuilder("stats", trace, *rows)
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
  table.size = [rows, text, &trace] {
    for (const auto& [key, entry] : trace.stats.entries())
      rows->push_back({entry, key.first, key.second});
    rows->push_back({{Stats::Severity::kInfo,
                      "events that print as name=value, for want of a format that can be evaluated",
                      CountUnprintable(trace, text)},
                     "ftrace_print_fallback"});
    return static_cast<uint32_t>(rows->size());
  };
  return table;
}

Table MakeBoundsTable(const TraceModel& trace) {
  return {"trace_bounds",
          [] { return 1; },
          {{"start_ts", Column::Type::kInteger,
            [&trace](uint32_t) { return Cell::Integer(trace.start_ts); }},
           {"end_ts", Column::Type::kInteger,
            [&trace](uint32_t) { return Cell::Integer(trace.end_ts); }}}};
}

}  // namespace

std::vector<Table> MakeSummaryTables(const TraceModel& trace, EventText* text) {
  return {MakeBufferTable(trace), MakeHolderTable(trace), MakeMetadataTable(trace),
          MakeStatsTable(trace, text), MakeBoundsTable(trace)};
}

}  // namespace tracerd
