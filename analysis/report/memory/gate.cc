#include "analysis/report/memory/gate.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "analysis/report/memory/diff.h"
#include "analysis/report/needs.h"
#include "analysis/report/row_text.h"
#include "analysis/sql/memory_names.h"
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
  return std::max(trace.start_ts, trace.end_ts) - trace.start_ts;
}

bool HasCommandEnded(const TraceModel& trace) {
  return trace.FindMetadataNumber("command_exit_status").has_value();
}

void CheckRun(const GatedTrace& trace, const GateLimits& limits, Verdict* verdict) {
  const int64_t status = trace.memory.trace.FindMetadataNumber("command_exit_status").value_or(0);
  if (status != 0) CannotTell(verdict, trace, "its command failed, with status {}", status);
  const std::optional<int64_t> started =
      trace.memory.trace.FindMetadataNumber("tracing_started_ns");
  const bool lacks_its_start =
      started && trace.memory.trace.start_ts - *started > kLeastMissingStart;
  if (lacks_its_start && !trace.memory.trace.FindMetadata("command").empty() &&
      !trace.memory.window.has_start())
    CannotTell(verdict, trace, "it begins after its command did. To judge a part, give --from");
  if (HasCommandEnded(trace.memory.trace)) return;
  if (limits.until) {
    // A recording of 10 s covers a little less than that on all CPUs.
    const int64_t enough = *limits.until - *limits.until / 20;
    const int64_t length = RecordedLength(trace.memory.trace);
    if (length < enough)
      CannotTell(verdict, trace, "it lasts {}, so it ends before --to", FormatDuration(length));
  } else if (!trace.memory.trace.FindMetadata("command").empty()) {
    CannotTell(verdict, trace, "it ends before its command did. To judge a part, give --to");
  }
}

bool IsOfWholeMachine(const GatedTrace& trace) {
  return trace.memory.window.chosen.empty() && trace.memory.window.recorded_tree.empty();
}

void CheckKills(const GatedTrace& trace, Verdict* verdict) {
  const std::vector<Kill>& kills = trace.memory.kills;
  const auto kill = std::ranges::find_if(
      kills, [&](const Kill& each) { return trace.memory.IsInTotal(each.mark.upid); });
  if (kill == kills.end()) return;
  const std::string reason =
      fmt::format("process {} was killed for memory, and may have wanted more",
                  trace.memory.trace.processes[kill->mark.upid].pid);
  // On a whole machine, and on any phone, kills are part of what is measured.
  if (IsOfWholeMachine(trace)) {
    verdict->warnings.push_back(fmt::format("in {}, {}", trace.name, reason));
  } else {
    CannotTell(verdict, trace, "{}", reason);
  }
}

void CheckTrace(const GatedTrace& trace, const GateLimits& limits, Verdict* verdict) {
  const auto is_process = [](const ProgramMemory& program) { return program.processes > 0; };
  if (!HasFired(trace.memory.trace, "rss_stat") &&
      !HasFired(trace.memory.trace, "rss_stat_throttled")) {
    CannotTell(verdict, trace, "it has no rss_stat events. Record `memory`");
  } else if (std::ranges::none_of(trace.memory.summary.total.programs, is_process)) {
    CannotTell(verdict, trace, "it has no sizes of the processes in question");
  }
  for (const Stats::Severity severity : {Stats::Severity::kDataLoss, Stats::Severity::kError}) {
    for (const std::string& loss : trace.memory.trace.stats.Describe(severity))
      CannotTell(verdict, trace, "{}", loss);
  }
  CheckRun(trace, limits, verdict);
  CheckKills(trace, verdict);
  if (!trace.memory.window.chosen.empty())
    verdict->warnings.push_back(
        fmt::format("with --process, what {} has in tmpfs or a memfd and not mapped is not counted",
                    trace.name));
  else if (!trace.memory.summary.sees_unmapped_shmem)
    verdict->warnings.push_back(fmt::format(
        "{} has no meminfo, so what is in tmpfs or a memfd and not mapped is not counted",
        trace.name));
}

// What `trace` lacks, and `other` has.
void CheckAgainst(const GatedTrace& trace, const GatedTrace& other, const GateLimits& limits,
                  Verdict* verdict) {
  if (!trace.memory.summary.sees_unmapped_shmem && other.memory.summary.sees_unmapped_shmem)
    CannotTell(verdict, trace, "it has no meminfo, and {} has", other.name);
  if (IsOfWholeMachine(trace) && !IsOfWholeMachine(other))
    CannotTell(verdict, trace,
               "it is of the whole machine, and {} is of some processes. Give --process",
               other.name);
  if (limits.until || HasCommandEnded(trace.memory.trace)) return;

  // The files of Perfetto and of tracerd 0.1.0 don't promise an end, so a cut is no damage.
  const auto has_stop = [](const TraceModel& model) {
    return model.FindMetadataNumber("tracing_disabled_ns").has_value();
  };
  const int64_t length = RecordedLength(trace.memory.trace);
  const int64_t other_length = RecordedLength(other.memory.trace);
  if (!has_stop(trace.memory.trace) && has_stop(other.memory.trace)) {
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
  CannotTell(
      verdict, trace,
      "forked children may have copied up to {} of what they had inherited, and ended before "
      "a poll of PSS could see that",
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
  const auto found =
      std::ranges::find(memory.programs, ProgramMemory::Kind::kUnmappedShmem, &ProgramMemory::kind);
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

std::string ShowLimit(const GateLimits& limits) {
  return limits.bytes == 0
             ? FormatBytes(0)
             : ShowExactSize(static_cast<int64_t>(std::min<uint64_t>(limits.bytes, INT64_MAX)));
}

}  // namespace

std::string DescribePass(const Verdict& verdict) {
  if (!verdict.failures.empty() || verdict.passes.empty()) return "";
  return fmt::format("Passed: {}.", Join(verdict.passes, ", and "));
}

Verdict JudgeBudget(const GatedTrace& trace, const GateLimits& limits) {
  Verdict verdict;
  const TotalMemory& memory = trace.memory.summary.total;
  if (static_cast<uint64_t>(memory.peak_size) > limits.bytes)
    verdict.failures.push_back(fmt::format("the total peaked at {}, which is more than {}{}",
                                           ShowExactSize(memory.peak_size), ShowLimit(limits),
                                           DescribeUnmapped(UnmappedAtPeak(memory))));
  verdict.passes.push_back(fmt::format("the total peaked at {}, which is within {}",
                                       ShowExactSize(memory.peak_size), ShowLimit(limits)));
  CheckUnseenCopies(trace, memory.peak_size, trace.memory.summary.unseen_copies.most, limits,
                    &verdict);
  CheckTrace(trace, limits, &verdict);
  return verdict;
}

Verdict JudgeGrowth(const GatedTrace& before, const GatedTrace& after,
                    const std::vector<ResultRow>& changes, const GateLimits& limits) {
  Verdict verdict;
  const TotalMemory& old_memory = before.memory.summary.total;
  const TotalMemory& new_memory = after.memory.summary.total;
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
        ShowExactSize(rise), WhatRose(change), ShowLimit(limits),
        name == kTotalRow ? DescribeUnmapped(std::min(
                                rise, UnmappedAtPeak(new_memory) - UnmappedAtPeak(old_memory)))
                          : ""));
  }
  verdict.passes.push_back(
      fmt::format("neither a program nor the total grew by more than {}", ShowLimit(limits)));
  // Where no count of faults speaks for the earlier run's copies, it may have made none.
  CheckUnseenCopies(
      after, new_memory.peak_size - old_memory.peak_size,
      after.memory.summary.unseen_copies.most - before.memory.summary.unseen_copies.by_faults,
      limits, &verdict);
  CheckTrace(before, limits, &verdict);
  CheckTrace(after, limits, &verdict);
  CheckAgainst(before, after, limits, &verdict);
  CheckAgainst(after, before, limits, &verdict);
  return verdict;
}

}  // namespace tracerd
