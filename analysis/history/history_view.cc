#include "analysis/history/history_view.h"

#include <algorithm>
#include <set>

#include "analysis/history/tiers.h"
#include "analysis/model/cgroup_choice.h"
#include "base/cgroup_path.h"
#include "base/dates.h"
#include "base/strings.h"

namespace tracerd::history {
namespace {

std::string ExplainAbsence(const Coverage& coverage, int64_t from_time) {
  for (const Gap& gap : coverage.gaps) {
    if (gap.from_time <= from_time && from_time < gap.time)
      return fmt::format("it has a gap from {} to {}", FormatDate(gap.from_time),
                         FormatDate(gap.time));
  }
  const int64_t first_time = coverage.stretches.front().from_time;
  const int64_t last_time = coverage.stretches.back().to_time;
  if (from_time > first_time && from_time < last_time)
    return "that is between two of its steps, so ask for a longer time";
  return fmt::format("it runs from {} to {}", FormatDate(first_time), FormatDate(last_time));
}

// Programs by name and cgroup.
using Programs = std::set<std::pair<std::string, std::string>>;

Programs FindPrograms(const HistoryView& view, const std::string& wanted) {
  const std::optional<int64_t> pid = ParseNumber<int64_t>(wanted);
  const auto has_name = [&](const std::string& name) {
    return name == wanted || MatchesGlob(wanted, name) ||
           std::ranges::count(Split(name, " /"), wanted) != 0;
  };
  const auto has_pid = [&](const Point& point) {
    return point.is_known() && point.reading.value == pid;
  };
  Programs found;
  for (const SeriesKey& key : view.course.List(Topic::kProgram)) {
    if (has_name(key.name) ||
        std::ranges::any_of(view.course.PointsOf(key.With(Figure::kPid)), has_pid))
      found.emplace(key.name, key.cgroup);
  }
  for (const Incident& incident : view.incidents) {
    for (const Victim& victim : incident.victims) {
      if (has_name(victim.program) || victim.pid == pid)
        found.emplace(victim.program, victim.cgroup);
    }
  }
  return found;
}

Result<std::string> FindCgroup(const HistoryView& view, const std::string& wanted) {
  Result<std::string> path = ChooseCgroup(NameCgroups(view).by_path(), wanted);
  if (!path.ok()) return Error("the history {} {}", view.directory, path.status().message());
  if (path->empty())
    return Error("the history {} has no cgroup {} in that time", view.directory, wanted);
  return path;
}

}  // namespace

CgroupNames NameCgroups(const HistoryView& view) {
  CgroupNames names(view.course.series);
  // A container may be killed before a moment has it.
  for (const Incident& incident : view.incidents) names.Add(incident.cgroup, incident.container);
  return names;
}

Result<HistoryView> ReadView(const HistoryReader& reader, int64_t from_time, int64_t to_time,
                             int64_t most_steps) {
  HistoryView view{reader.directory()};
  ASSIGN_OR_RETURN(const Coverage coverage, reader.ReadCoverage());
  if (!coverage.last_time) return Error("the history {} has nothing yet", view.directory);
  const int64_t latest_time = coverage.stretches.back().to_time;
  // What is dated later was written while the clock was ahead.
  if (to_time == kLatest && coverage.last_time < latest_time)
    to_time = *coverage.last_time + kLongestPause;
  ASSIGN_OR_RETURN(view.course, reader.ReadCourse(from_time, to_time, most_steps));
  ASSIGN_OR_RETURN(view.incidents, reader.ReadIncidents(from_time, to_time));
  if (view.course.empty()) {
    const std::string finding =
        view.incidents.empty() ? "" : ". It has only a finding: " + view.incidents.back().text;
    return Error("the history {} has nothing of that time: {}{}", view.directory,
                 ExplainAbsence(coverage, from_time), finding);
  }
  for (const Gap& gap : view.course.gaps)
    view.missing += std::min(gap.time, to_time) - std::max(gap.from_time, from_time);
  const int64_t first_time = coverage.stretches.front().from_time;
  if (from_time != kEarliest && from_time < first_time - kLongestPause) {
    view.late_start = first_time;
    view.missing += first_time - from_time;
  }
  if (to_time != kLatest && to_time - latest_time > kLongestPause) {
    view.early_end = latest_time;
    view.missing += to_time - latest_time;
  }
  return view;
}

Status NarrowToPrograms(const std::vector<std::string>& wanted, HistoryView* view) {
  Programs programs;
  for (const std::string& each : wanted) {
    Programs found = FindPrograms(*view, each);
    if (found.empty())
      return Error("the history {} has no program {} in that time", view->directory, each);
    programs.merge(found);
  }
  std::erase_if(view->course.series, [&](const auto& series) {
    const SeriesKey& key = series.first;
    return key.topic > Topic::kCategory &&
           (key.topic != Topic::kProgram || !programs.contains({key.name, key.cgroup}));
  });
  std::erase_if(view->incidents, [&](const Incident& incident) {
    return !programs.contains({incident.name, incident.cgroup}) &&
           std::ranges::none_of(incident.victims, [&](const Victim& victim) {
             return programs.contains({victim.program, victim.cgroup});
           });
  });
  view->programs = wanted;
  return {};
}

Status NarrowToCgroup(const std::string& wanted, HistoryView* view) {
  ASSIGN_OR_RETURN(view->cgroup, FindCgroup(*view, wanted));
  const auto is_within = [&](const std::string& path) {
    return IsWithinCgroup(path, view->cgroup);
  };
  std::map<SeriesKey, Points>& series = view->course.series;
  std::erase_if(series, [&](const auto& each) {
    return each.first.topic != Topic::kMachine &&
           (each.first.cgroup.empty() || !is_within(each.first.cgroup));
  });
  // It also has series under the words that it went by until its name was known.
  const CgroupNames names(series);
  for (const SeriesKey& part : view->course.List(Topic::kCgroup, Figure::kPart)) {
    if (part.cgroup == view->cgroup && part.name == names.by_path().at(part.cgroup))
      series[{Topic::kCategory, part.part}] = series[part];
  }
  std::erase_if(view->incidents, [&](const Incident& incident) {
    return !is_within(incident.cgroup) &&
           std::ranges::none_of(incident.victims, is_within, &Victim::cgroup);
  });
  return {};
}

}  // namespace tracerd::history
