// How every series went in one stretch of a history.

#ifndef TRACERD_ANALYSIS_HISTORY_COURSE_H_
#define TRACERD_ANALYSIS_HISTORY_COURSE_H_

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "analysis/history/moment.h"

namespace tracerd::history {

// It holds until the next.
struct Point {
  enum class State : uint8_t {
    kKnown,
    // The thing has gone, or is too small to be listed.
    kAbsent,
    kInGap,
  };

  bool is_known() const { return state == State::kKnown; }

  int64_t time = 0;
  State state = State::kKnown;
  Reading reading;
};

// In the order of time.
using Points = std::vector<Point>;

// Null unless it is known then.
const Reading* FindReading(const Points& points, int64_t time);

// An empty one wants all.
using SeriesFilter = std::function<bool(const SeriesKey&)>;

struct Course {
  bool empty() const { return times.empty(); }
  int64_t start_time() const { return times.front(); }
  int64_t end_time() const { return times.back(); }

  // Empty for a series that it lacks.
  const Points& PointsOf(const SeriesKey& key) const;
  std::optional<int64_t> ValueAt(const SeriesKey& key, int64_t time) const;
  std::optional<int64_t> ValueAtEnd(const SeriesKey& key) const { return ValueAt(key, end_time()); }
  // From the start to the end. What is absent at either counts as nothing.
  int64_t GrowthOf(const SeriesKey& key) const;
  // The first point with the most. Null if there is none.
  const Point* PeakOf(const SeriesKey& key) const;

  // The series of that figure, for each thing of that topic.
  std::vector<SeriesKey> List(Topic topic, Figure figure = Figure::kSize) const;
  std::vector<SeriesKey> ListHolders() const;
  std::vector<SeriesKey> ListParts(const SeriesKey& whole) const;

  // Of its steps.
  std::vector<int64_t> times;
  // The length of the longest of them.
  int64_t step = 0;
  std::map<SeriesKey, Points> series;
  // Those that reach into the time that was asked for.
  std::vector<Gap> gaps;
  // As at its end.
  Machine machine;
};

}  // namespace tracerd::history

#endif  // TRACERD_ANALYSIS_HISTORY_COURSE_H_
