// Answers the probes' requests. It names each place in the code once, and refers to it from then
// on.

#ifndef TRACERD_PROBES_UNWINDER_UNWINDER_H_
#define TRACERD_PROBES_UNWINDER_UNWINDER_H_

#include <map>
#include <string>
#include <tuple>

#include "probes/unwinder/frame_walker.h"
#include "probes/unwinder/jit_names.h"
#include "probes/unwinder/mapped_files.h"
#include "protos/runtimes.h"

namespace tracerd {

class Unwinder {
 public:
  explicit Unwinder(UnwinderProgress* progress)
      : progress_(progress), files_(progress), walker_(&files_) {}

  unwinder::Reply Answer(const unwinder::Request& request);
  // Those of a process that has gone are closed by the second call from then.
  void CloseUnusedFiles();

 private:
  void AddStacks(const unwinder::Request& request);
  const Runtime* FindRuntime(const unwinder::Request& request, const WalkedStack& stack);
  const Runtime* RuntimeOf(const unwinder::Region& region, const CodeFile* file);
  bool PassesOtherAllocator(const WalkedStack& stack);
  void AddAllocators(const unwinder::Request& request);
  uint32_t PlaceInFile(const WalkedFrame& frame);
  uint32_t PlaceWithoutFile(int32_t pid, const WalkedFrame& frame);
  uint32_t AddPlace(uint32_t module, uint64_t address, const std::vector<SourceLine>& lines);
  uint32_t ModuleOf(std::string_view path, const std::string& build_id);
  const JitNames& JitNamesOf(int32_t pid);

  UnwinderProgress* const progress_;
  MappedFiles files_;
  FrameWalker walker_;
  // By path and build ID.
  std::map<std::pair<std::string, std::string>, uint32_t> modules_;
  std::map<std::pair<const CodeFile*, uint64_t>, uint32_t> places_in_files_;
  // By module, address and name.
  std::map<std::tuple<uint32_t, uint64_t, std::string>, uint32_t> other_places_;
  uint32_t place_count_ = 0;
  std::map<const CodeFile*, bool> has_other_allocator_;
  std::map<const CodeFile*, const Runtime*> runtimes_;
  std::map<int32_t, JitNames> jits_;
  // These two are of the request that is being answered.
  unwinder::Reply reply_;
  bool has_read_jit_names_ = false;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_UNWINDER_UNWINDER_H_
