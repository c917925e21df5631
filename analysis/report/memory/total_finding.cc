// What the recorded command, or the chosen processes, took in all: the peak of their total, when it
// came, and which programs made it up. A thousand small children are one row.

#include <fmt/format.h>

#include "analysis/report/finding.h"
#include "analysis/report/memory/diff.h"
#include "analysis/report/memory/sizes.h"
#include "analysis/report/row_text.h"
#include "analysis/sql/memory_names.h"
#include "base/strings.h"

namespace tracerd {
namespace {

constexpr std::string_view kSql = R"(
with
total as (
  select sum(size_at_total_peak) as size, total_peak_ts as ts,
    sum(processes_at_total_peak) as processes_then,
    sum(processes) filter (where program != '(before exec)') as processes,
    max(largest_size) as largest_size,
    max(total_peak_of_processes) as certain_size
  from program_memory
  group by total_peak_ts),

-- Whose total it is. With --pid, a command only times the recording.
subject(name) as (
  select coalesce(
    (select str_value from metadata where name = 'chosen_processes'),
    (select 'pid ' || group_concat(int_value, ', ') from metadata
     where name = 'traced_pid'
       and int_value not in (select int_value from metadata where name = 'command_pid')),
    (select iif(length(str_value) > 50, substr(str_value, 1, 50) || '...', str_value)
     from metadata where name = 'command_name'))),

-- Every child holds a little between its fork and its exec.
largest_program as (
  select * from program_memory
  where program != '(before exec)' or peak_size >= 1024 * 1024
  order by max(size_at_total_peak, peak_size / 2) desc
  limit 15)

select '(total)' as program,
  size as share_bytes,
  100 as percent,
  processes_then,
  size as own_peak_bytes,
  ts - trace_start() as at_time,
  processes as processes_in_all,
  largest_size as largest_process_bytes,
  replace(subject.name, char(10), ' ') as commands,
  nullif(certain_size, size) as without_tmpfs_bytes
from total, subject
union all
select * from (
  select program, size_at_total_peak, 100.0 * size_at_total_peak / total.size,
    processes_at_total_peak, peak_size, peak_ts - trace_start(), largest_program.processes,
    largest_program.largest_size, commands_at_total_peak, null
  from largest_program, total
  order by size_at_total_peak desc, peak_size desc)
union all
select '(others)', sum(size_at_total_peak), 100.0 * sum(size_at_total_peak) / total.size,
  sum(processes_at_total_peak), null, null, sum(other.processes), max(other.largest_size), null, null
from program_memory other, total
where program not in (select program from largest_program)
group by total.size
having sum(size_at_total_peak) * 200 >= total.size and total.size > 0
)";

// As in the query, for the programs that it has no room for.
constexpr std::string_view kOthersRow = "(others)";

bool HasSubject(const Window& window) {
  // A cgroup has a total of its own, which the kernel keeps.
  if (window.cgroup != kNone && window.chosen.empty()) return false;
  return !window.processes.empty() || !window.recorded_tree.empty();
}

bool IsTotal(const ResultRow& row) { return row.Text("program") == kTotalRow; }

// "2 processes", or "2 of its 38 processes" if they did not all run at once.
std::string CountProcesses(const ResultRow& row) {
  const int64_t then = row.Number("processes_then");
  const int64_t in_all = row.Number("processes_in_all");
  if (in_all <= then) return FormatCount(then, "process", "processes");
  return fmt::format("{} of its {}", FormatCount(then),
                     FormatCount(in_all, "process", "processes"));
}

std::string DescribeTotal(const MemoryResults& memory, const ResultRow& row) {
  const int64_t unseen_copies = memory.summary.unseen_copies.most;
  const std::string subject = row.Text("commands");
  const bool is_certain = row.IsNull("without_tmpfs_bytes");
  const std::string certain_part = is_certain ? ""
                                              : fmt::format(" The processes alone peaked at {}.",
                                                            ShowValue(row, "without_tmpfs_bytes"));
  const std::string copies =
      unseen_copies < kNotableBytes
          ? ""
          : fmt::format(
                " It may have been up to {} more: forked children can copy what they have "
                "inherited, and end before a poll sees it.",
                ShowSize(unseen_copies));
  const char* const between_polls =
      memory.trace.has_rss_events() ? "" : " It may have been higher between two polls.";
  return fmt::format("The total of {} peaked at {}{}, at {}, with {} running.{}{}{}",
                     subject.empty() ? "the command" : "`" + subject + "`",
                     is_certain ? "" : "up to ", ShowValue(row, "share_bytes"),
                     DescribeMoment(memory, memory.summary.total.peak_ts), CountProcesses(row),
                     certain_part, copies, between_polls);
}

std::vector<ChartMark> MarkTotal(const ResultRow& row) {
  return {{row.Number("at_time"), "peak of the total"}};
}

ChartRequest ChartOfPrograms(const TraceModel& trace) {
  return {{.title = "The programs in the total",
           .unit = kBytes,
           .sql = R"(
select ts, program, change from memory_share join process using (upid)
where is_in_total
order by memory_share.id)",
           .is_stacked = true,
           .has_changes = true,
           .polled_type = PolledTypeOfProcesses(trace)}};
}

// What makes the total uncertain is told however small it is.
bool IsLargePart(const ResultRow& row) {
  if (row.Text("program") == kUnmappedShmem) return row.Number("share_bytes") > 0;
  return !IsTotal(row) && row.Text("program") != kOthersRow && row.Number("percent") >= 10;
}

// Where one process is the whole, there is nothing to add.
bool IsAllThereIs(const ResultRow& row, const Observation& earlier) {
  return earlier.kind == "total" && earlier.facts.Number("processes_in_all") == 1 &&
         row.Number("percent") == 100 && row.Text("program") != kUnmappedShmem;
}

std::string DescribePart(const ResultRow& row) {
  const std::string program = row.Text("program");
  const std::string share = ShowValue(row, "share_bytes");
  if (program == kUnmappedShmem)
    return fmt::format(
        "{} of that was shared memory that these processes had not mapped, such as tmpfs files or "
        "memfds. It appeared on the machine meanwhile, and may be another program's.",
        share);
  if (program == kBeforeExec)
    return fmt::format("{} of that was in programs that then ran another with exec.", share);
  const std::string commands = row.Text("commands");
  return fmt::format("{} of that was {}, in {}{}.", share, program, CountProcesses(row),
                     commands.empty() ? "" : " (" + commands + ")");
}

std::optional<std::string> NeedsCommandToSucceed(const TraceModel& trace) {
  const int64_t status = trace.FindMetadataNumber("command_exit_status").value_or(0);
  if (status == 0) return std::nullopt;
  return fmt::format("The command failed with status {}: a whole run may take more.", status);
}

}  // namespace

Finding TotalFinding(const MemoryResults& memory) {
  return {
      .id = "total",
      .title = "Programs at the peak of the total",
      .explanation =
          "Anonymous, shared and swapped memory, with each page counted once. A program's own "
          "peak is that of all its processes that ran at once.",
      .sql = kSql,
      .is_wanted = HasSubject(memory.window),
      .rules = {{.kind = "total",
                 .gravity = Gravity::kAnswer,
                 .applies = IsTotal,
                 .sentence = [&memory](const ResultRow& row) { return DescribeTotal(memory, row); },
                 .marks = MarkTotal,
                 .chart = [&memory](const ResultRow&) { return ChartOfPrograms(memory.trace); }},
                {.kind = "part_of_total",
                 .gravity = Gravity::kAnswer,
                 .limit = 3,
                 .applies = IsLargePart,
                 .repeats = IsAllThereIs,
                 .sentence = DescribePart}},
      .needs = {NeedsCommandToSucceed},
  };
}

}  // namespace tracerd
