// What kind of memory grew, and who took it. The memory of processes is left to the findings about
// them, and cached files are no loss.

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "analysis/report/finding.h"
#include "analysis/report/memory/owner_text.h"
#include "analysis/report/memory/sizes.h"
#include "analysis/report/row_text.h"
#include "base/strings.h"

namespace tracerd {
namespace {

constexpr std::string_view kSql = R"(
with
change as (
  select *, iif(has_fallen_back, peak_size, end_size) - start_size as rise from memory_change),

-- Some kernel memory goes with other memory: tables with the pages that they map, and inodes with
-- the files that are read. This is how much of it the other's rise explains, at most.
companion(category, size) as (
  select 'page_tables', (select sum(peak_size - start_size) / 40 from change
                         where category in ('anon', 'shmem', 'page_cache'))
  union all
  select 'slab_reclaimable', (peak_size - start_size) / 4 from change where category = 'page_cache')

select category,
  start_size as start_bytes,
  end_size as end_bytes,
  end_size - start_size as change_bytes,
  peak_size as peak_bytes,
  iif(has_fallen_back, owners_ts - trace_start(), null) as peaked_time,
  rise <= coalesce(companion.size, 0) as is_side_effect,
  lasting_rise >= rise / 2 as is_lasting,
  exists (select 1 from metadata where name = 'page_sample_interval') as has_samples,
  exists (select 1 from counter_track where name = 'mem.per_cpu_free') as has_all_free_pages,
  exists (select 1 from metadata where name = 'command_pid') as has_command,
  exists (select 1 from metadata where name in ('traced_pid', 'chosen_processes')) as is_of_some,
  exists (select 1 from metadata where name = 'page_samples_were_lost') as has_losses
from change left join companion using (category)
where peak_size >= 1024 * 1024
order by category = 'free', peak_size desc
)";

constexpr std::string_view kOwnersSql = R"(
with
-- The processes of one program are one row, if there are more than three.
owner as (
  select memory_owner.*, owners_ts, process.program, process.display_name, process.pid,
    process.end_ts <= owners_ts as has_exited,
    iif(count(*) over (partition by memory_owner.category, program, allocator, kind,
                         iif(memory_owner.category = 'anon', null, memory_owner.name)) > 3,
        null, upid) as lone_upid
  from memory_change
    join memory_owner on memory_owner.ts = owners_ts and memory_owner.category = memory_change.category
    left join process using (upid)),

-- SQLite takes the other columns from the row with the maximum.
merged as (
  select category, iif(category = 'anon', null, name) as name, kind, allocator, lone_upid as upid,
    max(size), count(distinct upid) as processes,
    iif(count(distinct upid) > 1, program, display_name) as process,
    iif(count(distinct upid) > 1, null, pid) as pid,
    has_exited, is_only_holder, holders,
    iif(count(distinct cgroup_id) = 1, cgroup_id, null) as cgroup_id,
    sum(size) as size, sum(growth) as growth, sqrt(sum(1.0 * error * error)) as error
  from owner
  group by category, iif(category = 'anon', null, name), kind, allocator, program, lone_upid),

ranked as (
  select *, row_number() over (partition by category order by growth desc) as by_growth,
    row_number() over (partition by category order by size desc) as by_size
  from merged
  where size >= 512 * 1024)

select category,
  iif(name is null and process is null, '(no known owner)', name) as name,
  kind,
  size as size_bytes,
  growth as growth_bytes,
  nullif(error, 0) as error_bytes,
  upid,
  process,
  pid,
  iif(processes > 1, processes, null) as processes,
  nullif(allocator, name) as allocator,
  holders,
  coalesce(container, nullif(path, '/')) as cgroup,
  has_exited,
  is_only_holder,
  name is null and process is null as is_unexplained,
  allocator = name as is_function,
  category not in ('anon', 'page_cache', 'tracer')
    and (growth >= 8 * 1024 * 1024 or size >= 64 * 1024 * 1024)
    and (coalesce(name, process) is not null
      or category in (select category from memory_change where not has_fallen_back)) as is_notable
from ranked left join cgroup on cgroup.id = cgroup_id
where by_growth <= 10 or by_size <= 10
order by max(growth, size / 8) desc
)";

// A smaller rise is within what busy machines do all the time.
constexpr int64_t kLeastRise = 32 * kMebibyte;

bool HasFallenBack(const ResultRow& row) { return !row.IsNull("peaked_time"); }

int64_t RiseOf(const ResultRow& row) {
  return row.Number(HasFallenBack(row) ? "peak_bytes" : "end_bytes") - row.Number("start_bytes");
}

// What the rows with one description have gained together.
struct Part {
  std::string text;
  const ResultRow* largest = nullptr;
  int64_t growth = 0;
};

// The parts worth naming, largest first. Rows that `describe` has no words for are left out.
std::vector<Part> FindMainParts(const ResultRow& row, std::string (*describe)(const ResultRow&)) {
  constexpr size_t kMaxParts = 3;
  std::map<std::string, Part> by_text;
  for (const ResultRow& owner : row.details) {
    const std::string text = owner.Number("is_unexplained") != 0 ? "" : describe(owner);
    if (text.empty()) continue;
    Part& part = by_text.try_emplace(text, Part{text, &owner}).first->second;
    part.growth += owner.Number("growth_bytes");
  }
  std::vector<Part> parts;
  for (const auto& [text, part] : by_text) {
    if (part.growth >= RiseOf(row) / 8) parts.push_back(part);
  }
  std::ranges::stable_sort(parts, std::greater(), &Part::growth);
  if (parts.size() > kMaxParts) parts.resize(kMaxParts);
  return parts;
}

bool IsWhole(const ResultRow& row, const std::vector<Part>& parts) {
  return parts.size() == 1 && parts.front().growth >= RiseOf(row) / 4 * 3;
}

// One part that is nearly all of the rise needs no size.
std::string ListParts(const ResultRow& row, const std::vector<Part>& parts) {
  if (IsWhole(row, parts)) return parts.front().text;
  std::vector<std::string> texts;
  texts.reserve(parts.size());
  for (const Part& part : parts)
    texts.push_back(fmt::format("{} ({})", part.text, ShowSize(part.growth)));
  return ListInWords(texts);
}

int64_t ExplainedGrowth(const ResultRow& row) {
  int64_t growth = 0;
  for (const ResultRow& owner : row.details) {
    if (owner.Number("is_unexplained") == 0)
      growth += std::max<int64_t>(owner.Number("growth_bytes"), 0);
  }
  return growth;
}

int64_t RecordersGrowth(const ResultRow& row) {
  int64_t growth = 0;
  for (const ResultRow& owner : row.details) {
    if (owner.Text("process").starts_with("tracerd")) growth += owner.Number("growth_bytes");
  }
  return growth;
}

bool IsCache(const ResultRow& row) { return row.Text("category") == "slab_reclaimable"; }

bool HasRisen(const ResultRow& row) {
  constexpr std::string_view kToldElsewhere[] = {"free",   "anon",   "page_cache",
                                                 "dmabuf", "tracer", "swap_cache"};
  if (std::ranges::count(kToldElsewhere, row.Text("category")) != 0) return false;
  // Reading /proc fills the kernel's caches.
  const int64_t rise = RiseOf(row) - (IsCache(row) ? RecordersGrowth(row) : 0);
  if (rise < (IsCache(row) ? 2 : 1) * kLeastRise || row.Number("is_side_effect") != 0) return false;

  // What no counter explains also moves while pages are on their way between two lists.
  const bool may_be_noise =
      row.Text("category") == "unaccounted" &&
      (row.Number("has_all_free_pages") == 0 || row.Number("is_lasting") == 0);
  const bool needs_owners = may_be_noise || row.Number("is_of_some") != 0;
  return !needs_owners || ExplainedGrowth(row) >= rise / 2;
}

// The kernel fills its caches whenever files are used. Names that were not found are another
// matter.
bool IsMereCache(const ResultRow& row) {
  const std::vector<Part> things = FindMainParts(row, DescribeThing);
  return IsCache(row) && (things.empty() || things.front().text != "negative dentries");
}

bool IsLoss(const ResultRow& row) {
  return HasRisen(row) && !HasFallenBack(row) && !IsMereCache(row);
}
bool IsGrownCache(const ResultRow& row) {
  return HasRisen(row) && !HasFallenBack(row) && IsMereCache(row);
}
bool IsPeak(const ResultRow& row) {
  return HasRisen(row) && HasFallenBack(row) && !IsMereCache(row);
}

// A thing's name, unless it is only the function that allocated it.
std::string NameThing(const ResultRow& owner) {
  const bool is_function =
      owner.Number("is_function") != 0 || owner.Text("kind") == "vmalloc caller";
  return is_function ? "" : DescribeThing(owner);
}

std::string NameFunction(const ResultRow& owner) {
  if (NameThing(owner).empty()) return owner.Text("name");
  // What fills the cache of dentries or of inodes goes without saying.
  return owner.Text("category") == "slab_reclaimable" ? "" : owner.Text("allocator");
}

std::string NameTaker(const ResultRow& owner) {
  return owner.Number("is_only_holder") != 0 ? "" : DescribeTaker(owner);
}

std::string NameHolders(const ResultRow& owner) {
  return owner.IsNull("holders") ? "" : DescribeThing(owner) + '\n' + owner.Text("holders");
}

std::string NameCgroup(const ResultRow& owner) { return owner.Text("cgroup"); }

// These categories are one thing each, so its name would add nothing.
bool IsOneThing(const std::string& category) {
  constexpr std::string_view kCategories[] = {"page_tables",   "hugetlb", "sockets",
                                              "kernel_stacks", "zram",    "zswap"};
  return std::ranges::count(kCategories, category) != 0;
}

// What has grown, and whether that says what it is made of. Pipes are better known than their
// category.
std::pair<std::string, bool> NameSubject(const ResultRow& row, const std::vector<Part>& things) {
  const std::string category = row.Text("category");
  if (category == "unaccounted" && IsWhole(row, things)) return {things.front().text, true};
  return {std::string(CategoryInWords(category)), IsOneThing(category)};
}

std::string Capitalized(std::string text) {
  text[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
  return text;
}

std::string DescribeRise(const ResultRow& row) {
  const std::vector<Part> things = FindMainParts(row, NameThing);
  const auto [subject, names_things] = NameSubject(row, things);
  std::string text = fmt::format("{} grew by {}", Capitalized(subject), ShowSize(RiseOf(row)));
  if (HasFallenBack(row)) text += fmt::format(" until {}", ShowValue(row, "peaked_time"));
  if (!things.empty() && !names_things)
    text += (row.Text("category").starts_with("slab") ? ", in " : ": ") + ListParts(row, things);
  return text + ".";
}

std::string DescribeTakers(const ResultRow& row) {
  const std::vector<Part> functions = FindMainParts(row, NameFunction);
  const std::vector<Part> takers = FindMainParts(row, NameTaker);
  if (functions.empty() && takers.empty()) return "";
  const bool is_plural = NameSubject(row, FindMainParts(row, NameThing)).first.ends_with('s');
  std::string text = is_plural ? " They were allocated by " : " It was allocated by ";
  if (row.Text("category") == "shmem") text = " It was written by ";
  if (!takers.empty() && takers.front().largest->Text("name") == "swapped pages")
    text = " It holds the swapped pages of ";
  if (!functions.empty())
    text += ListParts(row, functions) + (takers.empty() ? "" : ", on behalf of ");
  if (!takers.empty()) text += ListParts(row, takers);
  if (const std::vector<Part> cgroups = FindMainParts(row, NameCgroup); IsWhole(row, cgroups))
    text += (takers.size() > 1 ? ", all in " : ", in ") + cgroups.front().text;
  return text + ".";
}

std::string DescribeHolders(const ResultRow& row) {
  const std::vector<Part> held = FindMainParts(row, NameHolders);
  std::string text;
  for (const Part& part : held) {
    const ResultRow& owner = *part.largest;
    const bool is_taker = IsWhole(row, held) && owner.Text("holders") == NameTaker(owner);
    const std::string thing = DescribeThing(owner);
    // A path keeps its case.
    const std::string subject = IsWhole(row, held)          ? "The memory"
                                : thing.starts_with("the ") ? Capitalized(thing)
                                                            : thing;
    text += fmt::format(" {} {} held by {}.", subject, HasFallenBack(row) ? "was" : "is still",
                        is_taker ? "that process" : owner.Text("holders"));
  }
  return text;
}

std::string DescribeDoubts(const ResultRow& row) {
  const int64_t unexplained = RiseOf(row) - ExplainedGrowth(row);
  if (unexplained < RiseOf(row) / 4) {
    return row.Number("has_losses") != 0 ? " Events were lost, so an owner may be wrong." : "";
  }
  if (row.Number("has_samples") != 0) {
    if (ExplainedGrowth(row) < kMebibyte) return " No owner is known.";
    return fmt::format(" No owner is known of {}.", ShowSize(unexplained));
  }
  return " To learn whose it is, record with `tracerd memory` and sample pages.";
}

std::string DescribeGrowth(const ResultRow& row) {
  std::string text =
      DescribeRise(row) + DescribeTakers(row) + DescribeHolders(row) + DescribeDoubts(row);
  if (HasFallenBack(row)) text += " Most of it was given back.";
  if (IsCache(row)) text += " The kernel can drop it when memory is short.";
  return text;
}

ChartRequest ChartOfGrowth(const ResultRow& row) {
  return {.title = fmt::format("Growth of {}", CategoryInWords(row.Text("category"))),
          .unit = kBytes,
          .points_sql = fmt::format("select ts, category, size - {} from memory_ledger\n"
                                    "where category = '{}'",
                                    row.Number("start_bytes"), row.Text("category")),
          .color_names = {"anon", "shmem"}};
}

ChartRequest ChartOfUsedMemory(const TraceModel& trace) {
  const uint32_t cgroup = trace.focus.cgroup;
  return {.title = cgroup == kNone
                       ? "The machine's used memory"
                       : fmt::format("The memory of {}", trace.strings[trace.cgroups[cgroup].path]),
          .unit = kBytes,
          .points_sql = R"(
-- What is seldom a loss goes on top, where it does not lift the rest.
select ts, category, max(size, 0) from memory_ledger
where category != 'free'
order by ts, category = 'page_cache', category = 'anon', category = 'shmem')",
          .is_stacked = true,
          .color_names = {"anon", "shmem"}};
}

std::optional<std::string> NeedsPageSamples(const TraceModel& trace) {
  if (trace.memory.has_lost_samples)
    return "Events of sampled pages were lost: an owner may be shown with memory that it gave "
           "back.";
  if (trace.memory.sample_interval != 0) return std::nullopt;
  return "No page samples: who took memory that is in no process's RSS is not known.";
}

std::optional<std::string> NeedsWholeInventories(const TraceModel& trace) {
  std::vector<std::string> notes;
  for (const MetadataRow& row : trace.metadata) {
    if (row.name == "memory_note") notes.push_back(row.text);
  }
  if (notes.empty()) return std::nullopt;
  return Join(notes, " ");
}

// With a command, the report leads with its total. What no RSS shows must not come after that.
FindingRule RuleFor(const char* kind, Gravity gravity, bool (*applies)(const ResultRow&)) {
  return {.kind = kind,
          .gravity = gravity,
          .limit = 5,
          .applies =
              [=](const ResultRow& row) {
                return applies(row) &&
                       (gravity != Gravity::kAnswer || row.Number("has_command") != 0);
              },
          .repeats =
              [](const ResultRow& row, const Observation& earlier) {
                return earlier.kind.starts_with("memory_") &&
                       earlier.facts.Text("category") == row.Text("category");
              },
          .sentence = DescribeGrowth,
          .weight = RiseOf,
          .chart = ChartOfGrowth};
}

}  // namespace

Finding LedgerFinding() {
  return {
      .id = "ledger",
      .title = "Memory by kind",
      .explanation =
          "Each byte is of one kind. Open a kind to see its owners at the end or, if it fell back, "
          "at its peak. A size with an error is estimated from sampled pages.",
      .sql = kSql,
      .details = {"The main owners of what is in no process's heap, at the end or at its peak",
                  kOwnersSql},
      .rules = {RuleFor("memory_growth", Gravity::kAnswer, IsLoss),
                RuleFor("memory_peak", Gravity::kAnswer, IsPeak),
                RuleFor("memory_growth", Gravity::kSerious, IsLoss),
                RuleFor("memory_peak", Gravity::kNotice, IsPeak),
                RuleFor("memory_cache", Gravity::kNotice, IsGrownCache)},
      .lead_chart = ChartOfUsedMemory,
      .needs = {NeedsPageSamples, NeedsWholeInventories},
  };
}

}  // namespace tracerd
