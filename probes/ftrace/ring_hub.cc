#include "probes/ftrace/ring_hub.h"

#include "probes/ftrace/dump_hub.h"
#include "probes/ftrace/kernel_hub.h"

namespace tracerd {

std::unique_ptr<RingHub> MakeRingHub(EventLoop* loop, std::unique_ptr<Tracefs> tracefs) {
  if (tracefs->is_live()) return std::make_unique<KernelHub>(loop, std::move(tracefs));
  return std::make_unique<DumpHub>(loop, std::move(tracefs));
}

std::shared_ptr<KernelSymbols> RingHub::Symbols() {
  std::shared_ptr<KernelSymbols> symbols = symbols_.lock();
  if (!symbols) symbols_ = symbols = std::make_shared<KernelSymbols>(loop_, tracefs_.get());
  return symbols;
}

}  // namespace tracerd
