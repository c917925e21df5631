#include "analysis/top/timeline.h"

#include "analysis/history/tiers.h"
#include "analysis/report/history/history_text.h"
#include "base/dates.h"

namespace tracerd::top {

using history::Coverage;
using Time = std::optional<int64_t>;

Status Timeline::GoTo(Time time) {
  asked_time_ = time;
  for (size_t history = histories_.size(); history-- > 0;) {
    ASSIGN_OR_RETURN(const Coverage coverage, histories_[history].ReadCoverage());
    ASSIGN_OR_RETURN(const Time step,
                     time ? histories_[history].FindStepUntil(*time) : coverage.last_time);
    if (step) return Load(history, *step);
  }
  for (size_t history = 0; history < histories_.size(); ++history) {
    ASSIGN_OR_RETURN(const Time first, histories_[history].FindStepAfter(history::kEarliest));
    if (first) return Load(history, *first);
  }
  return Error("the history {} has nothing yet", histories_.front().directory());
}

Status Timeline::Step(bool is_forward) {
  if (!is_forward) {
    RETURN_IF_ERROR(GoTo(scene_.time() - 1));
    asked_time_ = scene_.time();
    return {};
  }
  for (const history::HistoryReader& history : histories_) {
    ASSIGN_OR_RETURN(const Time next, history.FindStepAfter(scene_.time()));
    if (next) return GoTo(next);
  }
  return GoTo(std::nullopt);
}

Status Timeline::SetSpan(int64_t span) {
  span_ = span;
  return Load(shown_history_, scene_.time());
}

Status Timeline::Refresh() {
  if (!follows_present()) return {};
  ASSIGN_OR_RETURN(const Coverage coverage, histories_.back().ReadCoverage());
  return coverage.last_time.value_or(scene_.time()) == scene_.time() ? Status()
                                                                     : GoTo(std::nullopt);
}

Status Timeline::Load(size_t history, int64_t time) {
  constexpr int64_t kMostSteps = 720;
  constexpr int64_t kMostIncidents = 500;
  const history::HistoryReader& reader = histories_[history];
  Scene scene{.directory = histories_.front().directory()};
  ASSIGN_OR_RETURN(scene.course, reader.ReadCourse(time - span_, time, kMostSteps));
  // The watch has just dropped it.
  if (scene.course.empty())
    return Error("the history {} has nothing of {}", reader.directory(), FormatDate(time));
  for (const history::HistoryReader& each : histories_) {
    ASSIGN_OR_RETURN(const Coverage coverage, each.ReadCoverage());
    std::ranges::copy(coverage.gaps, std::back_inserter(scene.gaps));
    // Those before the moment, and the latest.
    ASSIGN_OR_RETURN(auto earlier,
                     each.ReadIncidents(history::kEarliest, time + span_, kMostIncidents));
    ASSIGN_OR_RETURN(auto later,
                     each.ReadIncidents(time + span_, history::kLatest, kMostIncidents));
    std::erase_if(later, [&](const history::Incident& incident) {
      return incident.from_time <= time + span_;
    });
    std::ranges::move(earlier, std::back_inserter(scene.incidents));
    std::ranges::move(later, std::back_inserter(scene.incidents));
  }
  scene_ = std::move(scene);
  shown_history_ = history;
  return {};
}

std::string Timeline::ExplainDistance() const {
  if (!asked_time_ || std::abs(*asked_time_ - scene_.time()) <= history::kTiers[0].step) return "";
  const std::string distance = FormatSpan(std::abs(*asked_time_ - scene_.time()));
  if (*asked_time_ < scene_.time())
    return fmt::format("The history begins {} after that time, with this.", distance);
  for (const history::Gap& gap : scene_.gaps) {
    if (gap.from_time <= *asked_time_ && *asked_time_ < gap.time)
      return fmt::format("{}. This is the last moment before, {} earlier than asked.",
                         DescribeCause(gap), distance);
  }
  return fmt::format("This is the last moment that the history has before that time, {} earlier.",
                     distance);
}

}  // namespace tracerd::top
