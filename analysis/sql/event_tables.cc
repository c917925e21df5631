#include <map>
#include <memory>
#include <set>

#include "analysis/sql/event_fields.h"
#include "analysis/sql/tables.h"

namespace tracerd {
namespace {

std::string Lowercase(std::string text) {
  for (char& letter : text)
    letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  return text;
}

// SQL's names differ by more than case, and end at a NUL.
class UniqueNames {
 public:
  std::string Take(std::string name) {
    std::ranges::replace(name, '\0', '_');
    while (name.empty() || !taken_.insert(Lowercase(name)).second) name += '_';
    return name;
  }

 private:
  std::set<std::string> taken_;
};

Table MakeRawTable(const char* name, const TraceModel& trace) {
  const auto fields = std::make_shared<EventFields>(&trace);
  return TableBuilder(name, trace, trace.events)
      .Add(IdColumn("id"))
      .Time()
      .Text("name",
            [&trace](const EventRow& row) -> std::string_view {
              return trace.layouts[row.layout].listed_name;
            })
      .Integer("cpu", &EventRow::cpu)
      .Id("utid", &EventRow::utid)
      .Add(IdColumn("arg_set_id"))
      .Add({"common_flags", Column::Type::kInteger,
            [fields](uint32_t event) {
              fields->Select(event);
              return Cell::Integer(fields->decoded().flags);
            }})
      .Integer("ucpu", &EventRow::cpu)
      .Build();
}

// The events of one name. They may have several layouts.
struct EventsOfType {
  uint32_t List() {
    std::vector<uint8_t> is_wanted(trace.layouts.size());
    size_t count = 0;
    for (const uint16_t layout : layouts) {
      is_wanted[layout] = 1;
      count += trace.layouts[layout].event_count;
    }
    ids.Reserve(count);
    for (uint32_t event = 0; ids.size() < count; ++event) {
      if (is_wanted[trace.events[event].layout] != 0) ids.Add(event);
    }
    return ids.size();
  }

  EventRow operator[](uint32_t row) const { return trace.events[ids[row]]; }
  uint32_t size() const { return ids.size(); }

  const TraceModel& trace;
  const std::vector<uint16_t> layouts;
  EventFields fields{&trace};
  Rows<uint32_t> ids;
};

Column MakeFieldColumn(std::string name, const FieldFormat& field,
                       const std::shared_ptr<EventsOfType>& events) {
  std::vector<std::pair<const EventLayout*, uint16_t>> places;
  Column::Type type = SqlTypeOf(field);
  for (const uint16_t id : events->layouts) {
    const EventLayout& layout = events->trace.layouts[id];
    const uint16_t index = layout.FindField(field.name);
    if (index != EventLayout::kNoField && SqlTypeOf(layout.format.fields[index]) != type)
      type = Column::Type::kNull;
    places.emplace_back(&layout, index);
  }
  return {std::move(name), type, [events, places](uint32_t row) {
            const EventLayout* const layout = &events->fields.Select(events->ids[row]);
            return events->fields.Value(std::ranges::find(places, layout, [](const auto& place) {
                                          return place.first;
                                        })->second);
          }};
}

Table MakeTypedTable(std::string name, const TraceModel& trace,
                     const std::vector<uint16_t>& layouts) {
  constexpr size_t kMaxColumns = 1500;
  const std::shared_ptr<EventsOfType> events(new EventsOfType{trace, layouts});
  Table table = TableBuilder(std::move(name), trace, *events)
                    .Time()
                    .Integer("cpu", &EventRow::cpu)
                    .Id("utid", &EventRow::utid)
                    .Build();
  table.size = [events] { return events->List(); };
  table.rowid = [events](uint32_t row) { return events->ids[row]; };
  UniqueNames names;
  for (const Column& column : table.columns) names.Take(column.name);
  std::set<std::string_view> seen;
  for (const uint16_t layout : layouts) {
    for (const FieldFormat& field : trace.layouts[layout].format.fields) {
      if (seen.insert(field.name).second && table.columns.size() < kMaxColumns)
        table.columns.push_back(MakeFieldColumn(names.Take(field.name), field, events));
    }
  }
  return table;
}

// By flags and order.
using AllocationCounts = std::map<std::pair<std::optional<int64_t>, int64_t>, int64_t>;

AllocationCounts CountAllocations(const TraceModel& trace, const Window& window) {
  AllocationCounts counts;
  EventFields reader(&trace);
  for (size_t id = 0; id < trace.layouts.size(); ++id) {
    const EventLayout& layout = trace.layouts[id];
    const uint16_t flags_field = layout.FindField("gfp_flags");
    const uint16_t order_field = layout.FindField("order");
    if (layout.format.name != "mm_page_alloc" || order_field == EventLayout::kNoField) continue;
    for (uint32_t event = 0; event < trace.events.size(); ++event) {
      const EventRow row = trace.events[event];
      if (row.layout != id || !window.HasTime(row.ts) ||
          !window.HasProcess(trace.threads[row.utid].upid))
        continue;
      reader.Select(event);
      const Cell flags = reader.Value(flags_field);
      ++counts[{flags.is_null() ? std::nullopt : std::optional(flags.integer),
                reader.Value(order_field).integer}];
    }
  }
  return counts;
}

Table MakeAllocationTable(const TraceModel& trace, const Window& window) {
  using Row = AllocationCounts::value_type;
  const auto list = [&] {
    const AllocationCounts counts = CountAllocations(trace, window);
    return std::vector<Row>(counts.begin(), counts.end());
  };
  return LazyTable("page_allocation", trace, list)
      .Integer("gfp_flags", [](const Row& row) { return row.first.first; })
      .Integer("page_order", [](const Row& row) { return row.first.second; })
      .Integer("count", &Row::second)
      .Build();
}

}  // namespace

std::vector<Table> MakeEventTables(const TraceModel& trace, const Window& window) {
  std::vector<Table> tables = {MakeRawTable("ftrace_event", trace), MakeRawTable("raw", trace),
                               MakeArgsTable(trace), MakeAllocationTable(trace, window)};
  std::map<std::string, std::vector<uint16_t>> by_name;
  for (size_t id = 0; id < trace.layouts.size(); ++id) {
    const EventLayout& layout = trace.layouts[id];
    // SQLite keeps names that start so for itself.
    const bool needs_group = layout.group.empty() || Lowercase(layout.group).starts_with("sqlite_");
    by_name[(needs_group ? "generic/" : "") + layout.FullName()].push_back(
        static_cast<uint16_t>(id));
  }
  UniqueNames names;
  for (const auto& [name, layouts] : by_name)
    tables.push_back(MakeTypedTable(names.Take(name), trace, layouts));
  return tables;
}

}  // namespace tracerd
