#ifndef TRACERD_PROBES_DMABUF_DMABUF_TRACKER_H_
#define TRACERD_PROBES_DMABUF_DMABUF_TRACKER_H_

#include <string>

#include "probes/dmabuf/dmabuf_ledger.h"
#include "probes/ftrace/ftrace_source.h"

namespace tracerd {

// Records who holds DMA-BUFs and, on a kernel without Android's dma_heap_stat, makes that event
// from what the kernel has.
class DmaBufTracker {
 public:
  // Before the source starts.
  DmaBufTracker(EventLoop* loop, FtraceSource* source, PacketSink* sink);

  // What the summary should say, if anything.
  const std::string& note() const { return note_; }

  // The first call comes before the source's first drain.
  void TakeInventory();

 private:
  Status StandIn();
  Status ListenToKprobes(bool needs_exports);
  void Observe(const EventFormat& format, int sign);
  void Settle(uint64_t time);

  FtraceSource* const source_;
  PacketSink* const sink_;
  std::string origin_;
  std::string note_;
  DmaBufLedger ledger_;
  bool has_inventory_ = false;
  // Runs where nothing tells of releases.
  Watch release_poll_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_DMABUF_DMABUF_TRACKER_H_
