// Which code first touched the sampled pages that processes still hold.

#ifndef TRACERD_PROBES_MEMORY_PAGE_STACKS_H_
#define TRACERD_PROBES_MEMORY_PAGE_STACKS_H_

#include <cstdint>

#include "probes/memory/page_events.h"
#include "probes/stacks/held_memory.h"
#include "probes/stacks/stack_assembler.h"

namespace tracerd {

class PageStacks {
 public:
  // `stride` is in pages.
  PageStacks(const SourceContext& context, StackSource* stacks, uint64_t stride);

  // Returns false if the program's message is no part of a stack.
  bool AddMessage(std::string_view bytes) { return assembler_.Add(bytes); }
  // Allocations and releases, in the order of time.
  void Apply(const PageEvent& event);
  // These two are as in HeldPages, for one sample.
  void Rename(uint64_t frame, uint64_t name) { held_.Rename({0, frame}, {0, name}); }
  void Release(uint64_t name) { held_.Release({0, name}); }
  // All events from before `time` have been applied.
  void OnCaughtUp(uint64_t time);
  void Flush(const Callback& done) { held_.Flush(done); }

 private:
  const uint64_t stride_;
  StackAssembler assembler_;
  HeldMemory held_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_MEMORY_PAGE_STACKS_H_
