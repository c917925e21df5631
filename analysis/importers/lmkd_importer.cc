// The kills of Android's lmkd, from its markers.

#include <map>

#include "analysis/importers/importers.h"
#include "analysis/model/android.h"
#include "formats/lmkd_marker.h"

namespace tracerd {
namespace {

class LmkdImporter : public Importer {
 public:
  explicit LmkdImporter(ImportContext* context) : context_(context), trace_(context->trace) {
    context->On("print", {"buf"}, [this](const Event& event, Field text) {
      if (const auto marker = ParseLmkdMarker(text.text())) Import(event, *marker);
    });
  }

 private:
  void Import(const Event& event, const LmkdMarker& marker) {
    const uint32_t upid = context_->tasks.Process(marker.victim);
    const Owner victim = Owner::Process(upid);
    TrackTracker& tracks = context_->tracks;
    if (marker.oom_score_adj) {
      tracks.Count(event, tracks.CounterTrack("oom_score_adj", "oom_score_adj", victim),
                   int64_t{*marker.oom_score_adj});
    }
    trace_.AddMark(event.ts, {.killer = Killer::kLowMemory,
                              .upid = upid,
                              .running_utid = event.utid,
                              .oom_score_adj = marker.oom_score_adj,
                              .lmkd_reason = marker.reason});
    const auto [instant, is_new] = instants_.try_emplace(upid, trace_.instants.size());
    if (!is_new) {
      // Of two markers for one kill, the one with the reason is kept.
      if (marker.reason) trace_.instants[instant->second].event = event.event;
      return;
    }
    trace_.instants.Add({event.ts, trace_.strings.Intern("mem.lmk"), 0, victim, event.event});
    tracks.Mark(event, tracks.SliceTrack("android_lmk", "LMK", victim), "mem.lmk");
    trace_.SetMetadata({std::string(kIsAndroid), "", 1});
    // lmkd empties its victim before that runs again.
    context_->tasks.BeginTeardown(upid);
  }

  ImportContext* const context_;
  TraceModel& trace_;
  // By upid.
  std::map<uint32_t, uint32_t> instants_;
};

}  // namespace

std::unique_ptr<Importer> MakeLmkdImporter(ImportContext* context) {
  return std::make_unique<LmkdImporter>(context);
}

}  // namespace tracerd
