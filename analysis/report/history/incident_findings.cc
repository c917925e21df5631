// What happened: the findings that the watch has kept, and the gaps between its runs.

#include "analysis/report/history/history_findings.h"
#include "analysis/report/history/history_text.h"
#include "analysis/report/row_text.h"
#include "base/dates.h"
#include "base/strings.h"

namespace tracerd::history {
namespace {

constexpr std::string_view kCrashesSql = R"(
select id as finding_id, datetime(ts / 1000000000, 'unixepoch') as utc, headline, trace
from finding where kind = 'crash'
order by ts desc
)";

// SQLite takes the other columns from the row that has the max().
constexpr std::string_view kKillsSql = R"(
select id as finding_id, datetime(max(ts) / 1000000000, 'unixepoch') as last_utc,
       count(*) as times, name as victim, coalesce(container, cgroup) as cgroup,
       (select cause from kill where finding_id = finding.id) as cause, size as victim_held_bytes, trace
from finding where kind = 'kill'
group by name, coalesce(container, finding.cgroup)
order by last_utc desc
)";

constexpr std::string_view kLeaksSql = R"(
select id as finding_id, datetime(max(ts) / 1000000000, 'unixepoch') as last_seen_utc,
       name as holder, coalesce(container, cgroup) as cgroup, size as growth_bytes
from finding where kind = 'leak'
group by name, coalesce(container, finding.cgroup)
order by growth_bytes desc
)";

constexpr std::string_view kOthersSql = R"(
select id as finding_id, datetime(max(ts) / 1000000000, 'unixepoch') as last_utc,
       count(*) as times, kind, headline
from finding where kind not in ('crash', 'kill', 'leak')
group by headline
order by last_utc desc
)";

constexpr std::string_view kGapsSql = R"(
select id as gap_id, datetime(from_ts / 1000000000, 'unixepoch') as from_utc,
       datetime(ts / 1000000000, 'unixepoch') as to_utc, cause
from gap
order by ts desc
)";

const Incident& IncidentOf(const HistoryView& view, const ResultRow& row) {
  return view.incidents[row.Number("finding_id")];
}

std::vector<const Incident*> ListAlike(const HistoryView& view, const Incident& one) {
  std::vector<const Incident*> alike;
  for (const Incident& other : view.incidents) {
    // A pod's container has a new cgroup at each start.
    const bool is_same_place =
        one.container.empty() ? other.cgroup == one.cgroup : other.container == one.container;
    if (other.kind == one.kind && other.name == one.name && is_same_place) alike.push_back(&other);
  }
  return alike;
}

std::string DescribeKills(const HistoryView& view, const ResultRow& row) {
  const Incident& last = IncidentOf(view, row);
  const std::vector<const Incident*> all = ListAlike(view, last);
  std::string text = last.text;
  if (all.size() > 1)
    text = fmt::format("{} {} times, from {} on. The last time: {}", last.headline,
                       FormatCount(all.size()), FormatDate(all.front()->time), text);
  return row.IsNull("trace") ? text : fmt::format("{} Its trace is {}", text, row.Text("trace"));
}

std::vector<ChartMark> MarkKills(const HistoryView& view, const ResultRow& row) {
  constexpr size_t kMostMarks = 50;
  const std::vector<const Incident*> all = ListAlike(view, IncidentOf(view, row));
  std::vector<ChartMark> marks;
  for (const Incident* const kill : std::span(all).last(std::min(all.size(), kMostMarks)))
    marks.push_back({kill->time - view.course.start_time(), kill->name + " killed"});
  return marks;
}

// The last poll before a kill may be well below what was reached, so a line shows that.
ChartRequest ChartOfKill(const HistoryView& view, const Incident& kill) {
  const auto level = [](std::string_view what, int64_t size) {
    return ChartLevel{static_cast<double>(size), fmt::format("{} {}", what, ShowSize(size))};
  };
  for (const SeriesKey& limit : view.course.List(Topic::kCgroup, Figure::kLimit)) {
    if (limit.cgroup != kill.cgroup) continue;
    std::vector<SeriesKey> keys = view.course.ListParts(limit);
    const std::optional<int64_t> size = view.course.ValueAt(limit, kill.time);
    if (!size) keys.push_back(limit);
    ChartRequest request = ChartOfSeries(view, kill.cgroup, keys);
    request.chart.color_names = {"anon", "shmem"};
    if (size) request.chart.level = level("limit", *size);
    return request;
  }
  ChartRequest request =
      ChartOfSeries(view, kill.name, {{Topic::kProgram, kill.name, kill.cgroup}});
  if (kill.size) request.chart.level = level("at its last kill", *kill.size);
  return request;
}

SeriesKey FindHolder(const HistoryView& view, const Incident& leak) {
  for (const auto& [key, points] : view.course.series) {
    if (key.figure == Figure::kSize && key.topic != Topic::kCgroup && key.name == leak.name &&
        key.cgroup == leak.cgroup)
      return key;
  }
  return {Topic::kThing, leak.name, leak.cgroup};
}

std::string DescribeLeak(const HistoryView& view, const Incident& leak) {
  if (leak.time >= view.course.end_time()) return leak.text;
  const int64_t size = view.course.ValueAtEnd(FindHolder(view, leak)).value_or(0);
  return leak.text + (size == 0 ? " It had gone by the end."
                                : fmt::format(" That did not go on: at the end, it held {}.",
                                              FormatBytes(size)));
}

std::string DescribeOther(const HistoryView& view, const ResultRow& row) {
  const Incident& last = IncidentOf(view, row);
  const std::string times =
      row.Number("times") == 1 ? "In" : FormatCount(row.Number("times")) + " times, last in";
  return fmt::format("{} the {} until {}: {}", times, FormatSpan(last.time - last.from_time),
                     FormatDate(last.time), last.text);
}

Finding CrashesFinding(const HistoryView& view) {
  const auto describe = [&view](const ResultRow& row) {
    const std::string& text = IncidentOf(view, row).text;
    return row.IsNull("trace") ? text : fmt::format("{} Its trace is {}", text, row.Text("trace"));
  };
  const auto mark = [&view](const ResultRow& row) -> std::vector<ChartMark> {
    return {{IncidentOf(view, row).time - view.course.start_time(), "went down"}};
  };
  return {.id = "crashes",
          .title = "Crashes",
          .sql = kCrashesSql,
          .row_limit = {100, "crashes"},
          .rules = {{.kind = "crash",
                     .gravity = Gravity::kFatal,
                     .limit = 3,
                     .sentence = describe,
                     .marks = mark}}};
}

Finding KillsFinding(const HistoryView& view) {
  return {
      .id = "kills",
      .title = "Kills for lack of memory",
      .explanation = "A row for each program in each cgroup, with the figures of its last kill.",
      .column_notes = {{"trace", "`tracerq report` on its trace tells more."}},
      .sql = kKillsSql,
      .row_limit = {100, "programs that were killed"},
      .rules = {{.kind = "kill",
                 .gravity = Gravity::kFatal,
                 .limit = 10,
                 .sentence = [&view](const ResultRow& row) { return DescribeKills(view, row); },
                 .marks = [&view](const ResultRow& row) { return MarkKills(view, row); },
                 .chart =
                     [&view](const ResultRow& row) {
                       return ChartOfKill(view, IncidentOf(view, row));
                     }}}};
}

Finding LeaksFinding(const HistoryView& view) {
  const auto chart = [&view](const ResultRow& row) {
    const SeriesKey holder = FindHolder(view, IncidentOf(view, row));
    return ChartOfSeries(view, holder.name, {holder, holder.With(Figure::kSwap)});
  };
  return {.id = "leaks",
          .title = "Leaks",
          .sql = kLeaksSql,
          .row_limit = {100, "leaks"},
          .rules = {{.kind = "leak",
                     .gravity = Gravity::kSerious,
                     .limit = 10,
                     .sentence =
                         [&view](const ResultRow& row) {
                           return DescribeLeak(view, IncidentOf(view, row));
                         },
                     .chart = chart}}};
}

Finding OthersFinding(const HistoryView& view) {
  return {
      .id = "earlier_findings",
      .title = "Other findings",
      .explanation = "Each is from a report on the few minutes before its time.",
      .sql = kOthersSql,
      .row_limit = {100, "findings"},
      .rules = {{.kind = "earlier_finding",
                 .gravity = Gravity::kNotice,
                 .limit = 5,
                 .sentence = [&view](const ResultRow& row) { return DescribeOther(view, row); }}}};
}

Finding GapsFinding(const HistoryView& view) {
  const auto gap_of = [&view](const ResultRow& row) -> auto& {
    return view.course.gaps[row.Number("gap_id")];
  };
  return {
      .id = "gaps",
      .title = "Gaps",
      .sql = kGapsSql,
      .row_limit = {100, "gaps"},
      .rules = {
          {.kind = "reset",
           .gravity = Gravity::kWarning,
           .limit = 3,
           .applies = [=](const ResultRow& row) { return gap_of(row).cause == Gap::Cause::kReset; },
           .sentence = [=](const ResultRow& row) { return DescribeGap(gap_of(row)); }}}};
}

}  // namespace

std::vector<Finding> ListIncidentFindings(const HistoryView& view) {
  return {CrashesFinding(view), KillsFinding(view), LeaksFinding(view), OthersFinding(view),
          GapsFinding(view)};
}

}  // namespace tracerd::history
