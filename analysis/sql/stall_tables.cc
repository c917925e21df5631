#include <memory>

#include "analysis/sql/tables.h"
#include "analysis/stalls/slow_slices.h"
#include "analysis/stalls/stall_summary.h"

namespace tracerd {
namespace {

// What the tables share. Each part is worked out when a query first needs it.
class LazyStalls {
 public:
  LazyStalls(const TraceModel& trace, const Window& window) : activities(trace, window) {}

  void Split() {
    if (!std::exchange(is_split_, true)) SplitThreadsTime(&activities);
  }
  void Summarize() {
    Split();
    if (!std::exchange(is_summarized_, true)) summary = SummarizeStalls(activities);
  }
  void ExplainSlices() {
    Split();
    if (!std::exchange(has_slices_, true)) slices = FindSlowSlices(activities);
  }

  ThreadActivities activities;
  StallSummary summary;
  SlowSlices slices;

 private:
  bool is_split_ = false;
  bool is_summarized_ = false;
  bool has_slices_ = false;
};

using SharedStalls = std::shared_ptr<LazyStalls>;

std::optional<int64_t> CpuOrNull(int cpu) {
  return cpu < 0 ? std::nullopt : std::optional<int64_t>(cpu);
}

// For a table over a list that `work_out` fills.
Table After(void (LazyStalls::*work_out)(), const SharedStalls& stalls, Table table) {
  table.size = [work_out, stalls, size = table.size] {
    (*stalls.*work_out)();
    return size();
  };
  return table;
}

template <typename Row>
TableBuilder<std::vector<Row>>& AddBlame(TableBuilder<std::vector<Row>>& table) {
  return table.Id("utid", [](const Row& row) { return row.blame.utid; })
      .Text("thread", &Row::thread)
      .Text("kind", [](const Row& row) { return NameOf(row.blame.activity); })
      .Integer("dur", [](const Row& row) { return row.blame.dur; })
      .Integer("cpu", [](const Row& row) { return CpuOrNull(row.blame.cpu); })
      .Text("detail", [](const Row& row) -> std::string_view { return row.blame.detail; })
      .Text("culprit", [](const Row& row) -> std::string_view { return row.blame.culprit; })
      .Integer("culprit_dur", [](const Row& row) {
        return row.blame.culprit.empty() ? std::nullopt : std::optional(row.blame.culprit_dur);
      });
}

Table MakeActivityTable(const TraceModel& trace, const SharedStalls& stalls) {
  const ThreadActivities& activities = stalls->activities;
  Table table =
      TableBuilder("thread_activity", trace, activities.spans)
          .Add(IdColumn("id"))
          .Sorted("utid", &ActivitySpan::utid)
          .Integer("ts", [](const ActivitySpan& span) { return span.range.ts; })
          .Integer("dur", [](const ActivitySpan& span) { return span.range.dur(); })
          .Text("kind", [](const ActivitySpan& span) { return NameOf(span.activity); })
          .Integer("cpu", [](const ActivitySpan& span) { return CpuOrNull(span.cpu); })
          .Text("detail",
                [&activities](const ActivitySpan& span) { return activities.details[span.detail]; })
          .Id("waker_utid", &ActivitySpan::waker)
          .OwnedBy([](const ActivitySpan& span) { return Owner::Thread(span.utid); })
          .Build();
  table.size = [stalls] {
    stalls->Split();
    return stalls->activities.spans.size();
  };
  return table;
}

Table MakeTimeTable(const TraceModel& trace, const StallSummary& summary) {
  return TableBuilder("thread_time", trace, summary.times)
      .Sorted("utid", &ThreadTime::utid)
      .Text("kind", [](const ThreadTime& time) { return NameOf(time.activity); })
      .Integer("turns", &ThreadTime::turns)
      .Integer("dur", &ThreadTime::dur)
      .Integer("longest_ts", [](const ThreadTime& time) { return time.longest.ts; })
      .Integer("longest_dur", [](const ThreadTime& time) { return time.longest.dur(); })
      .Integer("is_reported", &ThreadTime::is_reported)
      .Build();
}

Table MakeBucketTable(const TraceModel& trace, const StallSummary& summary) {
  return TableBuilder("stall_bucket", trace, summary.buckets)
      .Text("kind", [](const StallBucket& bucket) { return NameOf(bucket.activity); })
      .Integer("least_dur", &StallBucket::least_dur)
      .Integer("turns", &StallBucket::turns)
      .Integer("dur", &StallBucket::dur)
      .Build();
}

Table MakeWorstTable(const TraceModel& trace, const StallSummary& summary) {
  TableBuilder table("stall", trace, summary.worst);
  return AddBlame(table.Add(IdColumn("id")))
      .Integer("turns", [](const WorstStall& stall) { return stall.time.turns; })
      .Integer("longest_ts", [](const WorstStall& stall) { return stall.time.longest.ts; })
      .Integer("longest_dur", [](const WorstStall& stall) { return stall.time.longest.dur(); })
      .Integer("thread_dur", [](const WorstStall& stall) { return stall.time.thread_dur; })
      .Integer("namesakes", &WorstStall::namesakes)
      .Integer("namesakes_dur", &WorstStall::namesakes_dur)
      .Integer("namesakes_turns", &WorstStall::namesakes_turns)
      .Build();
}

Table MakeLinkTable(const TraceModel& trace, const StallSummary& summary) {
  TableBuilder table("stall_chain", trace, summary.links);
  return AddBlame(table.Sorted("stall_id", &StallLink::stall).Integer("depth", &StallLink::depth))
      .Integer("is_new", [](const StallLink& link) { return link.blame.is_new; })
      .Build();
}

Table MakeTimelineTable(const TraceModel& trace, const StallSummary& summary) {
  return TableBuilder("stall_timeline", trace, summary.bars)
      .Sorted("stall_id", &TimelineBar::stall)
      .Text("lane", &TimelineBar::lane)
      .Integer("ts", [](const TimelineBar& bar) { return bar.range.ts; })
      .Integer("dur", [](const TimelineBar& bar) { return bar.range.dur(); })
      .Text("label", &TimelineBar::label)
      .Build();
}

Table MakeSeriesTable(const TraceModel& trace, const SlowSlices& slices) {
  return TableBuilder("slow_slice", trace, slices.series)
      .Add(IdColumn("id"))
      .Id("utid", &SlowSeries::utid)
      .Text("thread", &SlowSeries::thread)
      .Text("name", &SlowSeries::name)
      .Text("reason", [](const SlowSeries& series) { return NameOf(series.reason); })
      .Integer("slices", &SlowSeries::slices)
      .Integer("slow_slices", &SlowSeries::slow_slices)
      .Integer("dur", &SlowSeries::dur)
      .Integer("longest_ts", [](const SlowSeries& series) { return series.longest.ts; })
      .Integer("longest_dur", [](const SlowSeries& series) { return series.longest.dur(); })
      .Integer("display_period",
               [&slices](const SlowSeries& series) {
                 return series.reason == SlowSeries::Reason::kLateFrames ? slices.display_period
                                                                         : std::nullopt;
               })
      .Build();
}

Table MakeSliceTimeTable(const TraceModel& trace, const SlowSlices& slices) {
  TableBuilder table("slow_slice_time", trace, slices.parts);
  return AddBlame(table.Sorted("series_id", &SlicePart::series))
      .Text("inner_slice", &SlicePart::inner_slice)
      .Text("cpus", &SlicePart::cpus)
      .Integer("are_small", &SlicePart::are_small)
      .Integer("khz", &SlicePart::khz)
      .Build();
}

}  // namespace

std::vector<Table> MakeStallTables(const TraceModel& trace, const Window& window) {
  const auto stalls = std::make_shared<LazyStalls>(trace, window);
  std::vector<Table> tables = {MakeActivityTable(trace, stalls)};
  for (const auto make :
       {MakeTimeTable, MakeBucketTable, MakeWorstTable, MakeLinkTable, MakeTimelineTable})
    tables.push_back(After(&LazyStalls::Summarize, stalls, make(trace, stalls->summary)));
  for (const auto make : {MakeSeriesTable, MakeSliceTimeTable})
    tables.push_back(After(&LazyStalls::ExplainSlices, stalls, make(trace, stalls->slices)));
  return tables;
}

}  // namespace tracerd
