// The time that a thread is stalled, freeing memory for its own allocation.

#include <fmt/core.h>

#include "analysis/importers/importers.h"

namespace tracerd {

std::unique_ptr<Importer> MakeReclaimImporter(ImportContext* context) {
  TrackTracker& tracks = context->tracks;
  for (const std::string kind : {"direct_reclaim", "memcg_reclaim"}) {
    const std::string name = "mm_vmscan_" + kind;
    const auto track = [&tracks](const Event& event) {
      return tracks.SliceTrack("reclaim", "Reclaim", Owner::Thread(event.utid));
    };
    // Under the kernel's name, and under Perfetto's.
    const auto add = [=, &tracks](uint32_t slice, std::string_view key, Field field) {
      if (!field.exists()) return;
      tracks.AddArg(slice, key, ArgValue::Int(field.number()));
      tracks.AddArg(slice, fmt::format("{}_{}", kind, key), ArgValue::Int(field.number()));
    };
    context->On(name + "_begin", {"order", "may_writepage", "gfp_flags"},
                [=, &tracks](const Event& event, Field order, Field may_write, Field flags) {
                  const uint32_t slice = tracks.Begin(event, track(event), name);
                  add(slice, "order", order);
                  add(slice, "may_writepage", may_write);
                  add(slice, "gfp_flags", flags);
                });
    context->On(name + "_end", {"nr_reclaimed"}, [=, &tracks](const Event& event, Field pages) {
      add(tracks.End(event.ts, track(event), name), "nr_reclaimed", pages);
    });
  }
  return std::make_unique<Importer>();
}

}  // namespace tracerd
