#include "analysis/importers/track_tracker.h"

#include <algorithm>
#include <functional>

namespace tracerd {

TrackTracker::TrackTracker(TraceModel* trace)
    : trace_(trace),
      stray_ends_(trace->stats.Counter("slice_end_without_start", Stats::Severity::kInfo,
                                       "ends of slices whose start is not in the trace")),
      too_deep_(trace->stats.Counter("slice_too_deep", Stats::Severity::kDataLoss,
                                     "slices nested more than 512 deep")) {}

uint32_t TrackTracker::Find(std::string_view type, std::string_view name, Owner owner,
                            uint32_t lane, bool is_counter) {
  const TrackRow track{name.empty() ? StringId::kNull : trace_->strings.Intern(name),
                       trace_->strings.Intern(type), owner, is_counter};
  const auto [entry, is_new] = tracks_.try_emplace(
      {track.type, track.name, owner.kind, owner.id, lane}, trace_->tracks.size());
  if (is_new) trace_->tracks.push_back(track);
  return entry->second;
}

uint32_t TrackTracker::Begin(Moment when, uint32_t track, std::string_view name) {
  Stack& stack = stacks_[track];
  if (stack.open.size() >= kMaxDepth) {
    ++stack.too_deep;
    ++too_deep_;
    return kNone;
  }
  return stack.open.emplace_back(
      trace_->slices.Add({.ts = when.ts,
                          .track = track,
                          .name = trace_->strings.Intern(name),
                          .event = when.event,
                          .depth = static_cast<uint32_t>(stack.open.size()),
                          .parent = stack.open.empty() ? kNone : stack.open.back()}));
}

void TrackTracker::Mark(Moment when, uint32_t track, std::string_view name) {
  Begin(when, track, name);
  End(when.ts, track);
}

void TrackTracker::End(int64_t ts, uint32_t track, std::string_view name) {
  Stack& stack = stacks_[track];
  if (stack.too_deep != 0) {
    --stack.too_deep;
    return;
  }
  const auto match = std::find_if(stack.open.rbegin(), stack.open.rend(), [&](uint32_t slice) {
    return name.empty() || trace_->strings[trace_->slices[slice].name] == name;
  });
  if (match == stack.open.rend()) return CountStrayEnd();
  // Those inside it have lost their ends.
  stack.open.erase(match.base(), stack.open.end());
  EndSlice(ts, stack.open.back());
}

void TrackTracker::EndSlice(int64_t ts, uint32_t slice) {
  if (slice == kNone) return;
  SliceRow& row = trace_->slices[slice];
  row.dur = ts - row.ts;
  std::erase(stacks_[row.track].open, slice);
  if (const auto first = first_lane_of_.find(row.track); first != first_lane_of_.end()) {
    std::vector<uint32_t>& free = lanes_[first->second].free;
    free.push_back(row.track);
    std::ranges::push_heap(free, std::greater());
  }
}

uint32_t TrackTracker::BeginInLane(Moment when, std::string_view type, std::string_view track_name,
                                   Owner owner, std::string_view name) {
  const uint32_t first = SliceTrack(type, track_name, owner);
  Lanes& lanes = lanes_[first];
  if (lanes.free.empty()) lanes.free.push_back(SliceTrack(type, track_name, owner, lanes.count++));
  std::ranges::pop_heap(lanes.free, std::greater());
  const uint32_t track = lanes.free.back();
  lanes.free.pop_back();
  first_lane_of_[track] = first;
  return Begin(when, track, name);
}

}  // namespace tracerd
