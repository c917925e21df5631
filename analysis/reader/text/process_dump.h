// systrace's list of processes and threads, which is the output of two runs of `ps`.

#ifndef TRACERD_ANALYSIS_READER_TEXT_PROCESS_DUMP_H_
#define TRACERD_ANALYSIS_READER_TEXT_PROCESS_DUMP_H_

#include <string_view>

#include "protos/wire_writer.h"

namespace tracerd {

inline constexpr std::string_view kProcessDumpLabel = "PROCESS DUMP";

// `text` starts after the label's line, and the list is taken off it. Returns the fields of a
// packet.
WireWriter TakeProcessDump(std::string_view* text);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_READER_TEXT_PROCESS_DUMP_H_
