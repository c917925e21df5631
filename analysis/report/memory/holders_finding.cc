// Who holds the memory, whatever its age. It is judged in analysis/memory/holders/.

#include "analysis/report/memory/holders_finding.h"

#include <fmt/format.h>

#include "analysis/memory/thresholds.h"
#include "analysis/report/memory/code_text.h"
#include "analysis/report/memory/owner_text.h"
#include "analysis/sql/holder_names.h"
#include "base/strings.h"

namespace tracerd {
namespace {

constexpr std::string_view kSql = R"(
select rank as holder_id,
  name as holder,
  size as size_bytes,
  nullif(error, 0) as error_bytes,
  description as what,
  coalesce(container, nullif(path, '/')) as cgroup,
  upid,
  error is null or error > size / 50 as is_estimate,
  droppable_size > size / 2 as is_droppable
from memory_holder left join cgroup on cgroup.id = cgroup_id
order by rank
)";

constexpr std::string_view kPartsSql = R"(
select rank as holder_id,
  name as part,
  category,
  size as size_bytes,
  dirty_size as dirty_bytes,
  writeback_size as writeback_bytes,
  mapped_size as mapped_bytes,
  active_size as active_bytes,
  holders,
  false as is_notable
from holder_part
where rank <= 100
)";

// One that is seldom meant is the news, even beside a larger heap.
const MemoryOwner& FindTellingPart(const Holder& holder) {
  const auto unmeant = std::ranges::find_if(holder.parts, [](const MemoryOwner& part) {
    return IsSeldomMeant(part) && part.size >= kLeastHolderFinding;
  });
  return unmeant != holder.parts.end() ? *unmeant : holder.main_part();
}

std::string DescribeProgram(const TraceModel& trace, const Holder& holder,
                            const std::string& size) {
  const std::string subject =
      holder.processes > 1
          ? fmt::format("{} of {} hold", FormatCount(holder.processes, "process", "processes"),
                        trace.ProgramOf(holder.upid))
          : NameOf(trace, holder) + " holds";
  const MemoryOwner& part = FindTellingPart(holder);
  const std::string what = part.kind != Thing::kHeap ? DescribePart(part)
                           : holder.processes > 1    ? "their heaps"
                                                     : "its heap";
  if (part.size >= holder.size / 10 * 9) return fmt::format("{} {}, in {}.", subject, size, what);
  return fmt::format("{} {}, {} of it in {}.", subject, size, FormatBytes(part.size), what);
}

// After a space. Empty if there is none, or if a larger holder's finding has given it.
std::string AdviseOnHolder(const MemoryResults& memory, const Holder& holder) {
  const TraceModel& trace = memory.trace;
  const MemoryOwner& part = FindTellingPart(holder);
  if (part.kind == Thing::kHeap) {
    const bool has_runtime = FindRuntimeOfProcess(trace, holder.upid) != nullptr;
    if (has_runtime || !trace.stacks.sites.empty()) return AdviseOnHeap(trace, holder.upid);
  }
  const std::string_view advice = AdviseOn(part);
  const Holder* const first = memory.summary.holders.data();
  const bool was_given = std::any_of(first, &holder, [&](const Holder& larger) {
    return larger.matters && FindRuntimeOfProcess(trace, larger.upid) == nullptr &&
           AdviseOn(FindTellingPart(larger)) == advice;
  });
  return advice.empty() || was_given ? "" : fmt::format(" {}", advice);
}

const Holder& HolderOf(const MemoryResults& memory, const ResultRow& row) {
  return memory.summary.holders[row.Number("holder_id") - 1];
}

ResultRow TotalsOfParts(const ResultRow& row) {
  return {.cells = {{"size_bytes", row.Number("size_bytes")}}};
}

std::string DescribeHolding(const MemoryResults& memory, const ResultRow& row) {
  const TraceModel& trace = memory.trace;
  const Holder& holder = HolderOf(memory, row);
  const std::string size =
      (row.Number("is_estimate") != 0 ? "about " : "") + FormatBytes(holder.size);
  const std::string text = holder.is_program()
                               ? DescribeProgram(trace, holder, size)
                               : fmt::format("{} is in {}: {}.", Capitalized(size),
                                             NameOf(trace, holder), DescribeHolder(trace, holder));
  return text + AdviseOnHolder(memory, holder);
}

// Those that are seldom meant have a limit of their own, so that large heaps do not hide them.
std::vector<FindingRule> RulesFor(const MemoryResults& memory, Gravity gravity, size_t limit,
                                  const std::function<bool(const Holder&)>& is_news) {
  const auto rule_for = [&](bool is_seldom_meant) -> FindingRule {
    return {.kind = "holder",
            .gravity = gravity,
            .limit = limit,
            .applies =
                [=, &memory](const ResultRow& row) {
                  const Holder& holder = HolderOf(memory, row);
                  return holder.matters && is_news(holder) &&
                         IsSeldomMeant(FindTellingPart(holder)) == is_seldom_meant;
                },
            .sentence = [&memory](const ResultRow& row) { return DescribeHolding(memory, row); },
            .weight = [](const ResultRow& row) { return row.Number("size_bytes"); }};
  };
  return {rule_for(true), rule_for(false)};
}

}  // namespace

Finding PresentHoldersFinding(const MemoryResults& memory) {
  return {.id = "holders",
          .title = "Largest holders",
          .explanation =
              "Each byte has one holder. A program has all that goes when it ends, with shared "
              "pages counted once.",
          .column_notes = {{"part", "Open one to see its parts."}},
          .sql = kSql,
          .row_limit = {100, "holders"},
          .details = {"Their parts", kPartsSql, TotalsOfParts},
          .rules = RulesFor(memory, Gravity::kNotice, 4, [](const Holder&) { return true; })};
}

Finding HoldersFinding(const MemoryResults& memory) {
  Finding finding = PresentHoldersFinding(memory);
  finding.title = "Largest holders at the end";
  finding.is_main = true;
  // Without inventories it would only repeat the list of processes.
  finding.is_wanted = !memory.trace.memory.items.empty();
  // What has grown has findings of its own, and a recording of some processes is about those.
  finding.rules = RulesFor(memory, Gravity::kBackground, 3, [&memory](const Holder& holder) {
    return holder.growth < holder.size / 2 && memory.window.recorded_tree.empty();
  });
  return finding;
}

}  // namespace tracerd
