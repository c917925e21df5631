// The peak of the total: for each program, over all its processes that ran at once, and for all
// the programs together. Sizes are shares (see holdings.h), so a page counts once.

#ifndef TRACERD_ANALYSIS_MEMORY_ACCOUNT_TOTALS_H_
#define TRACERD_ANALYSIS_MEMORY_ACCOUNT_TOTALS_H_

#include <cstdint>
#include <map>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "analysis/memory/account/holdings.h"

namespace tracerd {

struct ProgramMemory {
  enum class Kind {
    kProgram,
    // What processes held before their last `exec`, as programs that the trace does not name.
    kBeforeExec,
    kUnmappedShmem,
  };

  Kind kind = Kind::kProgram;
  StringId program = StringId::kNull;
  // How many there were in all.
  int64_t processes = 0;
  // The peak of the largest one.
  int64_t largest_size = 0;
  int64_t peak_size = 0;
  int64_t peak_ts = 0;
  // Its part of TotalMemory::peak_size, and the upids of those that held any then, largest first.
  int64_t size_at_total_peak = 0;
  std::vector<uint32_t> holders_at_total_peak;
};

struct TotalMemory {
  int64_t peak_size = 0;
  int64_t peak_ts = 0;
  // The peak without unmapped shared memory, which may come at another time.
  int64_t peak_of_processes = 0;
  // Those that held any memory.
  std::vector<ProgramMemory> programs;
};

class Totals {
 public:
  explicit Totals(const TraceModel& trace) : trace_(trace) {}

  void Change(uint32_t upid, const Holding& holding);
  void Remove(uint32_t upid);
  // The changes of one moment are taken together: a page that passes from one process's share to
  // another's must not count twice on its way.
  void EndMoment(int64_t ts, int64_t unmapped_shmem);

  TotalMemory Summarize() const;

 private:
  using Key = std::pair<ProgramMemory::Kind, StringId>;

  struct Program {
    ProgramMemory summary;
    int64_t size = 0;
  };

  // What one process adds to its program.
  struct Part {
    Program* program = nullptr;
    int64_t size = 0;
  };

  Program* FindProgram(Key key);
  // kNone stands for the unmapped shared memory.
  void Resize(uint32_t upid, Part* part, int64_t size);

  const TraceModel& trace_;
  std::map<Key, Program> programs_;
  // These two are by upid.
  std::unordered_map<uint32_t, Part> parts_;
  std::map<uint32_t, Part> parts_at_peak_;
  std::unordered_set<uint32_t> changed_since_peak_;
  std::vector<Program*> changed_in_moment_;
  int64_t size_ = 0;
  int64_t unmapped_size_ = 0;
  TotalMemory total_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MEMORY_ACCOUNT_TOTALS_H_
