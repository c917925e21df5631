// Asks the running kernel for the names of its functions.
//
// To read kallsyms takes it a twentieth of a second, and the table takes megabytes. A recording
// that names a few hundred stacks is better off asking for just those.

#ifndef TRACERD_PROBES_KERNEL_VIEW_KERNEL_NAMES_H_
#define TRACERD_PROBES_KERNEL_VIEW_KERNEL_NAMES_H_

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "probes/bpf/bpf_object.h"
#include "probes/symbols/kernel_frames.h"

namespace tracerd {

// For one thread at a time.
class KernelNamer {
 public:
  // A job for a worker. It fails before Linux 5.13.
  static Result<std::shared_ptr<KernelNamer>> Open();

  KernelNamer(std::shared_ptr<BpfObject> program, Mapping names)
      : program_(std::move(program)), names_(std::move(names)) {}

  // As NameKernelFrames, for a stack of at most kPageMessageFrames. The views last until the next
  // call.
  std::vector<KernelFrame> Name(std::span<const uint64_t> stack);

 private:
  const std::shared_ptr<BpfObject> program_;
  const Mapping names_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_KERNEL_VIEW_KERNEL_NAMES_H_
