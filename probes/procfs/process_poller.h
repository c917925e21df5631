#ifndef TRACERD_PROBES_PROCFS_PROCESS_POLLER_H_
#define TRACERD_PROBES_PROCFS_PROCESS_POLLER_H_

#include <map>

#include "base/event_loop.h"
#include "config/settings.h"
#include "transport/packet_sink.h"

namespace tracerd {

// Polls each process's memory and oom_score_adj, and writes what has changed.
class ProcessPoller {
 public:
  ProcessPoller(EventLoop* loop, PacketSink* sink, const ProcessSettings& settings);

  void Poll();

 private:
  // By field number.
  using Values = std::map<uint32_t, int64_t>;

  Values Read(int32_t pid) const;

  PacketSink* const sink_;
  const ProcessSettings settings_;
  std::map<int32_t, Values> written_;
  uint64_t cleared_at_ = 0;
  Watch timer_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_PROCFS_PROCESS_POLLER_H_
