// Which moment `top` shows, and its scene.

#ifndef TRACERD_ANALYSIS_TOP_TIMELINE_H_
#define TRACERD_ANALYSIS_TOP_TIMELINE_H_

#include <optional>
#include <vector>

#include "analysis/history/history_reader.h"
#include "analysis/top/scene.h"

namespace tracerd::top {

class Timeline {
 public:
  // The later history takes over where it begins. There must be one.
  explicit Timeline(std::vector<history::HistoryReader> histories)
      : histories_(std::move(histories)) {}

  // Shows the last moment that is no later, or else the first. Without a time, the latest, and
  // then Refresh follows the present.
  Status GoTo(std::optional<int64_t> time);
  Status Step(bool is_forward);
  Status SetSpan(int64_t span);
  Status Refresh();

  // These are good after a GoTo that has succeeded.
  const Scene& scene() const { return scene_; }
  const history::HistoryReader& history() const { return histories_[shown_history_]; }
  bool follows_present() const { return !asked_time_; }
  // A sentence, if the moment is far from the one that was asked for.
  std::string ExplainDistance() const;

 private:
  Status Load(size_t history, int64_t time);

  const std::vector<history::HistoryReader> histories_;
  int64_t span_ = Choices().span;
  std::optional<int64_t> asked_time_;
  size_t shown_history_ = 0;
  Scene scene_;
};

}  // namespace tracerd::top

#endif  // TRACERD_ANALYSIS_TOP_TIMELINE_H_
