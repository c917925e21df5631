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
      .Sorted("ts", &EventRow::ts)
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

// One row for each field of each event. An event's ID is its arg_set_id.
class Arguments {
 public:
  explicit Arguments(const TraceModel* trace) : trace_(trace), fields_(trace) {}

  uint32_t Count() {
    uint64_t count = 0;
    first_rows_.Reserve(trace_->events.size() + 1);
    for (uint32_t event = 0; event < trace_->events.size(); ++event) {
      first_rows_.Add(static_cast<uint32_t>(count));
      fields_.Select(event);
      count += std::ranges::count_if(fields_.decoded().fields, IsPresent);
    }
    if (count >= kNone)
      throw std::length_error("the trace is too large for `args`: use the events' own tables");
    return first_rows_[first_rows_.Add(static_cast<uint32_t>(count))];
  }

  uint32_t FirstRowOf(int64_t event) const {
    return first_rows_[std::clamp<int64_t>(event, 0, trace_->events.size())];
  }

  uint32_t EventOf(uint32_t row) {
    if (row < first_rows_[event_] || row >= first_rows_[event_ + 1])
      event_ = static_cast<uint32_t>(std::ranges::upper_bound(first_rows_, row) -
                                     first_rows_.begin() - 1);
    return event_;
  }

  Cell Key(uint32_t row) {
    const uint16_t field = FieldOf(row);
    return Cell::Text(fields_.Select(event_).format.fields[field].name);
  }
  Cell Value(uint32_t row) { return fields_.Value(FieldOf(row)); }
  Cell ValueIf(Cell::Type type, uint32_t row) {
    const Cell value = Value(row);
    return value.type == type ? value : Cell();
  }
  Cell TypeName(uint32_t row) {
    if (Value(row).type == Cell::Type::kText) return Cell::Text("string");
    return Cell::Text(fields_.Select(event_).format.fields[FieldOf(row)].is_signed ? "int"
                                                                                   : "uint");
  }
  Cell Display(uint32_t row) { return Cell::Text(display_ = Value(row).ToString()); }

 private:
  static bool IsPresent(const FieldValue& value) {
    return value.kind != FieldValue::Kind::kMissing;
  }

  uint16_t FieldOf(uint32_t row) {
    fields_.Select(EventOf(row));
    uint16_t field = 0;
    for (uint32_t skipped = first_rows_[event_];
         !IsPresent(fields_.decoded().fields[field]) || skipped++ < row;)
      ++field;
    return field;
  }

  const TraceModel* const trace_;
  EventFields fields_;
  Rows<uint32_t> first_rows_;
  uint32_t event_ = 0;
  std::string display_;
};

Table MakeArgsTable(const TraceModel& trace) {
  using Type = Column::Type;
  const auto all = std::make_shared<Arguments>(&trace);
  return {"args",
          [all] { return all->Count(); },
          {IdColumn("id"),
           {"arg_set_id", Type::kInteger,
            [all](uint32_t row) { return Cell::Integer(all->EventOf(row)); }, true,
            std::bind_front(&Arguments::FirstRowOf, all)},
           {"flat_key", Type::kText, std::bind_front(&Arguments::Key, all)},
           {"key", Type::kText, std::bind_front(&Arguments::Key, all)},
           {"int_value", Type::kInteger, std::bind_front(&Arguments::ValueIf, all, Type::kInteger)},
           {"string_value", Type::kText, std::bind_front(&Arguments::ValueIf, all, Type::kText)},
           EmptyColumn("real_value", Type::kReal),
           {"value_type", Type::kText, std::bind_front(&Arguments::TypeName, all)},
           {"display_value", Type::kText, std::bind_front(&Arguments::Display, all)}}};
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

  const EventRow& operator[](uint32_t row) const { return trace.events[ids[row]]; }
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
                    .Sorted("ts", &EventRow::ts)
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

}  // namespace

std::vector<Table> MakeEventTables(const TraceModel& trace) {
  std::vector<Table> tables = {MakeRawTable("ftrace_event", trace), MakeRawTable("raw", trace),
                               MakeArgsTable(trace)};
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
