// DMA-BUFs and ION buffers that are still alive at the end. They are in no process's RSS.

#include <fmt/format.h>

#include "analysis/memory/thresholds.h"
#include "analysis/report/finding.h"
#include "analysis/report/row_text.h"
#include "base/strings.h"

namespace tracerd {
namespace {

constexpr std::string_view kSql = R"(
select kind,
  exporter,
  allocator.name as allocator,
  allocator.pid as allocator_pid,
  allocator.end_ts - trace_start() as allocator_exited_time,
  holders,
  count(*) as buffers,
  sum(size) as size_bytes,
  trace_end() - min(ts) as oldest_dur
-- A buffer that is older than the trace has no thread, and is kept.
from dmabuf
  left join thread using (utid)
  left join process allocator using (upid)
where free_ts is null and unseen_ts is null
group by kind, exporter, upid, holders
order by size_bytes desc
)";

std::string DescribeOrigin(const ResultRow& row) {
  if (row.Number("allocator_pid") == 0) return "from before the trace";
  std::string origin = "allocated by " + ShowProcess(row, "allocator", "allocator_pid");
  if (!row.IsNull("allocator_exited_time")) origin += ", which has exited";
  return origin;
}

std::string DescribeHolders(const ResultRow& row) {
  const std::string holders = row.Text("holders");
  return holders.empty() ? "No holder is known." : fmt::format("Held by {}.", holders);
}

std::string DescribeBuffers(const ResultRow& row) {
  const int64_t count = row.Number("buffers");
  const char* const noun = row.Text("kind") == "ion" ? "ION buffer" : "DMA-BUF";
  return fmt::format("{} of {} ({} bytes) {} still alive at the end, {}. {}",
                     FormatCount(count, noun), ShowValue(row, "size_bytes"),
                     FormatCount(row.Number("size_bytes")), count == 1 ? "is" : "are",
                     DescribeOrigin(row), DescribeHolders(row));
}

}  // namespace

Finding BuffersFinding(const MemoryResults& /*memory*/) {
  return {
      .id = "buffers",
      .title = "Buffers alive at the end",
      .column_notes = {{"allocator", "One with no allocator is older than the trace."}},
      .sql = kSql,
      .row_limit = {20, "groups of buffers"},
      .rules = {{.kind = "buffers",
                 .gravity = Gravity::kWarning,
                 .limit = 5,
                 .sentence = DescribeBuffers,
                 .weight =
                     [](const ResultRow& row) {
                       return row.Number("size_bytes") * kWeightOfKept;
                     }}},
      .needs = {NeedsAnyEvent({"dma_heap_stat", "ion_stat"},
                              "No DMA-BUF or ION events: who allocated a buffer is not known.")},
  };
}

}  // namespace tracerd
