#ifndef TRACERD_PROBES_FTRACE_TRACEFS_MUXER_H_
#define TRACERD_PROBES_FTRACE_TRACEFS_MUXER_H_

#include <memory>
#include <string>
#include <vector>

#include "probes/ftrace/tracefs/instance.h"

namespace tracerd {

// Gives each recording a place in the kernel. Those with equal settings share one. Its calls can
// take seconds, so the probes make them on a worker.
class Muxer {
 public:
  explicit Muxer(Tracefs* tracefs) : tracefs_(tracefs) {}

  // A private instance, or the top level where there can be none. `proc` has the threads of the
  // settings' processes.
  Result<std::shared_ptr<Instance>> Acquire(const KernelSettings& settings,
                                            const Procfs& proc = {});
  // An instance that is never shared.
  Result<std::shared_ptr<Instance>> CreateUnshared(const KernelSettings& settings);
  // The same, of the one that the settings name. It must exist.
  Result<std::shared_ptr<Instance>> BorrowUnshared(const KernelSettings& settings,
                                                   const Procfs& proc);
  // The top level, for the app markers and trace_printk's records that only arrive there.
  Result<std::shared_ptr<Instance>> AcquireForMarkers(const KernelSettings& settings);
  // The top level, with all of these settings.
  Result<std::shared_ptr<Instance>> BorrowTopLevel(const KernelSettings& settings,
                                                   const Procfs& proc);

  // Keeps other tracerds from clearing up while this one sets up, until it is closed. If it got
  // the lock, it has also cleared what dead tracerds left.
  UniqueFd BeginSetUp();

 private:
  Result<std::shared_ptr<Instance>> SetUp(const KernelSettings& settings, const Procfs& proc);
  std::string NewName();
  void ClearLeftovers();

  Tracefs* const tracefs_;
  std::vector<std::weak_ptr<Instance>> instances_;
  uint32_t names_made_ = 0;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_FTRACE_TRACEFS_MUXER_H_
