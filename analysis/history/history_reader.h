// Reads a history, which may be written meanwhile.

#ifndef TRACERD_ANALYSIS_HISTORY_HISTORY_READER_H_
#define TRACERD_ANALYSIS_HISTORY_HISTORY_READER_H_

#include <vector>

#include "analysis/history/course.h"
#include "analysis/history/history_file.h"

namespace tracerd::history {

inline constexpr int64_t kEarliest = 0;
inline constexpr int64_t kLatest = int64_t{1} << 62;

// When a history has something. Where the clock was set back, the later recording of a time hides
// the earlier one.
struct Coverage {
  struct Stretch {
    int64_t run = 0;
    int64_t from_time = 0;
    int64_t to_time = 0;
    Machine machine;
  };

  // In the order of time. There is a gap between each two.
  std::vector<Stretch> stretches;
  std::vector<Gap> gaps;
  // Of the moment that was written last, which is not the latest if the clock was set back.
  std::optional<int64_t> last_time;
};

class HistoryReader {
 public:
  explicit HistoryReader(HistoryFile* file) : file_(file) {}

  Result<Coverage> ReadCoverage() const;
  // With the finest steps of which it takes no more than `most_steps`, as far as those are kept.
  Result<Course> ReadCourse(int64_t from_time, int64_t to_time, int64_t most_steps,
                            SeriesFilter is_wanted = {}) const;
  // Of its program, or in its cgroup.
  Result<std::optional<int64_t>> FindLastKill(const SeriesKey& holder, int64_t until_time) const;
  // The latest `most` of those that reach into the window, in the order of time.
  Result<std::vector<Incident>> ReadIncidents(int64_t from_time, int64_t to_time,
                                              int64_t most = INT64_MAX) const;
  // The time of the last step that is no later, and of the first that is later.
  Result<std::optional<int64_t>> FindStepUntil(int64_t time) const;
  Result<std::optional<int64_t>> FindStepAfter(int64_t time) const;

  const std::string& directory() const { return file_->directory(); }

 private:
  HistoryFile* const file_;
};

}  // namespace tracerd::history

#endif  // TRACERD_ANALYSIS_HISTORY_HISTORY_READER_H_
