// The cgroups that used most, their processes, and those that are close to their limits or suffer
// there.

#include <fmt/format.h>

#include "analysis/report/finding.h"
#include "analysis/report/memory/owner_text.h"
#include "analysis/report/memory/sizes.h"
#include "analysis/report/row_text.h"
#include "analysis/sql/holder_names.h"
#include "base/strings.h"

namespace tracerd {
namespace {

using Distress = CgroupMemory::Distress;

constexpr std::string_view kSql = R"(
select cgroup_id,
  path as cgroup,
  container_name(path, container) as container,
  end_size as end_bytes,
  end_size - start_size as change_bytes,
  peak_size as peak_bytes,
  nullif(limit_size, 0) as limit_bytes,
  anon_size as anon_bytes,
  file_size - coalesce(shmem_size, 0) as cache_bytes,
  shmem_size as shmem_bytes,
  kernel_size as kernel_bytes,
  nullif(times_at_limit, 0) as times_at_limit,
  nullif(kills, 0) as kills,
  iif(stalled_us >= 1000, stalled_us * 1000, null) as stalled_dur
from cgroup_memory memory join cgroup on cgroup.id = cgroup_id
where (peak_size >= 1024 * 1024 or memory.kills > 0) and (path != '/' or limit_size > 0)
order by memory.kills > 0 desc, is_in_distress desc, is_nearly_full desc, max(change_bytes, peak_size / 8) desc
)";

constexpr std::string_view kProcessesSql = R"(
select path as cgroup,
  upid,
  display_name as process,
  pid,
  peak_own_rss as peak_bytes,
  end_size - start_size as growth_bytes,
  iif(end_size - start_size > peak_own_rss, peak_size, null) as peak_with_shared_and_swap_bytes,
  pattern,
  fate,
  process.cgroup_id = cgroup.id and peak_own_rss >= 16 * 1024 * 1024 as is_notable
from cgroup_process member
  cross join process_memory using (upid)
  cross join process using (upid)
  join cgroup on cgroup.id = member.cgroup_id
order by peak_own_rss desc, upid
)";

// A kill at its limit has said as much.
bool IsWorthTelling(const MemoryResults& memory, const CgroupMemory& cgroup) {
  return cgroup.IsNearlyFull() && cgroup.FindDistress() == Distress::kNone &&
         std::ranges::count(memory.kills, cgroup.cgroup, &Kill::cgroup) == 0;
}

std::string DescribeNearlyFull(const TraceModel& trace, const CgroupMemory& cgroup) {
  return fmt::format("{} ended close to its {} limit: it held {}, without cached files.",
                     NameCgroup(trace, cgroup.cgroup), ShowSize(cgroup.last[CgroupFigure::kLimit]),
                     ShowSize(cgroup.HeldSize()));
}

// "for 17.0 s of 20.0 s", or empty.
std::string DescribeStall(const CgroupMemory& cgroup) {
  const int64_t stalled = cgroup.stalled_us * 1000;
  if (stalled < kLeastCgroupStall) return "";
  return fmt::format(" It was stalled for {} of {}.", FormatDuration(stalled),
                     FormatDuration(std::max(cgroup.last.ts - cgroup.first_ts, stalled)));
}

// The largest that is in there.
std::string DescribeMainHolder(const MemoryResults& memory, const CgroupMemory& cgroup) {
  const auto holder = std::ranges::find_if(memory.summary.holders, [&](const Holder& each) {
    return memory.trace.IsInCgroup(each.cgroup, cgroup.cgroup) &&
           each.size >= cgroup.at_limit[CgroupFigure::kUsage] / 4;
  });
  if (holder == memory.summary.holders.end()) return "";
  return fmt::format(" Its largest holder is {}, with {} in RAM.", NameOf(memory.trace, *holder),
                     ShowSize(holder->size));
}

std::string DescribeDistress(const MemoryResults& memory, const CgroupMemory& cgroup) {
  const CgroupPoll& poll = cgroup.at_limit;
  const bool is_high = cgroup.times_at_high > 0 && poll[CgroupFigure::kHighLimit] != 0;
  const std::string name = NameCgroup(memory.trace, cgroup.cgroup);
  const std::string limit = is_high ? "memory.high of " + ShowSize(poll[CgroupFigure::kHighLimit])
                                    : "limit of " + ShowSize(poll[CgroupFigure::kLimit]);
  std::string text;
  if (cgroup.FindDistress() == Distress::kThrashing) {
    text =
        fmt::format("{} thrashes its cache at its {}: it read {} again that had just been dropped.",
                    name, limit, ShowSize(cgroup.refaulted));
  } else if (cgroup.FindDistress() == Distress::kSwapping) {
    text = fmt::format("{} lives in swap at its {}: {} is in swap.", name, limit,
                       ShowSize(poll[CgroupFigure::kSwap]));
    if (cgroup.swapped_in >= kMebibyte)
      text += fmt::format(" It read {} back.", ShowSize(cgroup.swapped_in));
  } else {
    text = fmt::format("{} is throttled at its {}: it holds {} that cannot be reclaimed at once.",
                       name, limit,
                       ShowSize(poll[CgroupFigure::kUsage] -
                                poll.Reclaimable().value_or(poll[CgroupFigure::kFile] -
                                                            poll[CgroupFigure::kShmem])));
  }
  return text + DescribeStall(cgroup) + DescribeMainHolder(memory, cgroup) +
         " Raise the limit, or make it need less.";
}

}  // namespace

Finding CgroupsFinding(const MemoryResults& memory) {
  const auto cgroup_of = [&memory](const ResultRow& row) -> auto& {
    return *std::ranges::find(memory.summary.cgroups, row.Number("cgroup_id"),
                              &CgroupMemory::cgroup);
  };
  const auto chart = [&memory](const ResultRow& row) {
    return ChartOfSizes(memory.trace, row.Text("cgroup"), "cgroup", row.Number("cgroup_id"),
                        {"memory.usage", "memory.limit", "memory.high_limit"});
  };
  return {
      .id = "cgroups",
      .title = "Cgroups",
      .explanation = "Each includes those below it.",
      .column_notes = {{"process", "Open one to see its largest processes, ten at most."},
                       {"peak_with_shared_and_swap_bytes",
                        "A process's peak leaves out swap and the shared pages that are counted "
                        "for another. Its growth has both, so it can be larger."}},
      .sql = kSql,
      .row_limit = {20, "cgroups"},
      .details = {"Their largest processes", kProcessesSql},
      .rules =
          {{.kind = "cgroup_distress",
            .gravity = Gravity::kSerious,
            .limit = 3,
            .applies =
                [=](const ResultRow& row) {
                  return cgroup_of(row).FindDistress() != Distress::kNone;
                },
            .sentence =
                [=, &memory](const ResultRow& row) {
                  return DescribeDistress(memory, cgroup_of(row));
                },
            .weight =
                [=](const ResultRow& row) { return cgroup_of(row).peak_size * kWeightOfStall; },
            .chart = chart},
           {.kind = "cgroup_full",
            .gravity = Gravity::kWarning,
            .limit = 3,
            .applies = [=, &memory](
                           const ResultRow& row) { return IsWorthTelling(memory, cgroup_of(row)); },
            .sentence =
                [=, &memory](const ResultRow& row) {
                  return DescribeNearlyFull(memory.trace, cgroup_of(row));
                },
            .weight =
                [=](const ResultRow& row) { return cgroup_of(row).HeldSize() * kWeightOfPassing; },
            .chart = chart}},
  };
}

}  // namespace tracerd
