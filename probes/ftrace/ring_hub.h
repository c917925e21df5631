#ifndef TRACERD_PROBES_FTRACE_RING_HUB_H_
#define TRACERD_PROBES_FTRACE_RING_HUB_H_

#include <memory>
#include <vector>

#include "probes/ftrace/ring/ring_set.h"
#include "probes/ftrace/tracefs/muxer.h"
#include "probes/symbols/kernel_symbols.h"

namespace tracerd {

// An instance and the one reader of its rings, shared by the recordings that use it.
struct Tap {
  // Null for a dump. It outlives the rings, since an open instance cannot be removed.
  std::shared_ptr<Instance> instance;
  std::unique_ptr<RingSet> rings;
};

// What the recordings of a probes process share. It outlives them.
class RingHub {
 public:
  RingHub(EventLoop* loop, std::unique_ptr<Tracefs> tracefs)
      : loop_(loop), tracefs_(std::move(tracefs)), muxer_(tracefs_.get()) {}

  Result<std::shared_ptr<Tap>> Open(const KernelSettings& settings);
  Result<std::shared_ptr<Tap>> OpenForMarkers(const KernelSettings& settings);

  // The tables are large, and go with their last user.
  std::shared_ptr<KernelSymbols> Symbols();

  const Tracefs& tracefs() const { return *tracefs_; }
  Muxer& muxer() { return muxer_; }

 private:
  Result<std::shared_ptr<Tap>> TapOf(std::shared_ptr<Instance> instance);

  EventLoop* const loop_;
  const std::unique_ptr<Tracefs> tracefs_;
  Muxer muxer_;
  std::vector<std::weak_ptr<Tap>> taps_;
  std::weak_ptr<KernelSymbols> symbols_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_FTRACE_RING_HUB_H_
