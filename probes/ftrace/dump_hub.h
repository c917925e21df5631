#ifndef TRACERD_PROBES_FTRACE_DUMP_HUB_H_
#define TRACERD_PROBES_FTRACE_DUMP_HUB_H_

#include "probes/ftrace/ring_hub.h"

namespace tracerd {

// Replays a dump: each recording reads all its pages, as fast as the service takes them.
class DumpHub : public RingHub {
 public:
  DumpHub(EventLoop* loop, std::unique_ptr<Tracefs> tracefs) : RingHub(loop, std::move(tracefs)) {}

  void Open(const FtraceSettings& settings, const OnOpen& then) override;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_FTRACE_DUMP_HUB_H_
