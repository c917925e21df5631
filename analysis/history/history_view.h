// The part of a history that a question is about, in memory.

#ifndef TRACERD_ANALYSIS_HISTORY_HISTORY_VIEW_H_
#define TRACERD_ANALYSIS_HISTORY_HISTORY_VIEW_H_

#include <string>
#include <vector>

#include "analysis/history/cgroup_names.h"
#include "analysis/history/course.h"
#include "analysis/history/history_reader.h"

namespace tracerd::history {

struct HistoryView {
  std::string directory;
  // It is not empty.
  Course course;
  std::vector<Incident> incidents;
  // The last moment that the history has, if the time that was asked for goes on well after it.
  std::optional<int64_t> early_end;
  // Its first moment, if that time begins well before it.
  std::optional<int64_t> late_start;
  // How much of that time is missing.
  int64_t missing = 0;
  // What it has been narrowed to. Empty for all.
  std::vector<std::string> programs;
  std::string cgroup;
};

// kLatest stands for the end of what was written last. It fails, and says what the history has, if
// that is nothing of this time.
Result<HistoryView> ReadView(const HistoryReader& reader, int64_t from_time, int64_t to_time,
                             int64_t most_steps);

CgroupNames NameCgroups(const HistoryView& view);

// Each of `wanted` is a name, a pattern or a process's ID. It fails if one matches nothing.
Status NarrowToPrograms(const std::vector<std::string>& wanted, HistoryView* view);
// `wanted` is a path, a unit or a container. The ledger becomes the cgroup's.
Status NarrowToCgroup(const std::string& wanted, HistoryView* view);

}  // namespace tracerd::history

#endif  // TRACERD_ANALYSIS_HISTORY_HISTORY_VIEW_H_
