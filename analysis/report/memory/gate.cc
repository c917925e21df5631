#include "analysis/report/memory/gate.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "analysis/model/focusing.h"
#include "analysis/model/kills.h"
#include "analysis/model/program_memory.h"
#include "analysis/model/unmapped_shmem.h"
#include "analysis/report/memory/diff.h"
#include "analysis/report/memory/sizes.h"
#include "analysis/report/needs.h"
#include "base/clock.h"
#include "base/strings.h"

namespace tracerd {
namespace {

// The shortest period of rotation.
constexpr int64_t kLeastMissingStart = 99 * kNanosPerMilli;

template <typename... Args>
void CannotTell(Verdict* verdict, const GatedTrace& trace, fmt::format_string<Args...> reason,
                Args&&... args) {
  verdict->failures.push_back(fmt::format("cannot tell from {}: {}", trace.name,
                                          fmt::format(reason, std::forward<Args>(args)...)));
}

int64_t RecordedLength(const TraceModel& trace) {
  return std::max({trace.start_ts, trace.end_ts, trace.focus.recorded_end_ts}) - trace.start_ts;
}

bool HasCommandEnded(const TraceModel& trace) {
  return trace.FindMetadataNumber("command_exit_status").has_value();
}

void CheckRun(const GatedTrace& trace, const GateLimits& limits, Verdict* verdict) {
  const int64_t status = trace.model.FindMetadataNumber("command_exit_status").value_or(0);
  if (status != 0) CannotTell(verdict, trace, "its command failed, with status {}", status);
  const std::optional<int64_t> started = trace.model.FindMetadataNumber("tracing_started_ns");
  const bool lacks_its_start = started && trace.model.start_ts - *started > kLeastMissingStart;
  if (lacks_its_start && !trace.model.FindMetadata("command").empty() &&
      !trace.model.focus.has_start())
    CannotTell(verdict, trace, "it begins after its command did. To judge a part, give --from");
  if (HasCommandEnded(trace.model)) return;
  if (limits.until) {
    // A recording of 10 s covers a little less than that on all CPUs.
    const int64_t enough = *limits.until - *limits.until / 20;
    const int64_t length = RecordedLength(trace.model);
    if (length < enough)
      CannotTell(verdict, trace, "it lasts {}, so it ends before --to", FormatDuration(length));
  } else if (!trace.model.FindMetadata("command").empty()) {
    CannotTell(verdict, trace, "it ends before its command did. To judge a part, give --to");
  }
}

void CheckKills(const GatedTrace& trace, const TotalMemory& memory, Verdict* verdict) {
  const std::vector<Kill> kills = ListKills(trace.model);
  const auto kill = std::ranges::find_if(kills, [&](const Kill& each) {
    return memory.processes[each.upid] && trace.model.focus.HasTime(each.ts);
  });
  if (kill == kills.end()) return;
  const std::string reason =
      fmt::format("process {} was killed for memory, and may have wanted more",
                  trace.model.processes[kill->upid].pid);
  // On a whole machine, and on any phone, kills are part of what is measured.
  if (trace.model.focus.chosen.empty() && FindRecordedTree(trace.model).empty()) {
    verdict->warnings.push_back(fmt::format("in {}, {}", trace.name, reason));
  } else {
    CannotTell(verdict, trace, "{}", reason);
  }
}

void CheckTrace(const GatedTrace& trace, const TotalMemory& memory, const GateLimits& limits,
                Verdict* verdict) {
  const auto is_process = [](const ProgramMemory& program) { return program.processes > 0; };
  if (!HasFired(trace.model, "rss_stat") && !HasFired(trace.model, "rss_stat_throttled")) {
    CannotTell(verdict, trace, "it has no rss_stat events. Record `memory`");
  } else if (std::ranges::none_of(memory.programs, is_process)) {
    CannotTell(verdict, trace, "it has no sizes of the processes in question");
  }
  for (const Stats::Severity severity : {Stats::Severity::kDataLoss, Stats::Severity::kError}) {
    for (const std::string& loss : trace.model.stats.Describe(severity))
      CannotTell(verdict, trace, "{}", loss);
  }
  CheckRun(trace, limits, verdict);
  CheckKills(trace, memory, verdict);
  if (!trace.model.focus.chosen.empty())
    verdict->warnings.push_back(
        fmt::format("with --process, what {} has in tmpfs or a memfd and not mapped is not counted",
                    trace.name));
  else if (!CanSeeUnmappedShmem(trace.model))
    verdict->warnings.push_back(fmt::format(
        "{} has no meminfo, so what is in tmpfs or a memfd and not mapped is not counted",
        trace.name));
}

// What `trace` lacks, and `other` has.
void CheckAgainst(const GatedTrace& trace, const GatedTrace& other, const GateLimits& limits,
                  Verdict* verdict) {
  if (!CanSeeUnmappedShmem(trace.model) && CanSeeUnmappedShmem(other.model))
    CannotTell(verdict, trace, "it has no meminfo, and {} has", other.name);
  if (trace.model.focus.chosen.empty() && FindRecordedTree(trace.model).empty() &&
      !FindRecordedTree(other.model).empty())
    CannotTell(verdict, trace,
               "it is of the whole machine, and {} is of some processes. Give --process",
               other.name);
  if (limits.until || HasCommandEnded(trace.model)) return;

  // The files of Perfetto and of tracerd 0.1.0 don't promise an end, so a cut is no damage.
  const auto has_stop = [](const TraceModel& model) {
    return model.FindMetadataNumber("tracing_disabled_ns").has_value();
  };
  const int64_t length = RecordedLength(trace.model);
  const int64_t other_length = RecordedLength(other.model);
  if (!has_stop(trace.model) && has_stop(other.model)) {
    CannotTell(verdict, trace, "it ends before its recording did. To judge a part, give --to");
  } else if (length < other_length / 2) {
    CannotTell(verdict, trace, "it lasts {}, and {} lasts {}. To compare a part, give --to",
               FormatDuration(length), other.name, FormatDuration(other_length));
  }
}

void CheckUnseenCopies(const GatedTrace& trace, int64_t seen, int64_t unseen,
                       const GateLimits& limits, Verdict* verdict) {
  if (std::cmp_greater(seen, limits.bytes) || std::cmp_less_equal(seen + unseen, limits.bytes))
    return;
  CannotTell(verdict, trace,
             "it has no PSS of some forked children, which may have copied up to {} more. It is "
             "read once a second",
             FormatBytes(unseen));
}

// For the end of a sentence about the total.
std::string DescribeUnmapped(int64_t size) {
  if (size <= 0) return "";
  return fmt::format(
      ". Of that, {} is in the machine's tmpfs or memfds, and may be another program's",
      FormatBytes(size));
}

int64_t UnmappedAtPeak(const TotalMemory& memory) {
  const auto found = std::ranges::find(memory.programs, kUnmappedShmem, &ProgramMemory::program);
  return found == memory.programs.end() ? 0 : found->size_at_total_peak;
}

int64_t PeakOfVanishedPrograms(const std::vector<ResultRow>& changes) {
  int64_t size = 0;
  for (const ResultRow& change : changes) {
    if (change.Number("processes_before") > 0 && change.Number("processes_after") == 0)
      size += change.Number("peak_before_bytes");
  }
  return size;
}

std::string_view WhatRose(const ResultRow& change) {
  const int64_t rise = LargestRise(change);
  if (rise == change.Number("peak_change_bytes")) return "at its peak";
  return rise == change.Number("buffers_change_bytes") ? "in live buffers" : "at its end";
}

}  // namespace

Verdict JudgeBudget(const GatedTrace& trace, const GateLimits& limits) {
  Verdict verdict;
  const TotalMemory memory = MeasureTotalMemory(trace.model);
  if (static_cast<uint64_t>(memory.peak_size) > limits.bytes)
    verdict.failures.push_back(fmt::format("the total peaked at {}, which is more than {}{}",
                                           FormatBytes(memory.peak_size), FormatBytes(limits.bytes),
                                           DescribeUnmapped(UnmappedAtPeak(memory))));
  CheckUnseenCopies(trace, memory.peak_size, MeasureUnseenCopies(trace.model, memory.processes),
                    limits, &verdict);
  CheckTrace(trace, memory, limits, &verdict);
  return verdict;
}

Verdict JudgeGrowth(const GatedTrace& before, const GatedTrace& after,
                    const std::vector<ResultRow>& changes, const GateLimits& limits) {
  Verdict verdict;
  const TotalMemory old_memory = MeasureTotalMemory(before.model);
  const TotalMemory new_memory = MeasureTotalMemory(after.model);
  int64_t vanished = PeakOfVanishedPrograms(changes);
  for (const ResultRow& change : changes) {
    const std::string name = change.Text("process");
    int64_t rise = LargestRise(change);
    // A new program may be a vanished one under another name, such as a later version's.
    if (name != kTotalRow && name != kUnmappedShmem && change.Number("processes_before") == 0) {
      const int64_t replaced = std::min(vanished, change.Number("peak_after_bytes"));
      vanished -= replaced;
      rise = std::max(rise - replaced, change.Number("buffers_change_bytes"));
    }
    // Memory that only moved there has not grown. The total tells.
    if (name == kUnmappedShmem) continue;
    if (rise <= 0 || static_cast<uint64_t>(rise) <= limits.bytes) continue;
    verdict.failures.push_back(fmt::format(
        "{} grew by {} {}, which is more than {}{}", name == kTotalRow ? "the total" : name,
        FormatBytes(rise), WhatRose(change), FormatBytes(limits.bytes),
        name == kTotalRow ? DescribeUnmapped(std::min(
                                rise, UnmappedAtPeak(new_memory) - UnmappedAtPeak(old_memory)))
                          : ""));
  }
  CheckUnseenCopies(after, new_memory.peak_size - old_memory.peak_size,
                    MeasureUnseenCopies(after.model, new_memory.processes) -
                        MeasureUnseenCopies(before.model, old_memory.processes),
                    limits, &verdict);
  CheckTrace(before, old_memory, limits, &verdict);
  CheckTrace(after, new_memory, limits, &verdict);
  CheckAgainst(before, after, limits, &verdict);
  CheckAgainst(after, before, limits, &verdict);
  return verdict;
}

}  // namespace tracerd
