#include "analysis/history/slow_leaks.h"

#include <algorithm>

#include "analysis/history/cgroup_names.h"
#include "base/cgroup_path.h"
#include "base/strings.h"

namespace tracerd::history {
namespace {

// Far more than the windows that a curve is cut into.
constexpr int64_t kMostSteps = 720;

const SeriesKey kHeapsOfMachine[] = {{Topic::kCategory, "anon"}, {.figure = Figure::kSwap}};

bool IsEnough(int64_t duration, int64_t from, int64_t to) {
  return std::ranges::any_of(kLeakEvidenceOfHistory, [&](const LastingLeakEvidence& least) {
    return duration >= least.duration &&
           to - from >= std::max(least.size, from / 100 * least.percent);
  });
}

// Since when it has been there without a break, but for gaps. Empty if it is not there at the end.
std::optional<int64_t> FindArrival(const Points& points) {
  std::optional<int64_t> time;
  for (auto point = points.rbegin(); point != points.rend(); ++point) {
    if (point->state == Point::State::kAbsent) break;
    if (point->is_known()) time = point->time;
  }
  return time;
}

// The least that it was in each window. One in a gap has what the one before it had.
std::array<int64_t, kWindowCount> FindLowest(const Points& points, int64_t from_time,
                                             int64_t window_length) {
  std::array<int64_t, kWindowCount> lowest{};
  auto next = points.begin();
  int64_t value = 0;
  for (size_t window = 0; window < kWindowCount; ++window) {
    const int64_t start = from_time + static_cast<int64_t>(window) * window_length;
    for (; next != points.end() && next->time <= start; ++next) {
      if (next->state != Point::State::kInGap) value = next->reading.value;
    }
    lowest[window] = value;
    for (; next != points.end() && next->time < start + window_length; ++next) {
      if (next->state == Point::State::kInGap) continue;
      value = next->reading.value;
      lowest[window] = std::min(lowest[window], next->reading.lowest);
    }
  }
  return lowest;
}

// Pages move between RAM and swap, so the two are added up before their least is sought.
Points AddSwap(const Course& course, const SeriesKey& holder) {
  const Points& sizes = course.PointsOf(holder);
  const Points& swaps = course.PointsOf(holder.With(Figure::kSwap));
  if (swaps.empty()) return sizes;
  Points sums;
  for (const int64_t time : course.times) {
    const Reading* const size = FindReading(sizes, time);
    const Reading* const swap = FindReading(swaps, time);
    if (size == nullptr) {
      sums.push_back({time, Point::State::kAbsent});
      continue;
    }
    Reading& sum = sums.emplace_back(Point{time, Point::State::kKnown, *size}).reading;
    if (swap == nullptr) continue;
    sum.value += swap->value;
    sum.lowest += swap->lowest;
    sum.highest += swap->highest;
  }
  return sums;
}

std::optional<Leak::Room> MeasureRoom(const Course& course, const std::string& cgroup) {
  std::optional<Leak::Room> least;
  if (const auto available = course.ValueAtEnd({.figure = Figure::kAvailable}))
    least = {*available};
  for (const SeriesKey& key : course.List(Topic::kCgroup, Figure::kLimit)) {
    const std::optional<int64_t> limit = course.ValueAtEnd(key);
    if (!limit || !IsWithinCgroup(cgroup, key.cgroup)) continue;
    const int64_t held = course.ValueAtEnd(key.With(Figure::kSize)).value_or(0) -
                         course.ValueAtEnd(key.With(Figure::kPart, "page_cache")).value_or(0);
    const int64_t room = std::max<int64_t>(*limit - held, 0);
    if (!least || room < least->size)
      least = {room, std::string(PreferCgroupName(key.cgroup, key.name))};
  }
  return least;
}

// A rise may begin with a level stretch, which would understate its pace.
int64_t CountRisingWindows(const std::array<int64_t, kWindowCount>& lowest, const Rise& rise) {
  const auto find_last_until = [&](int64_t floor) {
    return std::find_if(lowest.rbegin(), lowest.rend(),
                        [=](int64_t size) { return size <= floor; });
  };
  return find_last_until(rise.from) - find_last_until(rise.to);
}

std::optional<Leak> FindRiseOf(const Course& course, const SeriesKey& holder) {
  const Points points = AddSwap(course, holder);
  const std::optional<int64_t> arrival = FindArrival(points);
  if (!arrival) return std::nullopt;
  const int64_t window_length = (course.end_time() - *arrival) / int64_t{kWindowCount} + 1;
  const size_t start_up = *arrival > course.start_time() ? kWindowCount / kStartUpParts : 0;
  const std::array<int64_t, kWindowCount> lowest = FindLowest(points, *arrival, window_length);
  std::optional<Rise> rise = FindRise(lowest, window_length, start_up);
  if (rise)
    rise->duration = std::min(rise->duration, CountRisingWindows(lowest, *rise) * window_length);
  if (!rise || !IsEnough(rise->duration, rise->from, rise->to)) return std::nullopt;
  Leak leak{holder, *rise, course.end_time(), points.back().reading.note};
  const int64_t start_time = leak.time - rise->duration;
  int64_t growth_of_heaps = 0;
  for (const SeriesKey& key : kHeapsOfMachine)
    growth_of_heaps +=
        course.ValueAtEnd(key).value_or(0) - course.ValueAt(key, start_time).value_or(0);
  leak.is_outside_heap = holder.topic == Topic::kProgram && growth_of_heaps < rise->size() / 2;
  return leak;
}

// The most that it held before its rise, and gave back. What a kill took from it does not count.
Result<int64_t> FindUsualPeak(const HistoryReader& reader, const Leak& leak) {
  // A day and a night.
  const int64_t past = std::max(26 * kHour, 4 * leak.rise.duration);
  const auto is_its_own = [&](const SeriesKey& key) {
    return key == leak.holder || key == leak.holder.With(Figure::kSwap);
  };
  ASSIGN_OR_RETURN(const Course course,
                   reader.ReadCourse(leak.time - past, leak.time, kMostSteps, is_its_own));
  ASSIGN_OR_RETURN(const std::optional<int64_t> kill_time,
                   reader.FindLastKill(leak.holder, leak.time));
  int64_t peak = 0;
  for (const Point& point : AddSwap(course, leak.holder)) {
    // Its floor is what counts, so a spike clears nothing.
    if (point.time > kill_time.value_or(kEarliest) + course.step &&
        point.time <= leak.time - leak.rise.duration)
      peak = std::max(peak, point.reading.value);
  }
  return peak;
}

// Files and the kernel's objects are measured only now and then, and many small ones have no name.
// The ledger has their sum at every step.
bool IsWatchedCategory(const SeriesKey& key) {
  constexpr std::string_view kWatched =
      "shmem slab_unreclaimable page_tables kernel_stacks vmalloc percpu sockets dmabuf gpu "
      "unaccounted";
  return key.topic == Topic::kCategory && std::ranges::count(Split(kWatched), key.name) != 0;
}

bool MayLeak(const SeriesKey& key) {
  const bool is_holder =
      key.topic == Topic::kProgram || (key.topic == Topic::kThing && !key.part.empty());
  return IsWatchedCategory(key) || (is_holder && key.figure == Figure::kSize);
}

Status FindCauses(const HistoryReader& reader, Leak* leak) {
  constexpr size_t kMostCauses = 3;
  const auto is_of_it = [&](const SeriesKey& key) {
    return key.topic == Topic::kThing && key.part == leak->holder.name;
  };
  ASSIGN_OR_RETURN(const Course course, reader.ReadCourse(leak->time - leak->rise.duration,
                                                          leak->time, kMostSteps, is_of_it));
  // By name, since a file's charge may move to another cgroup.
  std::map<std::string, int64_t> growth;
  for (const SeriesKey& thing : course.ListHolders()) growth[thing.name] += course.GrowthOf(thing);
  for (const auto& [name, size] : growth) {
    if (size >= leak->rise.size() / kPartsForACause) leak->causes.emplace_back(size, name);
  }
  std::ranges::sort(leak->causes, std::greater());
  leak->causes.resize(std::min(leak->causes.size(), kMostCauses));
  return {};
}

}  // namespace

Result<std::vector<Leak>> FindLeaks(const HistoryReader& reader, int64_t time,
                                    std::span<const int64_t> horizons) {
  std::vector<Leak> rises;
  for (const int64_t horizon : horizons) {
    const auto is_needed = [](const SeriesKey& key) {
      return MayLeak(key) || (key.topic == Topic::kProgram && key.figure == Figure::kSwap) ||
             std::ranges::count(kHeapsOfMachine, key) != 0;
    };
    ASSIGN_OR_RETURN(const Course course,
                     reader.ReadCourse(time - horizon, time, kMostSteps, is_needed));
    for (const auto& [holder, points] : course.series) {
      if (!MayLeak(holder)) continue;
      if (const auto rise = FindRiseOf(course, holder)) KeepLongerLeak(*rise, &rises);
    }
  }
  std::vector<Leak> leaks;
  for (Leak& leak : rises) {
    ASSIGN_OR_RETURN(const int64_t usual, FindUsualPeak(reader, leak));
    if (!IsEnough(leak.rise.duration, std::max(usual, leak.rise.from), leak.rise.to)) continue;
    ASSIGN_OR_RETURN(const Course present, reader.ReadCourse(leak.time, leak.time, kMostSteps));
    if (!present.empty()) leak.room = MeasureRoom(present, leak.holder.cgroup);
    leak.container = CgroupNames(present.series).FindContainer(leak.holder.cgroup);
    if (leak.holder.topic == Topic::kCategory) RETURN_IF_ERROR(FindCauses(reader, &leak));
    leaks.push_back(std::move(leak));
  }
  DropExplained(&leaks);
  return leaks;
}

void KeepLongerLeak(const Leak& leak, std::vector<Leak>* leaks) {
  const auto known = std::ranges::find(*leaks, leak.holder, &Leak::holder);
  if (known == leaks->end()) return leaks->push_back(leak);
  if (leak.rise.duration > known->rise.duration) *known = leak;
}

void DropExplained(std::vector<Leak>* leaks) {
  const std::vector<Leak> all = *leaks;
  std::erase_if(*leaks, [&](const Leak& leak) {
    if (leak.holder.topic != Topic::kCategory) return false;
    int64_t explained = 0;
    for (const Leak& other : all) {
      if (other.is_outside_heap || other.holder.part == leak.holder.name)
        explained += other.BytesIn(kHour);
    }
    return explained >= leak.BytesIn(kHour) / 2;
  });
}

std::optional<int64_t> MeasureHeld(const Readings& readings, const SeriesKey& holder) {
  const auto size = readings.find(holder);
  if (size == readings.end()) return std::nullopt;
  const auto swap = readings.find(holder.With(Figure::kSwap));
  return size->second.value + (swap == readings.end() ? 0 : swap->second.value);
}

}  // namespace tracerd::history
