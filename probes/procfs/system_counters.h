#ifndef TRACERD_PROBES_PROCFS_SYSTEM_COUNTERS_H_
#define TRACERD_PROBES_PROCFS_SYSTEM_COUNTERS_H_

#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/event_loop.h"
#include "config/settings.h"
#include "transport/packet_sink.h"

namespace tracerd {

// From a counter's name in the kernel to its enum value.
using CounterKeys = std::unordered_map<std::string, int>;

// These two return the fields of a SysStats. `field` is that of meminfo or of vmstat.
WireWriter EncodeNamedCounters(std::string_view text, const CounterKeys& keys, uint32_t field);
WireWriter EncodeProcStat(std::string_view text, const std::vector<int>& wanted);

// Polls /proc/meminfo, /proc/vmstat and /proc/stat for one recording.
class SystemCounters {
 public:
  SystemCounters(EventLoop* loop, PacketSink* sink, const SystemCounterSettings& settings);

  void Poll();

 private:
  using Encode = std::function<WireWriter(std::string_view)>;
  void Add(EventLoop* loop, const char* path, uint32_t period_ms, const Encode& encode);

  PacketSink* const sink_;
  const uint8_t buffer_;
  std::vector<Callback> polls_;
  std::vector<Watch> timers_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_PROCFS_SYSTEM_COUNTERS_H_
