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

struct TrackDescription {
  std::string_view type;
  // An empty name or unit is NULL.
  std::string_view name;
  Owner owner;
  std::string_view unit;
  // Besides the owner.
  std::vector<std::pair<std::string_view, ArgValue>> dimensions;
};

class TrackTracker {
 public:
  // Deeper slices are counted and left out.
  static constexpr size_t kMaxDepth = 512;

  explicit TrackTracker(TraceModel* trace);

  uint32_t CounterTrack(std::string_view type, std::string_view name, Owner owner = {}) {
    return Find({type, name, owner}, 0, true);
  }
  uint32_t CounterTrack(const TrackDescription& track) { return Find(track, 0, true); }
  // An empty name is NULL. Tracks that differ only in `lane` show side by side.
  uint32_t SliceTrack(std::string_view type, std::string_view name, Owner owner = {},
                      uint32_t lane = 0) {
    return Find({type, name, owner}, lane, false);
  }
  uint32_t SliceTrack(const TrackDescription& track) { return Find(track, 0, false); }
  // The one that an app's markers are on.
  uint32_t ThreadTrack(uint32_t utid);
  // Its tracks will not be asked for again.
  void Forget(Owner owner);

  void Count(Moment when, uint32_t track, double value) {
    trace_->counters.Add({when.ts, value, track, when.event});
  }
  void Count(Moment when, uint32_t track, int64_t value) {
    Count(when, track, static_cast<double>(value));
  }

  // A slice inside those that are open on the track. Returns its ID, or kNone. Those who
  // share a track give an `opener`, any address of their own, so that each ends only its own
  // slices.
  uint32_t Begin(Moment when, uint32_t track, std::string_view name, const void* opener = nullptr);
  uint32_t Mark(Moment when, uint32_t track, std::string_view name);
  // The innermost of that opener's, or kNone.
  uint32_t FindOpen(uint32_t track, const void* opener);
  // Of the slices without an opener, ends the innermost or, with a name, the innermost of that
  // name. Returns its ID, or kNone.
  uint32_t End(int64_t ts, uint32_t track, std::string_view name = {});
  // Ends one slice, and leaves the others as they are.
  void EndSlice(int64_t ts, uint32_t slice);
  // Its end will not come.
  void LeaveUnfinished(uint32_t slice);
  // What is open on the track stays unfinished.
  void Abandon(uint32_t track) { stacks_.erase(track); }
  void CountStrayEnd() { ++stray_ends_; }

  // Slices that overlap without nesting: each takes the first lane that is free.
  uint32_t BeginInLane(Moment when, std::string_view type, std::string_view track_name, Owner owner,
                       std::string_view name) {
    return BeginInLane(when, SliceTrack(type, track_name, owner), name);
  }
  uint32_t BeginInLane(Moment when, uint32_t first_lane, std::string_view name);
  // The same, for a slice whose length is known at its start.
  uint32_t AddInLane(Moment when, int64_t duration, uint32_t first_lane, std::string_view name);

  // These do nothing with kNone for a slice. A slice keeps the first value of each key.
  void AddArg(uint32_t slice, StringId key, ArgValue value);
  void AddArg(uint32_t slice, std::string_view key, ArgValue value) {
    AddArg(slice, trace_->strings.Intern(key), value);
  }
  void AddFlow(uint32_t slice_out, uint32_t slice_in);

 private:
  // The owner, the type, the name, the lane, whether it is a counter, and the dimensions.
  using Key = std::tuple<Owner::Kind, uint32_t, StringId, StringId, uint32_t, bool, StringId>;

  struct OpenSlice {
    uint32_t id;
    const void* opener;
  };

  struct Stack {
    std::vector<OpenSlice> open;
    size_t too_deep = 0;
  };

  uint32_t Find(const TrackDescription& track, uint32_t lane, bool is_counter);
  uint32_t AddDimensions(const TrackDescription& track);
  uint32_t AddSlice(Moment when, uint32_t track, std::string_view name);

  struct Lanes {
    uint32_t count = 0;
    // A min-heap of track IDs.
    std::vector<uint32_t> free;
    // A min-heap of the slices from AddInLane that may not have ended: their ends, and tracks.
    std::vector<std::pair<int64_t, uint32_t>> taken_until;
  };

  uint32_t TakeLane(int64_t ts, uint32_t first_lane);
  static void FreeLane(Lanes* lanes, uint32_t track);

  TraceModel* const trace_;
  // By utid.
  Rows<uint32_t> thread_tracks_;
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
