// What kind of memory grew, and who took it. It is judged in analysis/memory/trends/growth.cc.

#include <fmt/format.h>

#include "analysis/report/finding.h"
#include "analysis/report/memory/growth_text.h"
#include "analysis/report/memory/owner_text.h"
#include "analysis/report/memory/sizes.h"
#include "base/strings.h"

namespace tracerd {
namespace {

using Verdict = CategoryChange::Verdict;

constexpr std::string_view kSql = R"(
select category,
  start_size as start_bytes,
  end_size as end_bytes,
  end_size - start_size as change_bytes,
  peak_size as peak_bytes,
  iif(has_fallen_back, owners_ts - trace_start(), null) as peaked_time,
  is_side_effect,
  is_lasting,
  exists (select 1 from metadata where name = 'page_sample_interval') as has_samples,
  exists (select 1 from system_memory where name = 'mem.per_cpu_free')
    and not exists (select 1 from metadata where name = 'chosen_cgroup') as has_all_free_pages,
  exists (select 1 from metadata where name = 'command_pid') as has_command,
  exists (select 1 from metadata where name in ('traced_pid', 'chosen_processes')) as is_of_some,
  exists (select 1 from metadata where name = 'page_samples_were_lost') as has_losses
from memory_change
where peak_size >= 1024 * 1024
order by category = 'free', peak_size desc
)";

constexpr std::string_view kOwnersSql = R"(
select category,
  case when category != 'anon' and owner.name is not null then owner.name
    when upid is null then '(no known owner)' end as name,
  kind,
  size as size_bytes,
  growth as growth_bytes,
  nullif(error, 0) as error_bytes,
  iif(processes > 1, null, upid) as upid,
  iif(processes > 1, program, display_name) as process,
  iif(processes > 1, null, pid) as pid,
  iif(processes > 1, processes, null) as processes,
  nullif(allocator, owner.name) as allocator,
  holders,
  coalesce(container, nullif(path, '/')) as cgroup,
  iif(upid is null, null, has_exited) as has_exited,
  is_only_holder,
  owner.name is null and upid is null as is_unexplained,
  allocator = owner.name as is_function,
  category not in ('anon', 'page_cache', 'tracer')
    and (growth >= 8 * 1024 * 1024 or size >= 64 * 1024 * 1024)
    and (coalesce(owner.name, upid) is not null or ts = trace_end()) as is_notable
from main_owner owner
  left join process using (upid)
  left join cgroup on cgroup.id = owner.cgroup_id
order by max(growth, size / 8) desc
)";

// Of one that fell back, the owners are those at its peak.
ResultRow TotalsOfOwners(const ResultRow& row) {
  const int64_t size = row.Number(row.IsNull("peaked_time") ? "end_bytes" : "peak_bytes");
  return {.cells = {{"size_bytes", size}, {"growth_bytes", size - row.Number("start_bytes")}}};
}

std::string PolledTypeOfLedger(uint32_t cgroup) { return cgroup == kNone ? "meminfo" : "cgroup"; }

ChartRequest ChartOfGrowth(const CategoryChange& change, uint32_t cgroup) {
  return {{.title = fmt::format("Growth of {}", CategoryInWords(change.category)),
           .unit = kBytes,
           .sql = fmt::format("select ts, category, size - {} from memory_ledger\n"
                              "where category = '{}'",
                              change.start_size, NameOf(change.category)),
           .color_names = {"anon", "shmem"},
           .polled_type = PolledTypeOfLedger(cgroup)}};
}

ChartRequest ChartOfUsedMemory(const TraceModel& trace, uint32_t cgroup) {
  return {{.title = cgroup == kNone ? "The machine's used memory"
                                    : fmt::format("The memory of {}",
                                                  trace.strings[trace.cgroups[cgroup].path]),
           .unit = kBytes,
           .sql = "select ts, category, max(size, 0) from memory_ledger where category != 'free'",
           .is_stacked = true,
           .color_names = {"anon", "shmem"},
           // What is seldom a loss goes on top, where it does not lift the rest.
           .top_names = {"shmem", "anon", "page_cache"},
           .polled_type = PolledTypeOfLedger(cgroup)}};
}

std::optional<std::string> NeedsPageSamples(const TraceModel& trace) {
  if (trace.memory.has_lost_samples)
    return "Events of sampled pages were lost: an owner may be shown with memory that it gave "
           "back.";
  if (trace.memory.samples_only_rises)
    return "Pages were sampled only while shared or kernel memory rose: the start of a rise, "
           "and all of a very quick or very slow one, may have no known taker.";
  if (trace.memory.sample_interval != 0) return std::nullopt;
  return "No page samples: who took memory that is in no process's RSS is not known.";
}

// What the recorder could not do.
std::optional<std::string> NeedsWholeInventories(const TraceModel& trace) {
  std::vector<std::string> notes;
  for (const MetadataRow& row : trace.metadata) {
    if (row.name == "memory_note") notes.push_back(row.text);
  }
  if (notes.empty()) return std::nullopt;
  return Join(notes, " ");
}

// Unless it is known to be a neighbour's.
bool MayBeCommands(const MemoryResults& memory, const CategoryChange& change) {
  if (!memory.trace.FindMetadataNumber("command_pid") || change.verdict == Verdict::kCache)
    return false;
  const Causes& causes = change.causes;
  const auto is_commands = [&](const MemoryOwner& owner) {
    const uint32_t upid = owner.upid != kNone ? owner.upid : owner.holders.front();
    return IsSubject(memory.window, upid) || memory.trace.processes[upid].is_kernel_thread;
  };
  return (causes.takers.empty() && causes.held.empty()) ||
         std::ranges::any_of(causes.takers, is_commands) ||
         std::ranges::any_of(causes.held, is_commands);
}

// Of cached files, only the locked ones are a loss.
int64_t BytesAtStake(const CategoryChange& change) {
  const bool is_locked =
      change.category == Category::kPageCache && change.verdict == Verdict::kLoss;
  return is_locked ? std::min(change.causes.locked, change.rise) : change.rise;
}

// With a command, the report leads with its total. What no RSS shows of it must not come after
// that.
std::vector<FindingRule> ListRules(const MemoryResults& memory) {
  struct Sort {
    const char* kind;
    Verdict verdict;
    Gravity gravity;
    int64_t weight;
  };
  constexpr Sort kSorts[] = {{"memory_growth", Verdict::kLoss, Gravity::kSerious, kWeightOfKept},
                             {"memory_peak", Verdict::kPeak, Gravity::kNotice, kWeightOfPassing},
                             {"memory_cache", Verdict::kCache, Gravity::kNotice, kWeightOfCache}};
  const auto change_of = [&memory](const ResultRow& row) -> auto& {
    return memory.FindChange(row.Text("category"));
  };
  std::vector<FindingRule> rules;
  for (const Sort& sort : kSorts) {
    for (const bool leads : {true, false}) {
      rules.push_back(
          {.kind = sort.kind,
           .gravity = leads ? Gravity::kAnswer : sort.gravity,
           .limit = 5,
           .applies =
               [=, &memory](const ResultRow& row) {
                 return change_of(row).verdict == sort.verdict &&
                        MayBeCommands(memory, change_of(row)) == leads;
               },
           .sentence = [=, &memory](
                           const ResultRow& row) { return DescribeGrowth(memory, change_of(row)); },
           .weight =
               [=](const ResultRow& row) { return BytesAtStake(change_of(row)) * sort.weight; },
           .chart =
               [=, &memory](const ResultRow& row) {
                 return ChartOfGrowth(change_of(row), memory.window.cgroup);
               }});
    }
  }
  return rules;
}

}  // namespace

Finding LedgerFinding(const MemoryResults& memory) {
  return {
      .id = "ledger",
      .title = "Memory by kind",
      .explanation = "Each byte is of one kind. Kinds that never reached 1 MiB are left out.",
      .column_notes =
          {{"size_bytes",
            "Open a kind to see its owners at the end or, if it fell back, at its peak."},
           {"error_bytes", "A size with an error is estimated from sampled pages."}},
      .sql = kSql,
      .details = {"The main owners of what is in no process's heap, at the end or at its peak",
                  kOwnersSql, TotalsOfOwners},
      .rules = ListRules(memory),
      .lead_chart = ChartOfUsedMemory(memory.trace, memory.window.cgroup),
      .needs = {NeedsWholeInventories, NeedsPageSamples},
  };
}

}  // namespace tracerd
