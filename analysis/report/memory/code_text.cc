#include "analysis/report/memory/code_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "base/strings.h"
#include "protos/trace_format.h"

namespace tracerd {
namespace {

constexpr std::string_view kSql = R"(
with
-- First touches in a heap do not tell what is kept, so their code goes unnamed.
by_caller as (
  select upid, kind, heap_name = 'pages.heap' as is_in_heap,
    iif(heap_name = 'pages.heap', '(in its malloc heap)', stack_code(callsite_id)) as code,
    iif(heap_name = 'pages.heap', null, stack_caller(callsite_id)) as caller,
    sum(size) as size, sum(growth) as growth, sum(size_at_peak) as size_at_peak,
    sum(1.0 * error * error) as variance
  from memory_site
  group by upid, kind, is_in_heap, code, caller),

-- SQLite takes the caller from the row with the maximum.
by_code as (
  select upid, kind, is_in_heap, code,
    iif(max(size + size_at_peak) * 2 >= sum(size + size_at_peak), caller, null) as caller,
    sum(size) as size, sum(growth) as growth, sum(size_at_peak) as size_at_peak, sqrt(sum(variance)) as error
  from by_caller
  group by upid, kind, is_in_heap, code),

ranked as (
  select *, row_number() over (partition by upid order by growth desc, size_at_peak desc) as rank
  from by_code
  where not (is_in_heap and upid in (select upid from by_code where kind = 'heap')))

select {}, kind, code, caller, size as held_bytes, growth as growth_bytes,
  size_at_peak as at_peak_bytes, nullif(error, 0) as error_bytes, is_in_heap,
  size + size_at_peak >= 512 * 1024 and (kind != 'pages' or growth >= 8 * 1024 * 1024) as is_notable
from ranked left join process using (upid)
where rank <= 15
order by rank
)";

// A handful of samples accuses nobody, and nor does a stack that is not known.
bool IsKnown(const ResultRow& place) {
  const std::string code = place.Text("code");
  return place.Number("error_bytes") <= place.Number("held_bytes") / 3 && code != kNoStack &&
         code != kOtherStacks && code != kTruncatedStack;
}

int64_t GrowthOf(const ResultRow& place) { return place.Number("growth_bytes"); }

std::string NameOf(const ResultRow& place) {
  return place.Text("code") + (place.IsNull("caller") ? "" : ", called by " + place.Text("caller"));
}

// A block that has a mapping of its own is both allocated and touched, and must not count twice.
std::vector<const ResultRow*> FindMainPlaces(const std::vector<ResultRow>& places, int64_t size) {
  constexpr size_t kMostPlaces = 3;
  std::vector<const ResultRow*> found;
  int64_t told = 0;
  for (const ResultRow& place : places) {
    const bool is_main = GrowthOf(place) > 0 && GrowthOf(place) >= size / 8 && IsKnown(place);
    const bool overlaps = !found.empty() && place.Text("kind") != found.front()->Text("kind") &&
                          told + GrowthOf(place) > size + size / 8;
    if (!is_main || overlaps || place.Number("is_in_heap") != 0 || found.size() == kMostPlaces)
      continue;
    found.push_back(&place);
    told += GrowthOf(place);
  }
  return found;
}

std::string DescribeHolders(const std::vector<const ResultRow*>& places, int64_t size,
                            bool has_ended) {
  const ResultRow& first = *places.front();
  // Memory that is allocated and never touched is in no RSS.
  const bool is_part = GrowthOf(first) <= size + size / 4;
  std::string text =
      fmt::format(" {}{} {} still held from {}.",
                  FormatBytes(is_part ? std::min(GrowthOf(first), size) : GrowthOf(first)),
                  is_part ? " of it" : "", has_ended ? "was" : "is", NameOf(first));
  for (const ResultRow* const place : std::span(places).subspan(1))
    text += fmt::format(" Another {} {} from {}.", FormatBytes(GrowthOf(*place)),
                        has_ended ? "was" : "is", NameOf(*place));
  if (first.Text("kind") == "pages") text += " That is the code that first touched the pages.";
  if (first.Text("code").find("+0x") != std::string::npos)
    text += " To name it, give --symbols a directory with its debug file.";
  return text;
}

}  // namespace

std::string CodePlacesSql(std::string_view key) {
  return fmt::format(kSql,
                     key == "holder" ? fmt::format("{} as holder", kHolderSql) : std::string(key));
}

std::string DescribeCode(const std::vector<ResultRow>& places, int64_t size, int64_t pid,
                         bool has_ended) {
  const std::vector<const ResultRow*> holders = FindMainPlaces(places, size);
  std::string text = holders.empty() ? "" : DescribeHolders(holders, size, has_ended);
  int64_t in_heap = 0;
  for (const ResultRow& place : places)
    in_heap += place.Number("is_in_heap") != 0 ? GrowthOf(place) : 0;
  if (in_heap == 0 || in_heap < size / 8) return text;
  text += fmt::format(
      " {} in its malloc heap, where only first touches were recorded, and they do not tell "
      "what is kept. To learn that, run `tracerd memory --heap {}`.",
      holders.empty() ? "It grew" : "It also grew",
      has_ended ? "-- COMMAND" : fmt::format("--pid {}", pid));
  return text;
}

}  // namespace tracerd
