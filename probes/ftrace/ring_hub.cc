#include "probes/ftrace/ring_hub.h"

namespace tracerd {

Result<std::shared_ptr<Tap>> RingHub::Open(const KernelSettings& settings) {
  if (!tracefs_->is_live()) {
    auto tap = std::make_shared<Tap>();
    ASSIGN_OR_RETURN(tap->rings, RingSet::Open(loop_, tracefs_.get(), "", false));
    return tap;
  }
  ASSIGN_OR_RETURN(std::shared_ptr<Instance> instance, muxer_.Acquire(settings));
  return TapOf(std::move(instance));
}

Result<std::shared_ptr<Tap>> RingHub::OpenForMarkers(const KernelSettings& settings) {
  ASSIGN_OR_RETURN(std::shared_ptr<Instance> instance, muxer_.AcquireForMarkers(settings));
  return TapOf(std::move(instance));
}

Result<std::shared_ptr<Tap>> RingHub::TapOf(std::shared_ptr<Instance> instance) {
  std::erase_if(taps_, [](const auto& tap) { return tap.expired(); });
  for (const auto& weak : taps_) {
    if (auto tap = weak.lock(); tap->instance == instance) return tap;
  }
  auto tap = std::make_shared<Tap>();
  tap->instance = std::move(instance);
  ASSIGN_OR_RETURN(tap->rings, RingSet::Open(loop_, tracefs_.get(), tap->instance->directory(),
                                             tap->instance->settings().mapped_reader));
  taps_.push_back(tap);
  return tap;
}

std::shared_ptr<KernelSymbols> RingHub::Symbols() {
  std::shared_ptr<KernelSymbols> symbols = symbols_.lock();
  if (!symbols) symbols_ = symbols = std::make_shared<KernelSymbols>(tracefs_.get());
  return symbols;
}

}  // namespace tracerd
