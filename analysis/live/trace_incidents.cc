#include "analysis/live/trace_incidents.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "analysis/export/perfetto/perfetto_export.h"
#include "analysis/history/history_file.h"
#include "analysis/live/live_recording.h"
#include "analysis/live/present_readings.h"
#include "analysis/memory/memory_results.h"
#include "analysis/model/window_choice.h"
#include "analysis/report/crash/crash_findings.h"
#include "analysis/report/history/incident_json.h"
#include "analysis/report/memory/headlines.h"
#include "analysis/report/memory/memory_report.h"
#include "analysis/report/report_builder.h"
#include "base/cgroup_path.h"
#include "base/file_sync.h"
#include "base/strings.h"

namespace tracerd {
namespace {

using history::Incident;

// Sentences name dates, and not seconds since the start, if a trace is a series.
void MakeSentencesNameDates(TraceModel* trace, int64_t clock_offset) {
  trace->SetMetadata({"trace_files", "", 1});
  trace->SetMetadata({"wall_clock_offset_ns", "", clock_offset});
}

std::string_view NameCause(const Kill& kill) {
  if (kill.mark.killer != Killer::kOom) return NameOf(kill.mark.killer);
  return history::kKillCauses[static_cast<size_t>(kill.scope)];
}

std::string FindContainer(const TraceModel& trace, uint32_t cgroup) {
  if (cgroup == kNone) return "";
  const std::string_view path = trace.strings[trace.cgroups[cgroup].path];
  const std::string_view name = trace.strings[trace.cgroups[cgroup].container];
  return std::string(PreferCgroupName(path, name) == path ? "" : name);
}

history::Victim DescribeVictim(const TraceModel& trace, const Kill& kill, int64_t clock_offset) {
  const ProcessRow& process = trace.processes[kill.mark.upid];
  // The sizes in the kill's own event are exact.
  const std::optional<int64_t> anon =
      kill.mark.anon_size ? kill.mark.anon_size : kill.victim.Find(Holding::kAnon);
  const int64_t shmem = kill.mark.shmem_size.value_or(kill.victim.kinds[Holding::kShmem]);
  const uint32_t cgroup = kill.victim.cgroup != kNone ? kill.victim.cgroup : process.cgroup;
  return {.time = kill.ts + clock_offset,
          .program = NameProgram(trace, kill.mark.upid),
          .process = std::string(trace.strings[process.display_name]),
          .pid = process.pid,
          .cgroup = PathOfCgroup(trace, cgroup),
          .cause = std::string(NameCause(kill)),
          .size = anon ? std::optional(*anon + shmem + kill.victim.kinds[Holding::kSwap])
                       : std::nullopt,
          .container = FindContainer(trace, cgroup)};
}

Incident DescribeKills(const MemoryResults& memory, const Observation& finding,
                       int64_t clock_offset) {
  const Kill& first = memory.kills[finding.facts.Number("kill") - 1];
  Incident incident{.kind = std::string(history::kKillKind),
                    .text = finding.sentence,
                    .facts = history::FormatFactsJson(finding.facts)};
  for (const Kill& kill : memory.kills) {
    // One finding stands for all that a report does not explain.
    if (std::min(kill.incident, kKillsExplained + 1) != first.incident) continue;
    const auto& victim =
        incident.victims.emplace_back(DescribeVictim(memory.trace, kill, clock_offset));
    if (victim.size) incident.size = incident.size.value_or(0) + *victim.size;
  }
  const history::Victim& victim = incident.victims.front();
  incident.from_time = victim.time;
  incident.time = incident.victims.back().time;
  incident.headline = first.mark.killer == Killer::kKubelet
                          ? "A pod was probably evicted"
                          : victim.program + " was killed for memory";
  incident.name = victim.program;
  incident.cgroup = victim.cgroup;
  incident.container = victim.container;
  return incident;
}

bool IsOtherTrouble(const Observation& finding) {
  // Programs grow and are ended all day long.
  constexpr std::string_view kLeftOut[] = {"leak", "more_leaks", "growing", "program_growth",
                                           "fatal_signal"};
  return (finding.gravity == Gravity::kSerious || finding.gravity == Gravity::kWarning) &&
         std::ranges::count(kLeftOut, finding.kind) == 0;
}

std::string MakeHeadline(const Observation& finding, Database* database) {
  // Its own headline would blame one taker of several.
  if (finding.kind == "memory_growth") return "Growth in " + finding.facts.Text("category");
  return MemoryHeadlines(finding, database).back();
}

}  // namespace

Result<std::vector<Incident>> FindKills(TraceModel* trace, int64_t from_ts, int64_t to_ts,
                                        int64_t clock_offset) {
  MakeSentencesNameDates(trace, clock_offset);
  Window window = WholeWindow(*trace);
  if (from_ts > window.start_ts) window.from_ts = window.start_ts = from_ts;
  if (to_ts < window.end_ts) window.to_ts = window.end_ts = to_ts;
  ASSIGN_OR_RETURN(const std::unique_ptr<Database> database, Database::Open(trace, window));
  const Report report = BuildKillReport(database.get());
  if (!report.faults.empty()) return Status(report.faults.front());
  std::vector<Incident> incidents;
  for (const Observation& finding : report.observations)
    incidents.push_back(DescribeKills(database->memory(), finding, clock_offset));
  return incidents;
}

Result<std::optional<Incident>> FindCrash(TraceModel* trace) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Database> database,
                   Database::Open(trace, WholeWindow(*trace)));
  const Report report =
      BuildReport({.findings = ListCrashFindings(database.get())}, database.get());
  if (!report.faults.empty()) return Status(report.faults.front());
  const std::optional<int64_t> clock_offset = trace->FindMetadataNumber("wall_clock_offset_ns");
  if (!clock_offset || report.observations.empty() ||
      report.observations.front().kind != kCrashKind)
    return std::optional<Incident>();
  const Observation& crash = report.observations.front();
  std::vector<std::string> sentences;
  sentences.reserve(report.observations.size());
  for (const Observation& finding : report.observations) sentences.push_back(finding.sentence);
  const int64_t time = trace->start_ts + crash.facts.Number("at_time") + *clock_offset;
  return std::optional(Incident{.kind = std::string(history::kCrashKind),
                                .from_time = time,
                                .time = time,
                                .headline = *FindCrashHeadline(crash),
                                .text = Join(sentences, " "),
                                .facts = history::FormatFactsJson(crash.facts)});
}

Result<std::vector<Incident>> FindOtherTrouble(TraceModel* trace, int64_t clock_offset) {
  MakeSentencesNameDates(trace, clock_offset);
  ASSIGN_OR_RETURN(const std::unique_ptr<Database> database,
                   Database::Open(trace, WholeWindow(*trace)));
  ASSIGN_OR_RETURN(const Report report, BuildMemoryReport(database.get()));
  std::vector<Incident> incidents;
  for (const Observation& finding : report.observations) {
    if (!IsOtherTrouble(finding)) continue;
    const auto& cells = finding.facts.cells;
    const auto text_in = [&](std::string_view column) {
      const bool has_it =
          std::ranges::any_of(cells, [=](const auto& cell) { return cell.first == column; });
      return has_it ? finding.facts.Text(column) : "";
    };
    incidents.push_back({.kind = finding.kind,
                         .from_time = trace->start_ts + clock_offset,
                         .time = trace->end_ts + clock_offset,
                         .headline = MakeHeadline(finding, database.get()),
                         .cgroup = text_in("cgroup"),
                         .text = finding.sentence,
                         .facts = history::FormatFactsJson(finding.facts),
                         .container = text_in("container")});
  }
  return incidents;
}

Result<std::string> SaveTraceOfKill(const TraceModel& trace, int64_t from_ts, int64_t unix_time,
                                    const std::string& directory, mode_t mode) {
  const std::string folder = fmt::format("{}/{}", directory, history::kTracesName);
  const mode_t folder_mode = (mode & S_IRGRP) != 0 ? 0750 : 0700;
  if (mkdir(folder.c_str(), folder_mode) != 0 && errno != EEXIST)
    return ErrnoError("cannot make {}", folder);
  // Some file systems, and scp, take no colons.
  std::string date = FormatWallTime(unix_time);
  std::erase(date, ':');
  const std::string name = fmt::format("{}/{}.pftrace", history::kTracesName, date);
  const std::string path = fmt::format("{}/{}", directory, name);
  const std::string unfinished = folder + "/.unfinished";

  Window window = WholeWindow(trace);
  if (from_ts - LiveRecording::kRecent > window.start_ts)
    window.from_ts = window.start_ts = from_ts - LiveRecording::kRecent;
  const auto save = [&]() -> Status {
    // The recorder has masked them.
    RETURN_IF_ERROR(ExportPerfetto(trace, window, {.masks_credentials = false}, unfinished));
    RETURN_IF_ERROR(SyncFileAndName(unfinished));
    if (chmod(unfinished.c_str(), mode) != 0 || rename(unfinished.c_str(), path.c_str()) != 0)
      return ErrnoError("cannot write {}", path);
    return SyncFileAndName(path);
  };
  const Status saved = save();
  if (saved.ok()) return name;
  unlink(unfinished.c_str());
  return saved;
}

}  // namespace tracerd
