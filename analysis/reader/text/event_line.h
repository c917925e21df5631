// What a line of a text trace says before its event. The options of the kernel and of trace-cmd
// each add, drop or move a column:
//
//            bash-42      [001] d..2.   12.345678: BODY    the kernel's default
//            bash-42      (     42) [001] ...: BODY        record-tgid
//            bash-42      [001]     12.345678: BODY        noirq-info, and trace-cmd's default
//    bash-42        1d..2. 345678us+: BODY                 latency-format
//    bash 42 1 0 00000002 00000007 [00bc614e] 3.4ms (+0.1ms): BODY      and with verbose
//
// Each line is told apart by itself, so a file needs no header.

#ifndef TRACERD_ANALYSIS_READER_TEXT_EVENT_LINE_H_
#define TRACERD_ANALYSIS_READER_TEXT_EVENT_LINE_H_

#include <cstdint>
#include <optional>
#include <string_view>

namespace tracerd {

struct EventLine {
  // Empty if the kernel had forgotten it.
  std::string_view task;
  int32_t tid = 0;
  // Zero if it is not shown.
  int32_t pid = 0;
  uint32_t cpu = 0;
  uint8_t flags = 0;
  uint8_t preempt_count = 0;
  uint64_t ts = 0;
  // The clock counts something other than time.
  bool is_in_ticks = false;
  // From the event's name on.
  std::string_view body;
};

// Empty for any other line.
std::optional<EventLine> ParseEventLine(std::string_view line);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_READER_TEXT_EVENT_LINE_H_
