// Events that report one value.

#include "analysis/importers/importers.h"

namespace tracerd {

std::unique_ptr<Importer> MakeGaugeImporter(ImportContext* context) {
  TrackTracker& tracks = context->tracks;
  TaskTracker& tasks = context->tasks;
  context->On("oom_score_adj_update", {"pid", "oom_score_adj"},
              [&tracks, &tasks](const Event& event, Field tid, Field score) {
                const Owner process = Owner::Process(tasks.ProcessOf(tasks.Thread(tid.number())));
                // Old recorders did not extend the short's sign.
                tracks.Count(event, tracks.CounterTrack("oom_score_adj", "oom_score_adj", process),
                             int64_t{static_cast<int16_t>(score.number())});
              });
  context->On("gpu_mem_total", {"pid", "size"},
              [&tracks, &tasks](const Event& event, Field pid, Field size) {
                const Owner owner =
                    pid.number() == 0 ? Owner() : Owner::Process(tasks.Process(pid.number()));
                tracks.Count(event, tracks.CounterTrack("gpu_memory", "GPU Memory", owner),
                             size.number());
              });
  return std::make_unique<Importer>();
}

}  // namespace tracerd
