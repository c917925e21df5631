// The time that a thread is stalled, freeing memory for its own allocation.

#include <fmt/core.h>

#include "analysis/importers/importers.h"

namespace tracerd {

std::unique_ptr<Importer> MakeReclaimImporter(ImportContext* context) {
  TrackTracker& tracks = context->tracks;
  for (const char* name : {"mm_vmscan_direct_reclaim", "mm_vmscan_memcg_reclaim"}) {
    const auto track = [&tracks](const Event& event) {
      return tracks.SliceTrack("reclaim", "Reclaim", Owner::Thread(event.utid));
    };
    context->On(fmt::format("{}_begin", name), {"order"}, [=, &tracks](const Event& event, Field) {
      tracks.Begin(event, track(event), name);
    });
    context->On(
        fmt::format("{}_end", name), {"nr_reclaimed"},
        [=, &tracks](const Event& event, Field) { tracks.End(event.ts, track(event), name); });
  }
  return std::make_unique<Importer>();
}

}  // namespace tracerd
