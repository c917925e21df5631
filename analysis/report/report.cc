#include "analysis/report/report.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analysis/model/process_memory.h"
#include "analysis/report/findings.h"
#include "analysis/report/report_queries.h"
#include "base/strings.h"

namespace tracerd {
namespace {

struct SectionPlan {
  const char* id;
  const char* title;
  const char* explanation;
  std::string_view sql;
  // The section is left out of a trace that lacks it.
  const char* needed_event = nullptr;
};

constexpr SectionPlan kSections[] = {
    {"system", "System memory", "", kSystemSql},
    {"peaks", "Processes by peak", "The peak is resident memory. Each kind has its own peak.",
     kPeakSql},
    {"growth", "Processes by growth",
     "Growth is in anonymous, shared and swapped memory. A leak is a floor that keeps rising.",
     kGrowthSql},
    {"buffers", "Buffers alive at the end", "One with no allocator is older than the trace.",
     kBufferSql},
    {"kills", "Kills for lack of memory",
     "What each victim held, and who grew most in the 10 s before.", kKillSql},
    {"signals", "Fatal signals", "", kSignalSql, "signal_deliver"},
    {"allocations", "Page allocations", "", kAllocationSql},
    {"reclaim", "Reclaim stalls",
     "Time that processes spent freeing memory for their own allocations.", kReclaimSql},
};

class ReportBuilder {
 public:
  ReportBuilder(const TraceModel& trace, Database* database) : trace_(trace), database_(database) {}

  Result<Report> Build() {
    const std::string_view release = trace_.FindMetadata("system_release");
    report_.subject = Printable(fmt::format(
        "{}, {}{}{}", FormatDuration(trace_.end_ts - trace_.start_ts),
        FormatCount(trace_.events.size(), "event"), release.empty() ? "" : ", Linux ", release));
    for (const SectionPlan& plan : kSections) {
      if (plan.needed_event == nullptr || HasFired(plan.needed_event)) AddSection(plan);
    }
    report_.findings = FindFindings(report_.sections);
    RETURN_IF_ERROR(AddCharts());
    AddBlindSpots();
    return std::move(report_);
  }

 private:
  bool HasFired(std::string_view name) const {
    return std::ranges::any_of(trace_.layouts, [&](const EventLayout& layout) {
      return layout.format.name == name && layout.event_count != 0;
    });
  }

  // tracerd writes the format of every event that it enables.
  bool WasWatched(std::initializer_list<std::string_view> names) const {
    return std::ranges::any_of(trace_.layouts, [&](const EventLayout& layout) {
      return std::ranges::count(names, layout.format.name) != 0;
    });
  }

  bool HasSection(std::string_view id) const {
    return std::ranges::count(report_.sections, id, &Section::id) != 0;
  }

  void AddSection(const SectionPlan& plan) {
    Result<QueryResult> result = RunAndKeep(database_, std::string(plan.sql));
    if (!result.ok()) {
      const std::string& cause = result.status().message();
      report_.blind_spots.push_back(fmt::format("{}: not known, for this trace has {}.", plan.title,
                                                cause.substr(0, cause.find('\n'))));
    } else if (!result->rows.empty()) {
      report_.sections.push_back({plan.id, plan.title, plan.explanation, *std::move(result)});
    }
  }

  Status AddChart(Section* section, const std::string& title, const std::string& condition) {
    Chart chart{
        Printable(title),
        fmt::format(
            "select ts, name, value from counter join counter_track t on t.id = track_id\nwhere {}",
            condition)};
    RETURN_IF_ERROR(database_->ForEachRow(
        "select id from counter_track t where " + condition + " order by name",
        [&](std::span<const Cell> row) { chart.tracks.push_back(row[0].integer); }));
    if (!chart.tracks.empty()) section->charts.push_back(std::move(chart));
    return {};
  }

  Status AddCharts() {
    constexpr size_t kChartsPerSection = 4;
    std::set<int64_t> charted;
    for (const char* id : {"system", "kills", "growth", "peaks"}) {
      const auto section = std::ranges::find(report_.sections, id, &Section::id);
      if (section == report_.sections.end()) continue;
      if (section->id == "system") {
        RETURN_IF_ERROR(AddChart(
            &*section, "The machine",
            "t.type = 'meminfo' and t.name in ('MemAvailable', 'AnonPages', 'Cached', 'Slab')"));
        RETURN_IF_ERROR(
            AddChart(&*section, "Buffer heaps",
                     "t.id in (select id from counter_track where type = 'heap' limit 6)"));
        continue;
      }
      for (const ResultRow& row : section->result.rows) {
        if (section->charts.size() == kChartsPerSection ||
            (section->id != "kills" && row.Text("pattern") == "recorder") ||
            !charted.insert(row.Number("upid")).second)
          continue;
        RETURN_IF_ERROR(AddChart(
            &*section,
            NameProcess(row.Text(section->id == "kills" ? "victim" : "process"), row.Number("pid")),
            fmt::format("t.id in (select id from process_counter_track where upid = {})\n  and "
                        "t.name in ('{}')",
                        row.Number("upid"), fmt::join(kMemoryCounters, "', '"))));
      }
    }
    return {};
  }

  void AddBlindSpots() {
    std::vector<std::string>& spots = report_.blind_spots;
    for (const Stats::Severity severity : {Stats::Severity::kDataLoss, Stats::Severity::kError}) {
      for (const std::string& loss : trace_.stats.Describe(severity))
        spots.push_back(fmt::format(
            "Lost or damaged, so a peak, a release or a kill may be missing: {}.", loss));
    }
    const auto lacks = [&](bool is_there, const char* sentence) {
      if (!is_there) spots.emplace_back(sentence);
    };
    lacks(WasWatched({"rss_stat", "rss_stat_throttled"}),
          HasSection("peaks")
              ? "No rss_stat events: a peak between two polls is missed."
              : "No rss_stat events and no polls: nothing is known of the processes' memory.");
    lacks(std::ranges::any_of(
              trace_.tracks,
              [&](const TrackRow& track) { return trace_.strings[track.type] == "meminfo"; }),
          "No meminfo: the machine's free memory is not known.");
    const bool has_buffer_events = WasWatched({"dma_heap_stat", "ion_stat"});
    lacks(has_buffer_events, "No DMA-BUF or ION events: who allocated a buffer is not known.");
    lacks(WasWatched({"mark_victim", "lowmemory_kill"}),
          "No kill events: a kill for lack of memory would not show.");
    lacks(WasWatched({"signal_generate"}), "No signal events: who killed a process is not known.");
    lacks(WasWatched({"mm_page_alloc"}),
          "No kmem/mm_page_alloc events: the kernel's own allocations are not broken down.");
    lacks(WasWatched({"mm_vmscan_direct_reclaim_begin"}),
          "No reclaim events: stalls would not show.");
    for (std::string& spot : spots) spot = Printable(spot);
  }

  const TraceModel& trace_;
  Database* const database_;
  Report report_;
};

}  // namespace

Result<Report> BuildReport(const TraceModel& trace) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Database> database, Database::Open(&trace));
  return ReportBuilder(trace, database.get()).Build();
}

std::string FormatReport(const Report& report) {
  std::string text = fmt::format("Memory report: {}\n\nFindings\n", report.subject);
  for (const Finding& finding : report.findings) text += fmt::format("  - {}\n", finding.sentence);
  if (report.findings.empty()) text += "  None.\n";
  for (const Section& section : report.sections)
    text += fmt::format("\n{}\n{}", section.title, FormatRows(section.result.rows));
  if (!report.blind_spots.empty()) text += "\nWhat this report can't know\n";
  for (const std::string& spot : report.blind_spots) text += fmt::format("  - {}\n", spot);
  return text;
}

}  // namespace tracerd
