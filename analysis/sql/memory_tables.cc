// Summaries that would be slow in SQL. Each is worked out when it is first read.

#include <map>
#include <memory>

#include "analysis/model/memory_share.h"
#include "analysis/model/process_memory.h"
#include "analysis/model/program_memory.h"
#include "analysis/sql/event_fields.h"
#include "analysis/sql/tables.h"

namespace tracerd {
namespace {

auto OfRise(int64_t Rise::*member) {
  return [member](const ProcessMemory& row) {
    return row.rise ? std::optional((*row.rise).*member) : std::nullopt;
  };
}

std::optional<int64_t> LeakRateOf(const ProcessMemory& row) {
  if (!row.rise || row.pattern != MemoryPattern::kLeak) return std::nullopt;
  return row.rise->BytesPerSecond();
}

Table MakeProcessMemoryTable(const TraceModel& trace) {
  const auto rows = std::make_shared<std::vector<ProcessMemory>>();
  TableBuilder builder("process_memory", trace, *rows);
  builder.Sorted("upid", &ProcessMemory::upid)
      .Integer("start_ts", &ProcessMemory::start_ts)
      .Integer("end_ts", &ProcessMemory::end_ts)
      .Integer("start_size", &ProcessMemory::start_size)
      .Integer("end_size", &ProcessMemory::end_size)
      .Integer("peak_size", &ProcessMemory::peak_size)
      .Integer("peak_rss", &ProcessMemory::peak_rss)
      .Integer("peak_ts", &ProcessMemory::peak_ts);
  size_t member = 0;
  for (const char* name : {"peak_anon", "peak_file", "peak_shmem", "peak_swap"})
    builder.Integer(name,
                    [index = member++](const ProcessMemory& row) { return row.peaks[index]; });
  Table table =
      builder.Text("pattern", [](const ProcessMemory& row) { return NameOf(row.pattern); })
          .Integer("leak_rate", LeakRateOf)
          .Integer("peak_share", &ProcessMemory::peak_share)
          .Integer("peak_own_rss", &ProcessMemory::peak_own_rss)
          .Integer("peak_pss", &ProcessMemory::peak_pss)
          .Text("fate", [](const ProcessMemory& row) { return NameOf(row.fate); })
          .Integer("rise_from", OfRise(&Rise::from))
          .Integer("rise_to", OfRise(&Rise::to))
          .Integer("rise_dur", OfRise(&Rise::duration))
          .Integer("settling_dur", &ProcessMemory::settling_duration)
          .Build();
  table.size = [rows, &trace] {
    *rows = SummarizeProcessMemory(trace);
    return static_cast<uint32_t>(rows->size());
  };
  return table;
}

Table MakeMemoryShareTable(const TraceModel& trace) {
  const auto rows = std::make_shared<std::vector<MemoryShare>>();
  const auto counted = std::make_shared<std::vector<bool>>();
  Table table =
      TableBuilder("memory_share", trace, *rows)
          .Add(IdColumn("id"))
          .Sorted("ts", &MemoryShare::ts)
          .Id("upid", &MemoryShare::upid)
          .Integer("size", &MemoryShare::size)
          .Integer("change", &MemoryShare::change)
          .Integer("is_in_total",
                   [counted](const MemoryShare& row) { return (*counted)[row.upid] ? 1 : 0; })
          .Build();
  table.size = [rows, counted, &trace] {
    *counted = FindCountedProcesses(trace);
    *rows = ListMemoryShares(trace);
    return static_cast<uint32_t>(rows->size());
  };
  return table;
}

struct AllocationRow {
  std::optional<int64_t> gfp_flags;
  int64_t order;
  int64_t count;
};

std::vector<AllocationRow> CountAllocations(const TraceModel& trace) {
  struct Fields {
    uint16_t gfp_flags = EventLayout::kNoField;
    uint16_t order = EventLayout::kNoField;
  };
  std::vector<Fields> by_layout;
  for (const EventLayout& layout : trace.layouts)
    by_layout.push_back(layout.format.name == "mm_page_alloc"
                            ? Fields{layout.FindField("gfp_flags"), layout.FindField("order")}
                            : Fields{});
  std::map<std::pair<std::optional<int64_t>, int64_t>, int64_t> counts;
  EventFields reader(&trace);
  for (uint32_t event = 0; event < trace.events.size(); ++event) {
    const Fields fields = by_layout[trace.events[event].layout];
    if (fields.order == EventLayout::kNoField) continue;
    const EventRow& row = trace.events[event];
    if (!trace.focus.HasTime(row.ts) || !trace.focus.HasProcess(trace.threads[row.utid].upid))
      continue;
    reader.Select(event);
    const Cell flags = reader.Value(fields.gfp_flags);
    ++counts[{flags.is_null() ? std::nullopt : std::optional(flags.integer),
              reader.Value(fields.order).integer}];
  }
  std::vector<AllocationRow> rows;
  rows.reserve(counts.size());
  for (const auto& [key, count] : counts) rows.push_back({key.first, key.second, count});
  return rows;
}

Table MakeAllocationTable(const TraceModel& trace) {
  const auto rows = std::make_shared<std::vector<AllocationRow>>();
  Table table = TableBuilder("page_allocation", trace, *rows)
                    .Integer("gfp_flags", &AllocationRow::gfp_flags)
                    .Integer("page_order", &AllocationRow::order)
                    .Integer("count", &AllocationRow::count)
                    .Build();
  table.size = [rows, &trace] {
    *rows = CountAllocations(trace);
    return static_cast<uint32_t>(rows->size());
  };
  return table;
}

}  // namespace

std::vector<Table> MakeMemoryTables(const TraceModel& trace) {
  return {MakeProcessMemoryTable(trace), MakeMemoryShareTable(trace), MakeAllocationTable(trace)};
}

}  // namespace tracerd
