// On Android, what each package's processes hold together, with what no RSS shows.

#include "analysis/memory/memory_results.h"
#include "analysis/model/android.h"
#include "analysis/report/finding.h"

namespace tracerd {
namespace {

constexpr std::string_view kSql = R"(
with
latest as (
  select upid, name,
    (select value from counter where track_id = track.id order by ts desc limit 1) as value
  from process_counter_track track
  where name in ('mem.rss.anon', 'mem.swap', 'mem.smaps.pss', 'GPU Memory', 'mem.dmabuf_rss')),
of_process as (
  select upid,
    sum(value) filter (where name = 'mem.rss.anon') as anon,
    sum(value) filter (where name = 'mem.swap') as swap,
    sum(value) filter (where name = 'mem.smaps.pss') as pss,
    sum(value) filter (where name = 'GPU Memory') as gpu,
    sum(value) filter (where name = 'mem.dmabuf_rss') as dmabuf
  from latest
  group by upid)
select package,
  count(*) as processes,
  replace(group_concat(distinct importance), ',', ', ') as importance,
  sum(anon) as anon_bytes,
  sum(swap) as swap_bytes,
  sum(pss) as pss_bytes,
  sum(gpu) as gpu_bytes,
  sum(dmabuf) as dmabuf_bytes
from of_process join process using (upid)
where package is not null and end_ts is null and upid not in (select upid from kill)
group by package
order by total(anon) + total(swap) + total(gpu) + total(dmabuf) desc, package
)";

}  // namespace

Finding AppsFinding(const MemoryResults& memory) {
  return {
      .id = "apps",
      .title = "Apps at the end, by package",
      .column_notes = {{"anon_bytes",
                        "Anon counts the pages that a process shares with the zygote."},
                       {"dmabuf_bytes", "A DMA-BUF counts for each process that holds it."},
                       {"gpu_bytes", "GPU memory may include DMA-BUFs."}},
      .sql = kSql,
      .row_limit = {15, "packages"},
      .is_wanted = IsFromAndroid(memory.trace),
  };
}

}  // namespace tracerd
