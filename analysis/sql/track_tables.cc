#include <memory>

#include "analysis/sql/tables.h"

namespace tracerd {
namespace {

using Kind = Owner::Kind;

// By Owner::Kind.
constexpr std::string_view kOwnerColumns[] = {"",    "utid",    "upid",     "cpu",
                                              "irq", "softirq", "cgroup_id"};

std::string_view RefType(const Owner& owner) { return kOwnerColumns[static_cast<int>(owner.kind)]; }

struct TrackSelection {
  const char* table;
  std::optional<bool> is_counter;
  std::optional<Kind> owner;
};

constexpr TrackSelection kTrackTables[] = {
    {"track"},
    {"thread_track", false, Kind::kThread},
    {"process_track", false, Kind::kProcess},
    {"cpu_track", false, Kind::kCpu},
    {"counter_track", true},
    {"thread_counter_track", true, Kind::kThread},
    {"process_counter_track", true, Kind::kProcess},
    {"cpu_counter_track", true, Kind::kCpu},
    {"cgroup_counter_track", true, Kind::kCgroup},
};

struct NumberedTrack : TrackRow {
  uint32_t id;
};

Table MakeTrackTable(const TrackSelection& selection, const TraceModel& trace) {
  const auto tracks = std::make_shared<std::vector<NumberedTrack>>();
  TableBuilder builder(selection.table, trace, *tracks);
  builder.Sorted("id", &NumberedTrack::id)
      .Name("name", &TrackRow::name)
      .Name("type", &TrackRow::type)
      .Add(EmptyColumn("parent_id"))
      .Add(EmptyColumn("source_arg_set_id"))
      .Add(EmptyColumn("machine_id"));
  if (selection.is_counter == true)
    builder.Add(EmptyColumn("unit", Column::Type::kText))
        .Add(EmptyColumn("description", Column::Type::kText));
  if (selection.owner)
    builder.Id(std::string(RefType({*selection.owner})),
               [](const TrackRow& track) { return track.owner.id; });
  Table table = builder.Build();
  table.size = [tracks, selection, &trace] {
    for (uint32_t id = 0; id < trace.tracks.size(); ++id) {
      const TrackRow& track = trace.tracks[id];
      if (selection.is_counter.value_or(track.is_counter) == track.is_counter &&
          selection.owner.value_or(track.owner.kind) == track.owner.kind)
        tracks->push_back({track, id});
    }
    return static_cast<uint32_t>(tracks->size());
  };
  return table;
}

Table MakeCounterTable(const TraceModel& trace) {
  return TableBuilder("counter", trace, trace.counters)
      .Add(IdColumn("id"))
      .Sorted("ts", &CounterRow::ts)
      .Id("track_id", &CounterRow::track)
      .Real("value", &CounterRow::value)
      .Id("arg_set_id", &CounterRow::event)
      .Build();
}

Table MakeCountersTable(const TraceModel& trace) {
  return TableBuilder("counters", trace, trace.counters)
      .Sorted("ts", &CounterRow::ts)
      .Name("name", [&trace](const CounterRow& row) { return trace.tracks[row.track].name; })
      .Real("value", &CounterRow::value)
      .Id("ref", [&trace](const CounterRow& row) { return trace.tracks[row.track].owner.id; })
      .Text("ref_type",
            [&trace](const CounterRow& row) { return RefType(trace.tracks[row.track].owner); })
      .Build();
}

Table MakeInstantsTable(const TraceModel& trace) {
  return TableBuilder("instants", trace, trace.instants)
      .Sorted("ts", &InstantRow::ts)
      .Name("name", &InstantRow::name)
      .Integer("value", &InstantRow::value)
      .Id("ref", [](const InstantRow& row) { return row.owner.id; })
      .Text("ref_type", [](const InstantRow& row) { return RefType(row.owner); })
      .Build();
}

Table MakeSliceTable(const TraceModel& trace) {
  return TableBuilder("slice", trace, trace.slices)
      .Add(IdColumn("id"))
      .Sorted("ts", &SliceRow::ts)
      .Integer("dur", &SliceRow::dur)
      .Id("track_id", &SliceRow::track)
      .Add(EmptyColumn("category", Column::Type::kText))
      .Name("name", &SliceRow::name)
      .Integer("depth", &SliceRow::depth)
      .Id("parent_id", &SliceRow::parent)
      .Id("arg_set_id", &SliceRow::event)
      .Add(EmptyColumn("thread_ts"))
      .Add(EmptyColumn("thread_dur"))
      .Add(EmptyColumn("cat", Column::Type::kText))
      .Add(IdColumn("slice_id"))
      .Build();
}

}  // namespace

std::vector<Table> MakeTrackTables(const TraceModel& trace) {
  std::vector<Table> tables = {MakeCounterTable(trace), MakeCountersTable(trace),
                               MakeInstantsTable(trace), MakeSliceTable(trace)};
  for (const TrackSelection& selection : kTrackTables)
    tables.push_back(MakeTrackTable(selection, trace));
  return tables;
}

}  // namespace tracerd
