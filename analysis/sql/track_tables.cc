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
  bool is_gpu = false;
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
    {"gpu_track", false, {}, true},
    {"gpu_counter_track", true, {}, true},
};

// NULL if the track has no such number.
Cell DimensionOf(const TrackRow& track, std::string_view key, const TraceModel& trace) {
  const ArgValue* const value = track.dimensions == kNone
                                    ? nullptr
                                    : trace.arg_sets.Find(track.dimensions, key, trace.strings);
  return value == nullptr || value->type == ArgValue::Type::kString ? Cell()
                                                                    : Cell::Integer(value->number);
}

bool IsOfGpu(const TrackRow& track, const TraceModel& trace) {
  if (track.is_counter) return !DimensionOf(track, "ugpu", trace).is_null();
  return trace.strings[track.type].starts_with("drm_");
}

struct NumberedTrack : TrackRow {
  uint32_t id;
};

Table MakeTrackTable(const TrackSelection& selection, const TraceModel& trace) {
  const auto tracks = std::make_shared<Rows<NumberedTrack>>();
  TableBuilder builder(selection.table, trace, *tracks);
  builder.Sorted("id", &NumberedTrack::id)
      .OwnedBy(&TrackRow::owner)
      .Name("name", &TrackRow::name)
      .Name("type", &TrackRow::type)
      .Add(EmptyColumn("parent_id"))
      .Add(EmptyColumn("source_arg_set_id"))
      .Add(EmptyColumn("machine_id"));
  if (selection.is_counter == true)
    builder.Name("unit", &TrackRow::unit).Add(EmptyColumn("description", Column::Type::kText));
  if (selection.owner)
    builder.Id(std::string(RefType({*selection.owner})),
               [](const TrackRow& track) { return track.owner.id; });
  builder.Id("dimension_arg_set_id", &TrackRow::dimensions);
  const auto add_dimension = [&](const char* column, const char* key) {
    builder.Add({column, Column::Type::kInteger, [tracks, key, &trace](uint32_t row) {
                   return DimensionOf((*tracks)[row], key, trace);
                 }});
  };
  if (selection.is_gpu && selection.is_counter == true) {
    add_dimension("ugpu", "ugpu");
    add_dimension("gpu_id", "gpu");
  } else if (selection.is_gpu) {
    builder.Name("scope", &TrackRow::type).Add(EmptyColumn("description", Column::Type::kText));
    add_dimension("context_id", "context_id");
  }
  Table table = builder.Build();
  table.size = [tracks, selection, &trace] {
    for (uint32_t id = 0; id < trace.tracks.size(); ++id) {
      const TrackRow& track = trace.tracks[id];
      if (selection.is_counter.value_or(track.is_counter) == track.is_counter &&
          selection.owner.value_or(track.owner.kind) == track.owner.kind &&
          (!selection.is_gpu || IsOfGpu(track, trace)))
        tracks->Add({track, id});
    }
    return tracks->size();
  };
  return table;
}

constexpr auto kUntilNextSample = [](const CounterRow&) { return kUnfinished; };

Table MakeCounterTable(const TraceModel& trace) {
  return TableBuilder("counter", trace, trace.counters)
      .Add(IdColumn("id"))
      .Span(kUntilNextSample, &CounterRow::track)
      .Id("track_id", &CounterRow::track)
      .Real("value", &CounterRow::value)
      .Id("arg_set_id", &CounterRow::event)
      .Build();
}

Table MakeCountersTable(const TraceModel& trace) {
  return TableBuilder("counters", trace, trace.counters)
      .Span(kUntilNextSample, &CounterRow::track)
      .Name("name", [&trace](const CounterRow& row) { return trace.tracks[row.track].name; })
      .Real("value", &CounterRow::value)
      .Id("ref", [&trace](const CounterRow& row) { return trace.tracks[row.track].owner.id; })
      .Text("ref_type",
            [&trace](const CounterRow& row) { return RefType(trace.tracks[row.track].owner); })
      .Id("track_id", &CounterRow::track)
      .Build();
}

Table MakeInstantsTable(const TraceModel& trace) {
  return TableBuilder("instants", trace, trace.instants)
      .Time()
      .OwnedBy(&InstantRow::owner)
      .Name("name", &InstantRow::name)
      .Integer("value", &InstantRow::value)
      .Id("ref", [](const InstantRow& row) { return row.owner.id; })
      .Text("ref_type", [](const InstantRow& row) { return RefType(row.owner); })
      .Build();
}

uint32_t ArgSetOf(const SliceRow& slice) { return slice.args == kNone ? slice.event : slice.args; }

Table MakeSliceTable(const char* name, const TraceModel& trace) {
  return TableBuilder(name, trace, trace.slices)
      .Add(IdColumn("id"))
      .Span(&SliceRow::dur, [](const SliceRow&) { return kNone; })
      .Integer("dur", &SliceRow::dur)
      .Id("track_id", &SliceRow::track)
      .Name("category", &SliceRow::category)
      .Name("name", &SliceRow::name)
      .Integer("depth", &SliceRow::depth)
      .Id("parent_id", &SliceRow::parent)
      .Id("arg_set_id", ArgSetOf)
      .Add(EmptyColumn("thread_ts"))
      .Add(EmptyColumn("thread_dur"))
      .Name("cat", &SliceRow::category)
      .Add(IdColumn("slice_id"))
      .Add(EmptyColumn("thread_instruction_count"))
      .Add(EmptyColumn("thread_instruction_delta"))
      .Build();
}

// The slices that take no time.
Table MakeInstantTable(const TraceModel& trace) {
  const auto slices = std::make_shared<Rows<SliceRow>>();
  Table table = TableBuilder("instant", trace, *slices)
                    .Time()
                    .Id("track_id", &SliceRow::track)
                    .Name("name", &SliceRow::name)
                    .Id("arg_set_id", ArgSetOf)
                    .Build();
  table.size = [slices, &trace] {
    for (const SliceRow& slice : trace.slices) {
      if (slice.dur == 0) slices->Add(slice);
    }
    return slices->size();
  };
  return table;
}

Table MakeFlowTable(const TraceModel& trace) {
  return TableBuilder("flow", trace, trace.flows)
      .Add(IdColumn("id"))
      .Id("slice_out", &FlowRow::slice_out)
      .Id("slice_in", &FlowRow::slice_in)
      .Add(EmptyColumn("trace_id"))
      .Add(EmptyColumn("arg_set_id"))
      .Build();
}

}  // namespace

std::vector<Table> MakeTrackTables(const TraceModel& trace) {
  std::vector<Table> tables = {MakeCounterTable(trace),
                               MakeCountersTable(trace),
                               MakeInstantsTable(trace),
                               MakeSliceTable("slice", trace),
                               MakeSliceTable("slices", trace),
                               MakeInstantTable(trace),
                               MakeFlowTable(trace)};
  for (const TrackSelection& selection : kTrackTables)
    tables.push_back(MakeTrackTable(selection, trace));
  return tables;
}

}  // namespace tracerd
