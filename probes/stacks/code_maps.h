// Which code each process has mapped, and had a moment ago. Pure.
//
// A stack is unwound some time after it was taken. By then its process may run another program, or
// have ended. So what a process has had is kept for a while.

#ifndef TRACERD_PROBES_STACKS_CODE_MAPS_H_
#define TRACERD_PROBES_STACKS_CODE_MAPS_H_

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "probes/procfs/memory_maps.h"
#include "protos/unwinder.pb.h"

namespace tracerd {

class CodeMaps {
 public:
  struct Region {
    uint64_t start = 0;
    uint64_t end = 0;
    uint64_t offset = 0;
    uint64_t device = 0;
    uint64_t inode = 0;
    std::shared_ptr<const std::string> path;
    uint64_t since = 0;
  };

  // From a fork or an `exec` to the next.
  struct Program {
    uint64_t since = 0;
    // When its process was forked. Zero if that was not seen.
    uint64_t born_at = 0;
    int32_t parent = 0;
    // In the order of their addresses. A forked child shares them until either has others.
    std::shared_ptr<std::vector<Region>> regions = std::make_shared<std::vector<Region>>();
    // It rises with each change.
    uint64_t version = 0;
  };

  // What /proc has said of a process. It does not tell since when.
  void Describe(int32_t pid, int32_t parent, const std::vector<MemoryMap>& maps);
  // These come in the order of time.
  void Map(uint64_t time, int32_t pid, const MemoryMap& map);
  void Fork(uint64_t time, int32_t parent, int32_t child);
  void Exec(uint64_t time, int32_t pid);

  // Null if it is not known. It lasts until the next change.
  const Program* ProgramAt(int32_t pid, uint64_t time) const;
  // The process and its regions, for the unwinder.
  unwinder::Request RequestFor(int32_t pid, const Program& program) const;

  // Keeps a list of these processes and their descendants, present and future.
  void Follow(const std::vector<int32_t>& pids);
  const std::set<int32_t>& followed() const { return followed_; }

  std::vector<int32_t> ListProcesses() const;
  // For a process that had ended by `time`. A newer one with its ID stays.
  void Forget(int32_t pid, uint64_t time);
  // Drops the programs that were replaced before then.
  void ForgetEarlierPrograms(uint64_t time);

 private:
  Program& Current(int32_t pid);
  std::vector<int32_t> AncestryOf(int32_t pid) const;

  // The latest program of each comes last.
  std::unordered_map<int32_t, std::vector<Program>> processes_;
  std::unordered_map<std::string, std::shared_ptr<const std::string>> paths_;
  std::set<int32_t> followed_;
  uint64_t version_ = 0;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_STACKS_CODE_MAPS_H_
