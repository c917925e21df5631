#include "analysis/history/history_tables.h"

#include <algorithm>
#include <filesystem>

#include "analysis/model/window_choice.h"
#include "analysis/sql/table.h"

namespace tracerd::history {
namespace {

using Number = std::optional<int64_t>;

struct SeriesRow {
  const SeriesKey* key;
  Number start_value;
  Number end_value;
  const Point* peak;
  std::string_view note;
};

struct ReadingRow {
  Number Get(int64_t Reading::*figure) const {
    return point->is_known() ? Number(point->reading.*figure) : std::nullopt;
  }

  int64_t ts;
  int64_t series;
  const SeriesKey* key;
  const Point* point;
};

struct VictimRow : Victim {
  int64_t finding;
};

template <typename Builder>
Builder& AddKeyColumns(Builder& table) {
  return table.Text("topic", [](const auto& row) { return NameOf(row.key->topic); })
      .Text(
          "name", [](const auto& row) -> auto& { return row.key->name; })
      .Text(
          "cgroup", [](const auto& row) -> auto& { return row.key->cgroup; })
      .Text("figure", [](const auto& row) { return NameOf(row.key->figure); })
      .Text(
          "part", [](const auto& row) -> auto& { return row.key->part; });
}

std::vector<SeriesRow> ListSeries(const Course& course) {
  std::vector<SeriesRow> rows;
  for (const auto& [key, points] : course.series) {
    const auto last = std::find_if(points.rbegin(), points.rend(), std::mem_fn(&Point::is_known));
    rows.push_back({&key, course.ValueAt(key, course.start_time()), course.ValueAtEnd(key),
                    course.PeakOf(key),
                    last == points.rend() ? std::string_view() : last->reading.note});
  }
  return rows;
}

std::vector<ReadingRow> ListReadings(const Course& course, std::optional<Topic> topic) {
  std::vector<ReadingRow> rows;
  int64_t id = 0;
  for (const auto& [key, points] : course.series) {
    for (const Point& point :
         key.topic == topic.value_or(key.topic) ? std::span(points) : std::span<const Point>())
      rows.push_back({point.time, id, &key, &point});
    ++id;
  }
  std::ranges::stable_sort(rows, {}, &ReadingRow::ts);
  return rows;
}

Table MakeSeriesTable(const TraceModel& model, const HistoryView& view) {
  const Course& course = view.course;
  const auto find_container = [names = NameCgroups(view)](const SeriesRow& row) {
    return names.FindContainer(row.key->cgroup);
  };
  auto table = LazyTable("series", model, [&course] { return ListSeries(course); });
  return AddKeyColumns(table.Add(IdColumn("id")))
      .Integer("start_value", &SeriesRow::start_value)
      .Integer("end_value", &SeriesRow::end_value)
      .Integer("peak_value",
               [](const SeriesRow& row) {
                 return row.peak == nullptr ? Number() : row.peak->reading.highest;
               })
      .Integer("peak_ts",
               [](const SeriesRow& row) { return row.peak == nullptr ? Number() : row.peak->time; })
      .Text("note", &SeriesRow::note)
      .MadeText("container", find_container)
      .Build();
}

template <typename Builder>
Builder& AddValueColumns(Builder& table, const char* name) {
  return table.Integer(name, [](const ReadingRow& row) { return row.Get(&Reading::value); })
      .Integer("lowest", [](const ReadingRow& row) { return row.Get(&Reading::lowest); })
      .Integer("highest", [](const ReadingRow& row) { return row.Get(&Reading::highest); });
}

Table MakeReadingTable(const TraceModel& model, const Course& course) {
  auto table = LazyTable("reading", model, [&course] { return ListReadings(course, {}); });
  table.Sorted("ts", &ReadingRow::ts).Integer("series_id", &ReadingRow::series);
  return AddValueColumns(AddKeyColumns(table), "value")
      .Text(
          "note", [](const ReadingRow& row) -> auto& { return row.point->reading.note; })
      .Build();
}

Table MakeLedgerTable(const TraceModel& model, const Course& course) {
  auto table = LazyTable("memory_ledger", model,
                         [&course] { return ListReadings(course, Topic::kCategory); });
  table.Sorted("ts", &ReadingRow::ts)
      .Text(
          "category", [](const ReadingRow& row) -> auto& { return row.key->name; });
  return AddValueColumns(table, "size").Build();
}

Table MakeFindingTable(const TraceModel& model, const HistoryView& view) {
  const auto find_trace = [&view](const Incident& incident) {
    const std::filesystem::path path = std::filesystem::path(view.directory) / incident.trace;
    std::error_code ignored;
    return std::filesystem::is_regular_file(path, ignored) ? path.string() : "";
  };
  return TableBuilder("finding", model, view.incidents)
      .Add(IdColumn("id"))
      .Integer("from_ts", &Incident::from_time)
      .Integer("ts", &Incident::time)
      .Text("kind", &Incident::kind)
      .Text("headline", &Incident::headline)
      .Text("name", &Incident::name)
      .Text("cgroup", &Incident::cgroup)
      .Integer("size", &Incident::size)
      .Text("text", &Incident::text)
      .Text("facts", &Incident::facts)
      .MadeText("trace", find_trace)
      .Text("container", &Incident::container)
      .Build();
}

Table MakeKillTable(const TraceModel& model, const HistoryView& view) {
  const auto list = [&view] {
    std::vector<VictimRow> rows;
    for (int64_t id = 0; id < std::ssize(view.incidents); ++id) {
      for (const Victim& victim : view.incidents[id].victims) rows.push_back({victim, id});
    }
    return rows;
  };
  return LazyTable("kill", model, list)
      .Integer("ts", &Victim::time)
      .Integer("finding_id", &VictimRow::finding)
      .Text("program", &Victim::program)
      .Text("process", &Victim::process)
      .Integer("pid", &Victim::pid)
      .Text("cgroup", &Victim::cgroup)
      .Text("cause", &Victim::cause)
      .Integer("size", &Victim::size)
      .Build();
}

Table MakeGapTable(const TraceModel& model, const Course& course) {
  // By Gap::Cause.
  static constexpr std::string_view kCauses[] = {
      "watch_stopped", "watch_died", "reboot", "reset", "clock_step", "stall", "write_failure"};
  return TableBuilder("gap", model, course.gaps)
      .Add(IdColumn("id"))
      .Integer("from_ts", &Gap::from_time)
      .Integer("ts", &Gap::time)
      .Text("cause", [](const Gap& gap) { return kCauses[static_cast<size_t>(gap.cause)]; })
      .Integer("clock_step", &Gap::clock_step)
      .Build();
}

}  // namespace

Result<std::unique_ptr<HistoryDatabase>> HistoryDatabase::Open(const HistoryView& view) {
  auto opened = std::make_unique<HistoryDatabase>();
  TraceModel& model = opened->model_;
  const Course& course = view.course;
  model.start_ts = course.start_time();
  model.end_ts = course.end_time();
  model.SetMetadata({"wall_clock_offset_ns", "", 0});
  model.SetMetadata({"system_hostname", course.machine.host});
  ASSIGN_OR_RETURN(
      opened->database_,
      Database::OpenWith(&model, WholeWindow(model),
                         {MakeSeriesTable(model, view), MakeReadingTable(model, course),
                          MakeLedgerTable(model, course), MakeFindingTable(model, view),
                          MakeKillTable(model, view), MakeGapTable(model, course)}));
  return opened;
}

int64_t FindSeriesId(const Course& course, const SeriesKey& key) {
  return std::distance(course.series.begin(), course.series.find(key));
}

}  // namespace tracerd::history
