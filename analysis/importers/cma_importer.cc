// Allocations of contiguous memory, which wait for the pages in their way to be moved. Each kernel
// tells of the end in other events.

#include <unordered_map>

#include "analysis/importers/importers.h"

namespace tracerd {
namespace {

class CmaImporter : public Importer {
 public:
  explicit CmaImporter(ImportContext* context) : trace_(context->trace), tracks_(context->tracks) {
    context->On("cma_alloc_start", {"count"}, [this](const Event& event, Field) {
      const uint32_t track = tracks_.ThreadTrack(event.utid);
      latest_[event.utid] = {tracks_.Begin(event, track, "mm_cma_alloc", this)};
    });
    // One allocation may try several ranges.
    context->On("mm_alloc_contig_migrate_range_info", {"nr_migrated", "nr_reclaimed", "nr_mapped"},
                [this](const Event& event, Field migrated, Field reclaimed, Field mapped) {
                  Allocation& allocation = latest_[event.utid];
                  allocation.migrated += migrated.value().integer;
                  allocation.reclaimed += reclaimed.value().integer;
                  allocation.mapped += mapped.value().integer;
                  allocation.has_counts = true;
                });
    for (const char* name : {"cma_alloc", "cma_alloc_finish"}) {
      context->On(name, {"name", "pfn", "count"},
                  [this](const Event& event, Field area, Field pfn, Field pages) {
                    End(event, area, pfn, pages);
                  });
    }
    // Android's 5.10 has this too, and it may be the only end that was recorded.
    context->On("cma_alloc_info",
                {"name", "pfn", "count", "nr_migrated", "nr_reclaimed", "nr_mapped", "err_iso",
                 "err_mig", "err_test"},
                [this](const Event& event, Field area, Field pfn, Field pages, Field migrated,
                       Field reclaimed, Field mapped, Field isolate, Field migrate, Field test) {
                  End(event, area, pfn, pages);
                  const uint32_t slice = latest_[event.utid].slice;
                  AddCounts(slice, migrated.number(), reclaimed.number(), mapped.number());
                  AddNumber(slice, "cma_nr_isolate_fail", isolate.number());
                  AddNumber(slice, "cma_nr_migrate_fail", migrate.number());
                  AddNumber(slice, "cma_nr_test_fail", test.number());
                });
  }

 private:
  struct Allocation {
    uint32_t slice = kNone;
    bool has_counts = false;
    uint64_t migrated = 0;
    uint64_t reclaimed = 0;
    uint64_t mapped = 0;
  };

  void AddNumber(uint32_t slice, std::string_view key, uint64_t number) {
    tracks_.AddArg(slice, key, ArgValue::Uint(static_cast<int64_t>(number)));
  }

  void AddCounts(uint32_t slice, uint64_t migrated, uint64_t reclaimed, uint64_t mapped) {
    AddNumber(slice, "cma_nr_migrated", migrated);
    AddNumber(slice, "cma_nr_reclaimed", reclaimed);
    AddNumber(slice, "cma_nr_mapped", mapped);
  }

  void End(const Event& event, Field area, Field pfn, Field pages) {
    const uint32_t slice = tracks_.FindOpen(tracks_.ThreadTrack(event.utid), this);
    if (slice == kNone) return;
    tracks_.EndSlice(event.ts, slice);
    if (area.exists())
      tracks_.AddArg(slice, "cma_name", ArgValue::String(trace_.strings.Intern(area.text())));
    AddNumber(slice, "cma_pfn", pfn.number());
    AddNumber(slice, "cma_req_pages", pages.number());
    if (const Allocation& sums = latest_[event.utid]; sums.has_counts)
      AddCounts(slice, sums.migrated, sums.reclaimed, sums.mapped);
  }

  TraceModel& trace_;
  TrackTracker& tracks_;
  // By utid.
  std::unordered_map<uint32_t, Allocation> latest_;
};

}  // namespace

std::unique_ptr<Importer> MakeCmaImporter(ImportContext* context) {
  return std::make_unique<CmaImporter>(context);
}

}  // namespace tracerd
