// Finds or makes tracks, and puts counters and slices on them.

#ifndef TRACERD_ANALYSIS_IMPORTERS_TRACK_TRACKER_H_
#define TRACERD_ANALYSIS_IMPORTERS_TRACK_TRACKER_H_

#include <map>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "analysis/model/trace_model.h"

namespace tracerd {

// When something happened, and the kernel event that says so, if there is one.
struct Moment {
  int64_t ts = 0;
  uint32_t event = kNone;
};

class TrackTracker {
 public:
  // Deeper slices are counted and left out.
  static constexpr size_t kMaxDepth = 512;

  explicit TrackTracker(TraceModel* trace);

  uint32_t CounterTrack(std::string_view type, std::string_view name, Owner owner = {}) {
    return Find(type, name, owner, 0, true);
  }
  // An empty name is NULL. Tracks that differ only in `lane` show side by side.
  uint32_t SliceTrack(std::string_view type, std::string_view name, Owner owner = {},
                      uint32_t lane = 0) {
    return Find(type, name, owner, lane, false);
  }

  void Count(Moment when, uint32_t track, double value) {
    trace_->counters.Add({when.ts, value, track, when.event});
  }
  void Count(Moment when, uint32_t track, int64_t value) {
    Count(when, track, static_cast<double>(value));
  }

  // A slice inside those that are open on the track. Returns its ID, or kNone.
  uint32_t Begin(Moment when, uint32_t track, std::string_view name);
  void Mark(Moment when, uint32_t track, std::string_view name);
  // Ends the innermost slice or, with a name, the innermost of that name.
  void End(int64_t ts, uint32_t track, std::string_view name = {});
  // Ends one slice, and leaves the others as they are.
  void EndSlice(int64_t ts, uint32_t slice);
  // What is open on the track stays unfinished.
  void Abandon(uint32_t track) { stacks_.erase(track); }
  void CountStrayEnd() { ++stray_ends_; }

  // Slices that overlap without nesting: each takes the first lane that is free.
  uint32_t BeginInLane(Moment when, std::string_view type, std::string_view track_name, Owner owner,
                       std::string_view name);

 private:
  using Key = std::tuple<StringId, StringId, Owner::Kind, uint32_t, uint32_t>;

  struct Stack {
    std::vector<uint32_t> open;
    size_t too_deep = 0;
  };

  uint32_t Find(std::string_view type, std::string_view name, Owner owner, uint32_t lane,
                bool is_counter);

  struct Lanes {
    uint32_t count = 0;
    // A min-heap of track IDs.
    std::vector<uint32_t> free;
  };

  TraceModel* const trace_;
  std::map<Key, uint32_t> tracks_;
  std::unordered_map<uint32_t, Stack> stacks_;
  // By the first lane's track.
  std::unordered_map<uint32_t, Lanes> lanes_;
  std::unordered_map<uint32_t, uint32_t> first_lane_of_;
  int64_t& stray_ends_;
  int64_t& too_deep_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_IMPORTERS_TRACK_TRACKER_H_
