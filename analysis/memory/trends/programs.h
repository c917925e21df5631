// How each program's heaps went, with all its processes together, and by which mechanism. That
// finds what no one process shows: a swarm of small ones, and pages that are copied after a fork.

#ifndef TRACERD_ANALYSIS_MEMORY_TRENDS_PROGRAMS_H_
#define TRACERD_ANALYSIS_MEMORY_TRENDS_PROGRAMS_H_

#include <cstdint>
#include <map>
#include <unordered_map>
#include <vector>

#include "analysis/memory/account/holdings.h"
#include "analysis/model/window.h"

namespace tracerd {

// Sizes are of anonymous and swapped memory, with each page counted once, since the window began.
struct ProgramRise {
  enum class Mechanism { kOwnGrowth, kCopies, kSwarm };

  bool is_kept() const { return at_end >= peak / 2; }

  StringId program = StringId::kNull;
  Mechanism mechanism = Mechanism::kOwnGrowth;
  int64_t peak = 0;
  int64_t at_end = 0;
  // When it last rose by more than a little.
  int64_t level_ts = 0;
  // These three are as at the peak.
  int64_t copies = 0;
  int64_t processes = 0;
  int64_t new_processes = 0;
  int64_t new_processes_at_end = 0;
  // The one that rose most, and by how much.
  uint32_t largest_upid = kNone;
  int64_t largest_rise = 0;
  // The child that has most copies.
  uint32_t copier_upid = kNone;
  // The parent of most of the new ones, if they have one.
  uint32_t starter_upid = kNone;
};

std::string_view NameOf(ProgramRise::Mechanism mechanism);

class ProgramTrends {
 public:
  ProgramTrends(const TraceModel& trace, const Window& window) : trace_(trace), window_(window) {}

  void Change(int64_t ts, uint32_t upid, const Holding& holding);
  // It has ended, or has left the window's cgroup.
  void Remove(uint32_t upid);
  // The changes of one moment are taken together.
  void EndMoment(int64_t ts);

  // Those that have risen much, the largest first.
  std::vector<ProgramRise> Summarize() const;

 private:
  struct Program {
    ProgramRise rise;
    int64_t level = 0;
    int64_t copies = 0;
    int64_t most_copies_of_one = 0;
    int64_t processes = 0;
    // How many of the new ones the starter has, less how many others have.
    int64_t starters_lead = 0;
    int64_t ever_new = 0;
  };

  struct Process {
    Program* program = nullptr;
    bool is_new = false;
    // What it had of these two when the window began, and what it has added since.
    int64_t base_share = 0;
    int64_t base_copies = 0;
    int64_t share = 0;
    int64_t copies = 0;
    // The part of its share that is older than the trace.
    int64_t found = 0;
  };

  int64_t MeasureCopies(int64_t ts, uint32_t upid, const Holding& holding) const;
  void CountStarter(uint32_t parent, Program* program) const;

  const TraceModel& trace_;
  const Window& window_;
  std::map<StringId, Program> programs_;
  std::unordered_map<uint32_t, Process> processes_;
  std::vector<Program*> changed_in_moment_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MEMORY_TRENDS_PROGRAMS_H_
