#include "analysis/importers/track_tracker.h"

#include <algorithm>
#include <functional>

namespace tracerd {
namespace {

// Types of track that their names alone tell apart. Perfetto has the name as a dimension too.
struct NamedType {
  std::string_view type;
  std::string_view dimension;
  // What the name has in front of the dimension.
  std::string_view prefix;
  std::string_view unit;
};

constexpr NamedType kNamedTypes[] = {
    {"atrace_async_slice", "name"},
    {"atrace_counter", "name"},
    {"cpustat", "cpustat_key", "cpu.times."},
    {"meminfo", "meminfo_key", "", "bytes"},
    {"process_memory", "process_memory_key", "mem."},
    {"vmstat", "vmstat_key"},
    {.type = "gpu_memory", .unit = "bytes"},
};

// By Owner::Kind.
constexpr std::string_view kOwnerDimensions[] = {"",    "utid", "upid",     "cpu",
                                                 "irq", "irq",  "cgroup_id"};

NamedType FindNamedType(std::string_view type) {
  const auto* const found = std::ranges::find(kNamedTypes, type, &NamedType::type);
  return found == std::end(kNamedTypes) ? NamedType() : *found;
}

}  // namespace

TrackTracker::TrackTracker(TraceModel* trace)
    : trace_(trace),
      stray_ends_(trace->stats.Counter("slice_end_without_start", Stats::Severity::kInfo,
                                       "ends of slices whose start is not in the trace")),
      too_deep_(trace->stats.Counter("slice_too_deep", Stats::Severity::kDataLoss,
                                     "slices nested more than 512 deep")) {}

uint32_t TrackTracker::AddDimensions(const TrackDescription& track) {
  std::vector<std::pair<std::string_view, ArgValue>> all = track.dimensions;
  if (track.owner.kind != Owner::Kind::kNobody)
    all.emplace_back(kOwnerDimensions[static_cast<int>(track.owner.kind)],
                     ArgValue::Int(track.owner.id));
  const NamedType named = FindNamedType(track.type);
  if (!named.dimension.empty() && track.name.starts_with(named.prefix))
    all.emplace_back(
        named.dimension,
        ArgValue::String(trace_->strings.Intern(track.name.substr(named.prefix.size()))));
  if (all.empty()) return kNone;
  const uint32_t set = trace_->arg_sets.Add(kNone);
  for (const auto& [key, value] : all) {
    if (trace_->arg_sets.Find(set, key, trace_->strings) != nullptr) continue;
    trace_->arg_sets.Append(
        set, trace_->strings.Intern(key),
        value.type == ArgValue::Type::kString ? value : ArgValue::Int(value.number));
  }
  return set;
}

uint32_t TrackTracker::Find(const TrackDescription& track, uint32_t lane, bool is_counter) {
  const auto intern = [this](std::string_view text) {
    return text.empty() ? StringId::kNull : trace_->strings.Intern(text);
  };
  std::string dimensions;
  for (const auto& [key, value] : track.dimensions)
    dimensions.append(reinterpret_cast<const char*>(&value.number), sizeof(value.number));
  TrackRow row{intern(track.name), intern(track.type), track.owner, is_counter};
  const auto [entry, is_new] = tracks_.try_emplace(
      {row.owner.kind, row.owner.id, row.type, row.name, lane, is_counter, intern(dimensions)},
      trace_->tracks.size());
  if (is_new) {
    row.unit = intern(track.unit.empty() ? FindNamedType(track.type).unit : track.unit);
    row.dimensions = AddDimensions(track);
    trace_->tracks.Add(row);
  }
  return entry->second;
}

void TrackTracker::Forget(Owner owner) {
  auto next = tracks_.lower_bound({owner.kind, owner.id, {}, {}, 0, false, {}});
  while (next != tracks_.end() && std::get<0>(next->first) == owner.kind &&
         std::get<1>(next->first) == owner.id) {
    stacks_.erase(next->second);
    next = tracks_.erase(next);
  }
}

uint32_t TrackTracker::ThreadTrack(uint32_t utid) {
  uint32_t& track = thread_tracks_.At(utid, kNone);
  if (track == kNone) track = SliceTrack("thread_execution", "", Owner::Thread(utid));
  return track;
}

uint32_t TrackTracker::AddSlice(Moment when, uint32_t track, std::string_view name) {
  const std::vector<OpenSlice>& open = stacks_[track].open;
  if (open.size() >= kMaxDepth) {
    ++too_deep_;
    return kNone;
  }
  return trace_->slices.Add({.ts = when.ts,
                             .track = track,
                             .name = trace_->strings.Intern(name),
                             .event = when.event,
                             .depth = static_cast<uint32_t>(open.size()),
                             .parent = open.empty() ? kNone : open.back().id});
}

uint32_t TrackTracker::Begin(Moment when, uint32_t track, std::string_view name,
                             const void* opener) {
  Stack& stack = stacks_[track];
  // So many are open only if their ends were not recorded. They must not fill the track.
  if (opener != nullptr && stack.open.size() >= kMaxDepth / 4)
    std::erase_if(stack.open, [](const OpenSlice& open) { return open.opener != nullptr; });
  const uint32_t slice = AddSlice(when, track, name);
  if (slice != kNone) stack.open.push_back({slice, opener});
  if (slice == kNone && opener == nullptr) ++stack.too_deep;
  return slice;
}

uint32_t TrackTracker::Mark(Moment when, uint32_t track, std::string_view name) {
  const uint32_t slice = AddSlice(when, track, name);
  if (slice != kNone) trace_->slices[slice].dur = 0;
  return slice;
}

uint32_t TrackTracker::FindOpen(uint32_t track, const void* opener) {
  const std::vector<OpenSlice>& open = stacks_[track].open;
  const auto found = std::ranges::find(open.rbegin(), open.rend(), opener, &OpenSlice::opener);
  return found == open.rend() ? kNone : found->id;
}

uint32_t TrackTracker::End(int64_t ts, uint32_t track, std::string_view name) {
  Stack& stack = stacks_[track];
  if (stack.too_deep != 0) {
    --stack.too_deep;
    return kNone;
  }
  const auto match = std::find_if(stack.open.rbegin(), stack.open.rend(), [&](OpenSlice open) {
    return open.opener == nullptr &&
           (name.empty() || trace_->strings[trace_->slices[open.id].name] == name);
  });
  if (match == stack.open.rend()) {
    CountStrayEnd();
    return kNone;
  }
  const uint32_t slice = match->id;
  // Those inside it have lost their ends.
  stack.open.erase(match.base(), stack.open.end());
  EndSlice(ts, slice);
  return slice;
}

void TrackTracker::EndSlice(int64_t ts, uint32_t slice) {
  if (slice == kNone) return;
  trace_->slices[slice].dur = ts - trace_->slices[slice].ts;
  LeaveUnfinished(slice);
}

void TrackTracker::LeaveUnfinished(uint32_t slice) {
  if (slice == kNone) return;
  const uint32_t track = trace_->slices[slice].track;
  std::vector<OpenSlice>& open = stacks_[track].open;
  std::erase_if(open, [&](const OpenSlice& other) { return other.id == slice; });
  if (!open.empty()) return;
  if (const auto first = first_lane_of_.find(track); first != first_lane_of_.end())
    FreeLane(&lanes_[first->second], track);
}

void TrackTracker::FreeLane(Lanes* lanes, uint32_t track) {
  lanes->free.push_back(track);
  std::ranges::push_heap(lanes->free, std::greater());
}

uint32_t TrackTracker::TakeLane(int64_t ts, uint32_t first_lane) {
  Lanes& lanes = lanes_[first_lane];
  while (!lanes.taken_until.empty() && lanes.taken_until.front().first <= ts) {
    std::ranges::pop_heap(lanes.taken_until, std::greater());
    FreeLane(&lanes, lanes.taken_until.back().second);
    lanes.taken_until.pop_back();
  }
  if (!lanes.free.empty()) {
    std::ranges::pop_heap(lanes.free, std::greater());
    const uint32_t track = lanes.free.back();
    lanes.free.pop_back();
    return track;
  }
  uint32_t track = first_lane;
  if (lanes.count++ != 0) {
    track = trace_->tracks.size();
    trace_->tracks.Add(trace_->tracks[first_lane]);
  }
  first_lane_of_[track] = first_lane;
  return track;
}

uint32_t TrackTracker::BeginInLane(Moment when, uint32_t first_lane, std::string_view name) {
  return Begin(when, TakeLane(when.ts, first_lane), name);
}

uint32_t TrackTracker::AddInLane(Moment when, int64_t duration, uint32_t first_lane,
                                 std::string_view name) {
  const uint32_t track = TakeLane(when.ts, first_lane);
  const uint32_t slice = AddSlice(when, track, name);
  duration = std::clamp<int64_t>(duration, 0, INT64_MAX - std::max<int64_t>(when.ts, 0));
  if (slice != kNone) trace_->slices[slice].dur = duration;
  Lanes& lanes = lanes_[first_lane];
  lanes.taken_until.emplace_back(when.ts + duration, track);
  std::ranges::push_heap(lanes.taken_until, std::greater());
  return slice;
}

void TrackTracker::AddArg(uint32_t slice, StringId key, ArgValue value) {
  if (slice == kNone) return;
  SliceRow& row = trace_->slices[slice];
  if (row.args == kNone) row.args = trace_->arg_sets.Add(row.event);
  bool has_key = false;
  trace_->arg_sets.ForEach(row.args, [&](const ArgSets::Arg& arg) { has_key |= arg.key == key; });
  if (!has_key) trace_->arg_sets.Append(row.args, key, value);
}

void TrackTracker::AddFlow(uint32_t slice_out, uint32_t slice_in) {
  if (slice_out != kNone && slice_in != kNone) trace_->flows.Add({slice_out, slice_in});
}

}  // namespace tracerd
