#include "analysis/report/memory/code_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "base/strings.h"
#include "protos/runtimes.h"
#include "protos/trace_format.h"

namespace tracerd {
namespace {

constexpr std::string_view kSql = R"(
with
-- First touches in a heap do not tell what is kept, so their code goes unnamed.
by_caller as (
  select upid, kind, heap_name glob 'pages.heap*' as is_in_heap, heap_name,
    case when heap_name = 'pages.heap' then '(in its malloc heap)'
      when heap_name glob 'pages.heap*' then '(in the heap of its runtime)'
      else stack_code(callsite_id) end as code,
    iif(heap_name glob 'pages.heap*', null, stack_caller(callsite_id)) as caller,
    sum(size) as size, sum(growth) as growth, sum(size_at_peak) as size_at_peak,
    sum(1.0 * error * error) as variance
  from memory_site
  group by upid, kind, is_in_heap, code, caller),

-- SQLite takes the caller from the row with the maximum.
by_code as (
  select upid, kind, is_in_heap, code, heap_name,
    iif(max(size + size_at_peak) * 2 >= sum(size + size_at_peak), caller, null) as caller,
    sum(size) as size, sum(growth) as growth, sum(size_at_peak) as size_at_peak, sqrt(sum(variance)) as error
  from by_caller
  group by upid, kind, is_in_heap, code),

ranked as (
  select *, row_number() over (partition by upid order by growth desc) as by_growth,
    row_number() over (partition by upid order by size_at_peak desc) as by_peak
  from by_code
  where not (heap_name = 'pages.heap' and upid in (select upid from by_code where kind = 'heap')))

select {}, kind, code, caller, size as held_bytes, growth as growth_bytes,
  size_at_peak as at_peak_bytes, nullif(error, 0) as error_bytes, is_in_heap, heap_name as heap_id,
  size + size_at_peak >= 512 * 1024 and (kind != 'pages' or growth >= 8 * 1024 * 1024) as is_notable
from ranked left join process using (upid)
where by_growth <= 10 or by_peak <= 10
order by max(growth, size_at_peak) desc, growth desc
)";

// A handful of samples accuses nobody, and nor does a stack that is not known.
bool IsKnown(const ResultRow& place, const CodeQuestion& question) {
  const std::string code = place.Text("code");
  const bool is_sure = place.Number("error_bytes") <= place.Number(question.column) / 3;
  return is_sure && code != kNoStack && code != kOtherStacks && code != kTruncatedStack;
}

struct Part {
  const ResultRow* place = nullptr;
  int64_t size = 0;
};

std::string NameOf(const Part& part) {
  const ResultRow& place = *part.place;
  return place.Text("code") + (place.IsNull("caller") ? "" : ", called by " + place.Text("caller"));
}

// The largest first.
std::vector<Part> FindMainParts(const std::vector<ResultRow>& places,
                                const CodeQuestion& question) {
  constexpr size_t kMostParts = 3;
  std::vector<Part> parts;
  for (const ResultRow& place : places) {
    const int64_t size = place.Number(question.column);
    if (size > 0 && size >= question.size / 8 && IsKnown(place, question) &&
        place.Number("is_in_heap") == 0)
      parts.push_back({&place, size});
  }
  std::ranges::stable_sort(parts, std::greater(), &Part::size);
  // A block that has a mapping of its own is both allocated and touched, and must not count twice.
  std::vector<Part> told;
  int64_t told_size = 0;
  for (const Part& part : parts) {
    const bool is_of_other_kind =
        !told.empty() && part.place->Text("kind") != told.front().place->Text("kind");
    if (told.size() == kMostParts ||
        (is_of_other_kind && told_size + part.size > question.size + question.size / 8))
      continue;
    told.push_back(part);
    told_size += part.size;
  }
  return told;
}

std::string DescribeParts(const std::vector<Part>& parts, const CodeQuestion& question) {
  const Part& first = parts.front();
  const char* const verb = question.is_past ? "was" : "is";
  const char* const still = question.column == kPeakColumn ? "" : " still";
  std::string text;
  if (first.size <= question.size + question.size / 4) {
    text =
        fmt::format(" {} of it {}{} held from {}.",
                    FormatBytes(std::min(first.size, question.size)), verb, still, NameOf(first));
    // The table and the flame graph have that figure.
    if (first.size > question.size && FormatBytes(first.size) != FormatBytes(question.size))
      text += fmt::format(" The samples put it at {}.", FormatBytes(first.size));
  } else {
    text = fmt::format(
        " {} {}{} held from {}, which is more than it grew: pages take memory only once they are "
        "touched.",
        FormatBytes(first.size), verb, still, NameOf(first));
  }
  for (const Part& part : std::span(parts).subspan(1))
    text += fmt::format(" Another {} {} from {}.", FormatBytes(part.size), verb, NameOf(part));
  if (first.place->Text("kind") == "pages")
    text += " That is the code that first touched the pages.";
  // Code that a program has made has no debug file.
  const std::string code = first.place->Text("code");
  if (code.find("+0x") != std::string::npos && !code.starts_with("[jit]"))
    text += " To name it, give --symbols a directory with its debug file.";
  return text;
}

// Stacks are lost when they come faster than they can be unwound.
std::string DescribeLost(const std::vector<ResultRow>& places, const CodeQuestion& question,
                         const Part& named) {
  int64_t lost = 0;
  for (const ResultRow& place : places) {
    if (place.Text("code") == kNoStack && place.Text("kind") == named.place->Text("kind"))
      lost += place.Number(question.column);
  }
  if (lost <= 0 || lost < question.size / 8) return "";
  return fmt::format(" The stacks of another {} were lost, so that code may hold more.",
                     FormatBytes(lost));
}

}  // namespace

std::string CodePlacesSql(std::string_view key) {
  return fmt::format(kSql,
                     key == "holder" ? fmt::format("{} as holder", kHolderSql) : std::string(key));
}

const Runtime* FindRuntimeOfProcess(const TraceModel& trace, uint32_t upid) {
  const std::string_view program = trace.ProgramOf(upid);
  return FindRuntimeOfFile(program.substr(0, program.find(' ')));
}

std::string AdviseOnHeap(const TraceModel& trace, uint32_t upid) {
  if (const Runtime* const runtime = FindRuntimeOfProcess(trace, upid))
    return " " + AdviseOn(*runtime, trace.processes[upid].pid);
  if (!trace.stacks.sites.empty()) return "";
  return " `tracerd memory --stacks` finds the code, and `--heap` tells what is in use from what "
         "its allocator keeps.";
}

std::string DescribeCode(const std::vector<ResultRow>& places, const CodeQuestion& question) {
  const std::vector<Part> parts = FindMainParts(places, question);
  std::string text;
  if (!parts.empty())
    text = DescribeParts(parts, question) + DescribeLost(places, question, parts.front());
  int64_t in_heap = 0;
  const ResultRow* main_heap = nullptr;
  for (const ResultRow& place : places) {
    if (place.Number("is_in_heap") == 0) continue;
    in_heap += place.Number(question.column);
    if (main_heap == nullptr || place.Number(question.column) > main_heap->Number(question.column))
      main_heap = &place;
  }
  if (in_heap == 0 || in_heap < question.size / 8) return text;
  if (const Runtime* const runtime = FindRuntimeOfHeap(main_heap->Text("heap_id"))) {
    return text +
           fmt::format(" {} in {}'s own heap, where first touches do not tell what is kept. {}",
                       parts.empty() ? "It grew" : "It also grew", runtime->name,
                       AdviseOn(*runtime, question.pid));
  }
  text += fmt::format(
      " {} in its malloc heap, where only first touches were recorded, and they do not tell "
      "what is kept. To learn that, run `tracerd memory --heap {}`.",
      parts.empty() ? "It grew" : "It also grew",
      question.is_past ? "-- COMMAND" : fmt::format("--pid {}", question.pid));
  return text;
}

}  // namespace tracerd
