#include "analysis/report/crash/crash_findings.h"

#include <fmt/format.h>

#include "analysis/crash/last_moments.h"
#include "analysis/memory/memory_results.h"
#include "analysis/report/row_text.h"
#include "analysis/sql/holder_names.h"
#include "analysis/sql/memory_names.h"
#include "base/clock.h"
#include "base/dates.h"
#include "base/strings.h"

namespace tracerd {
namespace {

namespace end_kind = fields::BootEnd::Kind;

constexpr std::string_view kEndSql = R"(
select ts - trace_start() as at_time, kind, message, cpu, upid,
  coalesce(process.display_name, thread.name) as process,
  coalesce(process.pid, tid) as pid,
  oops, function
from boot_end left join thread using (utid) left join process using (upid)
)";

constexpr std::string_view kCpusSql = R"(
select last.cpu, upid,
  iif(tid = 0, 'idle', coalesce(process.display_name, thread.name)) as process,
  nullif(coalesce(process.pid, tid), 0) as pid,
  iif(tid != process.pid, thread.name, null) as thread,
  boot_end.ts - since_ts as running_dur,
  event.name as last_event,
  boot_end.ts - event.ts as since_that_dur
from boot_end, cpu_last_activity last
  left join thread on thread.utid = last.utid
  left join process using (upid)
  left join ftrace_event event on event.id = event_id
order by tid = 0, running_dur desc, last.cpu
)";

constexpr std::string_view kLastMemoryKind = "last_memory";
constexpr std::string_view kLastActivityKind = "last_activity";
constexpr std::string_view kNoCrashKind = "no_crash";

constexpr size_t kMostCpusInWords = 4;
constexpr size_t kMostHoldersInWords = 3;
constexpr int64_t kPartsOfMemoryForAHolder = 20;

std::string DescribeTask(const ResultRow& row) {
  if (row.Number("pid") == 0) return "its idle loop";
  return row.IsNull("process") ? fmt::format("pid {}", row.Number("pid")) : ShowProcess(row);
}

std::string DescribePanic(const BootEnding& ending, const ResultRow& row) {
  std::string text = "the kernel panicked";
  if (ending.cpu) {
    const std::string task = DescribeTask(row);
    // Whoever asks last is seldom the one who has it all.
    text += fmt::format(
        " on CPU {}, {},", *ending.cpu,
        ending.is_for_lack_of_memory() ? "when " + task + " asked for memory" : "in " + task);
  }
  text += fmt::format(" with \"{}\".", ending.message);
  if (!ending.oops.empty()) text += fmt::format(" That followed \"{}\"", ending.oops);
  if (!ending.function.empty()) text += ", in " + ending.function;
  return ending.oops.empty() ? text : text + ".";
}

// After a space. It need not be the cause.
std::string DescribeLastFault(const BootEnding& ending) {
  if (ending.oops.empty()) return "";
  return fmt::format(" {} earlier, the kernel had said \"{}\"{}.",
                     FormatDuration(ending.ts - ending.oops_ts), ending.oops,
                     ending.function.empty() ? "" : ", in " + ending.function);
}

std::string DescribeEnding(const TraceModel& trace, const BootEnding& ending,
                           const ResultRow& row) {
  const std::optional<int64_t> offset = trace.FindMetadataNumber("wall_clock_offset_ns");
  const std::string when =
      offset ? FormatDate(ending.ts + *offset) : ShowMoment(row.Number("at_time"));
  switch (ending.kind) {
    case end_kind::kPanic:
      return fmt::format("The machine went down at {}, {} after it booted: {}", when,
                         FormatSpan(ending.ts), DescribePanic(ending, row));
    case end_kind::kSilence:
      return fmt::format(
          "The machine went down at {} or later, with no panic and no shutdown, as after a hang, a "
          "hardware watchdog or a reset.{}",
          when, DescribeLastFault(ending));
    case end_kind::kShutdown:
      return fmt::format("The machine was shut down in order at {}.", when);
    default:
      return fmt::format("The recording was stopped at {}, before the boot ended.", when);
  }
}

// What came after the last inventory has no name yet, but the samples may know who took it.
std::string DescribeLastHolder(const MemoryResults& memory, const Holder& holder) {
  const MemoryOwner& part = holder.main_part();
  for (const CategoryChange& change : memory.summary.changes) {
    const Causes& causes = change.causes;
    if (!part.is_unexplained() || change.category != part.category || change.rise < holder.size ||
        causes.takers.size() != 1 || !causes.are_takers_certain)
      continue;
    const uint32_t taker = causes.takers.front().upid;
    return "new, and mostly taken by " + NameWithIds(memory.trace, {&taker, 1});
  }
  return DescribeHolder(memory.trace, holder);
}

std::vector<std::string> ListLargeHolders(const MemoryResults& memory) {
  std::vector<std::string> holders;
  for (const Holder& holder : memory.summary.holders) {
    const int64_t lasting_size = holder.size - holder.droppable.value_or(holder.size);
    if (holders.size() == kMostHoldersInWords ||
        lasting_size < memory.last_sample.total / kPartsOfMemoryForAHolder)
      continue;
    holders.push_back(fmt::format("{} in {}: {}", FormatBytes(holder.size),
                                  NameOf(memory.trace, holder),
                                  DescribeLastHolder(memory, holder)));
  }
  return holders;
}

std::string DescribeMemory(const MemoryResults& memory, const BootEnding& ending) {
  const LedgerSample& poll = memory.last_sample;
  const std::vector<std::string> holders = ListLargeHolders(memory);
  if (ending.is_for_lack_of_memory()) {
    if (holders.empty()) return "Memory had run out, and what filled it is not known.";
    return fmt::format("What filled the memory: {}.", Join(holders, "; "));
  }
  const std::string text =
      fmt::format("At the last reading, {} before, {} of {} of memory was available.",
                  FormatDuration(std::max<int64_t>(ending.ts - poll.ts, 0)),
                  FormatBytes(*poll.available), FormatBytes(poll.total));
  return holders.empty() ? text : fmt::format("{} Large holders: {}.", text, Join(holders, "; "));
}

// Without sched_switch, a thread is known to have run only at its last event.
std::string DescribeCpu(const TraceModel& trace, const ResultRow& row) {
  const int64_t cpu = row.Number("cpu");
  if (!trace.WasWatched("sched_switch") && !row.IsNull("last_event"))
    return fmt::format("CPU {}'s last event was {}, {} before, in {}.", cpu, row.Text("last_event"),
                       ShowValue(row, "since_that_dur"), DescribeTask(row));
  const std::string what = row.Number("pid") == 0 ? "idle" : "running " + DescribeTask(row);
  if (row.Number("running_dur") < int64_t{kNanosPerMilli})
    return fmt::format("CPU {} was {}.", cpu, what);
  return fmt::format("CPU {} had been {} for {}.", cpu, what, ShowValue(row, "running_dur"));
}

std::string DescribeCpus(const TraceModel& trace, const std::vector<ResultRow>& rows) {
  std::vector<std::string> sentences;
  for (const ResultRow& row : std::span(rows).first(std::min(rows.size(), kMostCpusInWords)))
    sentences.push_back(DescribeCpu(trace, row));
  if (rows.size() > kMostCpusInWords)
    sentences.push_back(fmt::format("The table has all {} CPUs.", rows.size()));
  return Join(sentences, " ");
}

}  // namespace

std::vector<Finding> ListCrashFindings(Database* database) {
  const TraceModel& trace = database->trace();
  const std::optional<BootEnding> ending = FindBootEnding(trace);
  if (!ending || !database->window().HasTime(ending->ts)) return {};
  Finding end{.id = "boot_end", .title = "How the boot ended", .sql = kEndSql};
  const auto describe = std::bind_front(DescribeEnding, std::cref(trace), *ending);
  if (!ending->is_crash()) {
    end.rules = {
        {.kind = std::string(kNoCrashKind), .gravity = Gravity::kBackground, .sentence = describe}};
    return {end};
  }

  // Nothing else that a report finds weighs as much.
  const auto tell = [&end](std::string_view kind, decltype(FindingRule::sentence) sentence) {
    end.rules.push_back({.kind = std::string(kind),
                         .gravity = Gravity::kFatal,
                         .sentence = std::move(sentence),
                         .weight = [](const ResultRow&) { return kLargestSize * 1024; }});
  };
  tell(kCrashKind, describe);
  end.rules.front().marks = [](const ResultRow& row) -> std::vector<ChartMark> {
    return {{row.Number("at_time"), "went down"}};
  };
  const MemoryResults& memory = database->memory();
  if (ending->is_for_lack_of_memory() || memory.last_sample.available)
    tell(kLastMemoryKind,
         [&memory, ending](const ResultRow&) { return DescribeMemory(memory, *ending); });
  const std::vector<ResultRow> cpus = RunAndKeep(database, std::string(kCpusSql)).value_or({}).rows;
  if (!cpus.empty())
    tell(kLastActivityKind, [&trace, cpus](const ResultRow&) { return DescribeCpus(trace, cpus); });
  return {end,
          {.id = "last_activity",
           .title = "What each CPU was doing last",
           .sql = kCpusSql,
           .is_main = cpus.size() > kMostCpusInWords}};
}

std::optional<std::string> FindCrashHeadline(const Observation& observation) {
  const std::string& kind = observation.kind;
  if (kind == kNoCrashKind) return "The boot ended with no crash";
  if (kind != kCrashKind && kind != kLastMemoryKind && kind != kLastActivityKind)
    return std::nullopt;
  const ResultRow& row = observation.facts;
  if (row.IsNull("message")) return "The machine went down with no panic";
  // Without its offset, which differs between builds.
  const std::string function = row.Text("function");
  if (!function.empty()) return "The kernel panicked in " + function.substr(0, function.find('+'));
  const std::string message = row.Text("message");
  return "The kernel panicked: " + message.substr(0, message.find_first_of(":!"));
}

}  // namespace tracerd
