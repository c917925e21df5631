// Walks a copy of a stack with libdw.
//
// libdw sees each file at the place that CodeFiles has given it, and not where the process has it.
// So every word that it reads, from a register or from the stack, is translated on the way if it
// points into a file's code. Other words, such as those that point into the stack, stay as they
// are.

#ifndef TRACERD_PROBES_UNWINDER_FRAME_WALKER_H_
#define TRACERD_PROBES_UNWINDER_FRAME_WALKER_H_

#include <vector>

#include "probes/unwinder/mapped_files.h"

namespace tracerd {

struct WalkedFrame {
  const unwinder::Region* region = nullptr;
  // Null if the region has none that can be read.
  CodeFile* file = nullptr;
  // In the file, or else in the process. For a caller it lies within the call, and not after it.
  uint64_t address = 0;
};

struct WalkedStack {
  // From the leaf.
  std::vector<WalkedFrame> frames;
  bool is_complete = false;
};

class FrameWalker {
 public:
  explicit FrameWalker(MappedFiles* files);
  FrameWalker(const FrameWalker&) = delete;
  FrameWalker& operator=(const FrameWalker&) = delete;

  WalkedStack Walk(const unwinder::Stack& stack);

 private:
  uint64_t Translate(uint64_t word);
  bool ReadWord(uint64_t address, uint64_t* word);
  bool SetRegisters(Dwfl_Thread* thread);
  bool AddFrame(Dwfl_Frame* frame);

  MappedFiles* const files_;
  // The rest is of the walk that is under way.
  const unwinder::Stack* stack_ = nullptr;
  WalkedStack walked_;
  bool has_read_past_copy_ = false;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_UNWINDER_FRAME_WALKER_H_
