// The two ends of a text trace, as tracerd writes them around each file. Times are in seconds.

#ifndef TRACERD_TEST_SERIES_PACKETS_H_
#define TRACERD_TEST_SERIES_PACKETS_H_

#include <fmt/format.h>

#include <string>

#include "test/memory_packets.h"

namespace tracerd {

struct MadeRecording {
  // 2026-12-27T00:00:00Z, which is when a host of day zero booted.
  static constexpr int64_t kFirstBoot = 1'798'329'600;

  // `from` is zero for its first file.
  std::string Head(double from = 0) const {
    const std::string bounds = fmt::format("file_bounds {{ start_ts: {} }}", TextTime(from));
    return fmt::format(
        R"(
        packet {{ tracerd {{ format_version: 1 promises_end: true }} }}
        packet {{ synchronization_marker: '\x82\x47\x7a\x76\xb2\x8d\x42\xba\x81\xdc\x33\x32\x6d\x57\xa0\x79' }}
        packet {{ tracerd {{ {} host {{ name: '{}' boot_id: 'boot-{}' }} }} }}
        packet {{ clock_snapshot {{ clocks {{ clock_id: 6 timestamp: 0 }}
                                   clocks {{ clock_id: 1 timestamp: {}000000000 }} }} }}
        packet {{ timestamp: {} service_event {{ tracing_started: true }} }}
        )",
        from == 0 ? "" : bounds, host, day, kFirstBoot + day * 86'400, TextTime(start));
  }

  static std::string Tail(double until) {
    return fmt::format(
        "packet {{ tracerd {{ file_bounds {{ end_ts: {} }} end_of_file: true }} }}\n",
        TextTime(until));
  }

  std::string host;
  // Since its host booted.
  double start = 0;
  int day = 0;
};

}  // namespace tracerd

#endif  // TRACERD_TEST_SERIES_PACKETS_H_
