// Makes a Course of the steps in a history's file.

#ifndef TRACERD_ANALYSIS_HISTORY_COURSE_BUILDER_H_
#define TRACERD_ANALYSIS_HISTORY_COURSE_BUILDER_H_

#include <unordered_map>

#include "analysis/history/course.h"
#include "analysis/history/history_file.h"

namespace tracerd::history {

// For use within one transaction. Steps and gaps must be added in the order of time.
class CourseBuilder {
 public:
  explicit CourseBuilder(HistoryFile* file, SeriesFilter is_wanted = {})
      : file_(file), is_wanted_(std::move(is_wanted)) {}

  // Those of one run and one tier that end within the two times.
  void AddSteps(int64_t run, int64_t tier, int64_t from_time, int64_t to_time);
  // Nothing is known from the last step to the next.
  void AddGap();
  Course Take() { return std::move(course_); }

 private:
  // An absent reading is empty.
  using OnChange = std::function<void(int64_t series, std::optional<Reading> reading)>;

  void ReadStep(int64_t step, const OnChange& on_change);
  void AddPoint(int64_t series, int64_t time, std::optional<Reading> reading);
  Points* FindPoints(int64_t series);

  HistoryFile* const file_;
  const SeriesFilter is_wanted_;
  Course course_;
  // By the series' ID. Null for one that is not wanted, or that a later release has added.
  std::unordered_map<int64_t, Points*> points_;
};

}  // namespace tracerd::history

#endif  // TRACERD_ANALYSIS_HISTORY_COURSE_BUILDER_H_
