#include <memory>

#include "analysis/memory/owners/held_sites.h"
#include "analysis/sql/tables.h"

namespace tracerd {
namespace {

// As in Perfetto, a name that is not known is empty and not NULL.
template <typename Row>
Column NeverNull(const char* name, const TraceModel& trace, const std::vector<Row>& rows,
                 StringId Row::*member) {
  return {name, Column::Type::kText, [&trace, &rows, member](uint32_t row) {
            return Cell::Text(trace.strings[rows[row].*member]);
          }};
}

Table MakeMappingTable(const TraceModel& trace) {
  const std::vector<MappingRow>& rows = trace.stacks.mappings;
  return TableBuilder("stack_profile_mapping", trace, rows)
      .Add(IdColumn("id"))
      .Add(NeverNull("build_id", trace, rows, &MappingRow::build_id))
      .Integer("exact_offset", &MappingRow::exact_offset)
      .Integer("start_offset", &MappingRow::start_offset)
      .Integer("start", &MappingRow::start)
      .Integer("end", &MappingRow::end)
      .Integer("load_bias", &MappingRow::load_bias)
      .Add(NeverNull("name", trace, rows, &MappingRow::name))
      .Build();
}

Table MakeFrameTable(const TraceModel& trace) {
  const std::vector<FrameRow>& rows = trace.stacks.frames;
  return TableBuilder("stack_profile_frame", trace, rows)
      .Add(IdColumn("id"))
      .Name("name", &FrameRow::name)
      .Id("mapping", &FrameRow::mapping)
      .Integer("rel_pc", &FrameRow::rel_pc)
      .Add({"symbol_set_id", Column::Type::kInteger,
            [&rows](uint32_t row) { return IdCell(rows[row].symbols.empty() ? kNone : row); }})
      .Add(EmptyColumn("deobfuscated_name", Column::Type::kText))
      .Build();
}

Table MakeSymbolTable(const TraceModel& trace) {
  struct Row : SymbolRow {
    uint32_t frame;
  };
  const auto rows = std::make_shared<std::vector<Row>>();
  Table table = TableBuilder("stack_profile_symbol", trace, *rows)
                    .Add(IdColumn("id"))
                    .Sorted("symbol_set_id", &Row::frame)
                    .Name("name", &Row::function)
                    .Name("source_file", &Row::file)
                    .Integer("line_number", &Row::line)
                    .Build();
  table.size = [rows, &trace] {
    rows->clear();
    for (uint32_t frame = 0; frame < trace.stacks.frames.size(); ++frame) {
      for (const SymbolRow& symbol : trace.stacks.frames[frame].symbols)
        rows->push_back({symbol, frame});
    }
    return static_cast<uint32_t>(rows->size());
  };
  return table;
}

Table MakeCallsiteTable(const TraceModel& trace) {
  return TableBuilder("stack_profile_callsite", trace, trace.stacks.callsites)
      .Add(IdColumn("id"))
      .Integer("depth", &CallsiteRow::depth)
      .Id("parent_id", &CallsiteRow::parent)
      .Id("frame_id", &CallsiteRow::frame)
      .Build();
}

Table MakeSampleTable(const TraceModel& trace) {
  return TableBuilder("perf_sample", trace, trace.stacks.samples)
      .Add(IdColumn("id"))
      .Time()
      .OwnedBy([](const PerfSampleRow& row) { return Owner::Thread(row.utid); })
      .Id("utid", &PerfSampleRow::utid)
      .Integer("cpu", &PerfSampleRow::cpu)
      .Text("cpu_mode", &PerfSampleRow::cpu_mode)
      .Id("callsite_id", &PerfSampleRow::callsite)
      .Name("unwind_error", &PerfSampleRow::unwind_error)
      .Add(EmptyColumn("perf_session_id"))
      .Name("event", &PerfSampleRow::event)
      .Build();
}

// `site_of` and `held_of` take a row.
template <typename List, typename SiteOf, typename HeldOf>
void AddSiteColumns(TableBuilder<List>* table, SiteOf site_of, HeldOf held_of) {
  table->Text("kind", [=](const auto& row) { return site_of(row).kind; })
      .Id("upid", [=](const auto& row) { return site_of(row).upid; })
      .Id("callsite_id", [=](const auto& row) { return site_of(row).callsite; })
      .Integer("size", [=](const auto& row) { return held_of(row).size; })
      .Integer("count", [=](const auto& row) { return held_of(row).count; })
      .Integer("error", [=](const auto& row) { return held_of(row).error; })
      .Name("heap_name", [=](const auto& row) { return site_of(row).heap; });
}

Table MakeLiveMemoryTable(const TraceModel& trace, const Window& window) {
  auto table = LazyTable("live_memory", trace, [&] { return ListLiveMemory(trace, window); });
  AddSiteColumns(
      &table.Time(), [&trace](const HeldChange& row) { return trace.stacks.sites[row.site]; },
      std::mem_fn(&HeldChange::held));
  return table.Build();
}

Table MakeSiteTable(const TraceModel& trace, const Window& window) {
  auto table = LazyTable("memory_site", trace, [&] { return SummarizeSites(trace, window); });
  AddSiteColumns(&table, std::mem_fn(&SiteSummary::site), std::mem_fn(&SiteSummary::held));
  return table.Integer("growth", &SiteSummary::growth)
      .Integer("size_at_peak", [](const SiteSummary& row) { return row.at_peak.size; })
      .Build();
}

}  // namespace

std::vector<Table> MakeStackTables(const TraceModel& trace, const Window& window) {
  return {MakeMappingTable(trace),     MakeFrameTable(trace),  MakeSymbolTable(trace),
          MakeCallsiteTable(trace),    MakeSampleTable(trace), MakeLiveMemoryTable(trace, window),
          MakeSiteTable(trace, window)};
}

}  // namespace tracerd
